package jobs

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/guardexec/guardexec/internal/exec/capture"
)

// Output is a stretch of a job's log, which holds stdout and stderr as they came.
type Output struct {
	// Job is the job as it was before the log was read. So once it has ended
	// and More is not set, there is nothing left to read.
	Job Job `json:"job"`
	// Text is Raw, cleaned for a model.
	Text string `json:"output"`
	Raw  []byte `json:"-"`
	// Offset is where Raw starts, and Next where to go on reading.
	Offset int64 `json:"offset"`
	Next   int64 `json:"nextOffset"`
	More   bool  `json:"more"`
	// Dropped counts the bytes before Offset that were asked for and are no longer kept.
	Dropped int64 `json:"dropped"`
}

// PageSize is the most that one Read returns.
const PageSize = 50_000

// Read returns a page of a job's log from a byte offset.
func (t *Table) Read(ctx context.Context, id string, offset int64) (Output, error) {
	job, err := t.Get(ctx, id)
	if err != nil {
		return Output{}, err
	}
	offset = max(0, offset)
	raw, start, err := t.folder(job.ID).read(offset, PageSize+1)
	if err != nil {
		return Output{}, err
	}
	more := len(raw) > PageSize
	if more {
		raw = raw[:PageSize]
	}
	if more || job.Live() {
		// The next page starts with the whole of a character or sequence.
		probe := capture.NewCleaner(io.Discard)
		_, _ = probe.Write(raw)
		raw = raw[:len(raw)-probe.Unfinished()]
	}
	return Output{
		Job: job, Text: capture.Clean(raw), Raw: raw, Offset: start, Next: start + int64(len(raw)), More: more, Dropped: start - offset,
	}, nil
}

// TailOffset returns the offset of the last lines of a job's log.
func (t *Table) TailOffset(ctx context.Context, id string, lines int) (int64, error) {
	job, err := t.Get(ctx, id)
	if err != nil {
		return 0, err
	}
	dir := t.folder(job.ID)
	kept := dir.extent()
	if lines <= 0 {
		return kept.end, nil
	}
	// The last byte ends the last line, whatever it is.
	for end := kept.end - 1; end > kept.start; end -= PageSize {
		from := max(kept.start, end-PageSize)
		data, start, err := dir.read(from, int(end-from))
		if err != nil || start != from {
			return start, err
		}
		for at := bytes.LastIndexByte(data, '\n'); at >= 0; at = bytes.LastIndexByte(data[:at], '\n') {
			if lines--; lines == 0 {
				return from + int64(at) + 1, nil
			}
		}
	}
	return kept.start, nil
}

// Follow reports the log from an offset, page by page, until the job has ended
// or report returns false. When ctx ends first, it returns the job as it was
// and the context's error.
func (c Control) Follow(ctx context.Context, id string, offset int64, report func(Output) (goOn bool)) (Job, error) {
	for pause := time.Duration(0); ; {
		page, err := c.Read(ctx, id, offset)
		if err != nil {
			return Job{}, err
		}
		id, offset = page.Job.ID, page.Next
		if len(page.Raw) > 0 {
			if pause = 0; !report(page) {
				return page.Job, nil
			}
		}
		if !page.Job.Live() && !page.More {
			return page.Job, nil
		}
		if err := rest(ctx, &pause); err != nil {
			return page.Job, err
		}
	}
}

// rest pauses for longer each time that there was nothing new.
func rest(ctx context.Context, pause *time.Duration) error {
	const longest = 100 * time.Millisecond
	select {
	case <-ctx.Done():
	case <-time.After(*pause):
		*pause = min(2**pause+time.Millisecond, longest)
	}
	return ctx.Err()
}

// Wait returns the job once it has ended. When ctx ends first, the job runs on,
// and Wait returns it with the context's error.
func (c Control) Wait(ctx context.Context, id string) (Job, error) {
	for pause := time.Duration(0); ; {
		job, err := c.Get(ctx, id)
		if err != nil || !job.Live() {
			return job, err
		}
		if err := rest(ctx, &pause); err != nil {
			return job, err
		}
	}
}

// WaitFor is Wait that also returns as soon as the log, from an offset, holds
// one of the texts. The line with the match is empty if there was none.
func (c Control) WaitFor(ctx context.Context, id string, offset int64, texts ...string) (job Job, line string, err error) {
	matcher := lineMatcher{texts: texts, found: func(_, matched string) {
		if line == "" {
			line = matched
		}
	}}
	job, err = c.Follow(ctx, id, offset, func(page Output) bool {
		_, _ = matcher.Write([]byte(page.Text))
		return line == ""
	})
	return job, line, err
}
