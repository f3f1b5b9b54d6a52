package workbench

// This file judges one record again, with as little work as gives the same answer.

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"runtime"
	"sync"

	"github.com/segmentio/encoding/json"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/policy"
)

const (
	// maxRepeats and maxAhead, the records under way, bound the memory of a replay.
	maxRepeats = 20_000
	maxAhead   = 64
	// maxWorkers is low since an evaluation's deadline counts the time of the whole process.
	maxWorkers = 4
)

var errUnreadable = errors.New("the record's input cannot be read")

// rejudged is what the candidate makes of a record.
type rejudged struct {
	command  string
	decision policy.Decision
	failure  error
}

// job is a record on its way through a replay.
type job struct {
	record *audit.Record
	key    repeatKey
	// prepared is closed once a worker has set the fields below. It is nil if none has to.
	prepared  chan struct{}
	input     policy.Input
	candidate *rules.Policy
	now       rejudged
	err       error
}

// startWorkers returns their queue, which never blocks with fewer than maxAhead jobs under way.
func (r rejudging) startWorkers(ctx context.Context) (_ chan<- *job, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	queue := make(chan *job, maxAhead)
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		workers.Go(func() {
			for next := range queue {
				next.err = r.prepare(ctx, next)
				close(next.prepared)
			}
		})
	}
	return queue, func() { cancel(); close(queue); workers.Wait() }
}

func (r rejudging) begin(queue chan<- *job, record *audit.Record) *job {
	next := &job{record: record}
	if len(record.Input) == 0 {
		return next
	}
	next.key = repeatKeyOf(record.Input)
	var repeated bool
	if next.now, repeated = r.repeats[next.key]; !repeated {
		next.prepared = make(chan struct{})
		queue <- next
	}
	return next
}

// prepare does all that does not depend on earlier records.
func (r rejudging) prepare(ctx context.Context, next *job) (err error) {
	if json.Unmarshal(next.record.Input, &next.input) != nil {
		return errUnreadable
	}
	if next.candidate, err = r.policies.get(ctx, next.input.Request.Workspace); err == nil && !next.candidate.Remembers() {
		next.evaluate(ctx)
	}
	return err
}

func (j *job) evaluate(ctx context.Context) {
	j.now.command = j.input.Request.Command
	j.now.decision, j.now.failure = j.candidate.Reevaluate(ctx, j.input, builtinAllows(j.record, len(j.input.Facts.Commands)))
}

func (r rejudging) finish(ctx context.Context, next *job) (rejudged, error) {
	if next.prepared == nil {
		return next.now, ctx.Err()
	}
	<-next.prepared
	switch {
	case next.err != nil:
		return rejudged{}, next.err
	case next.candidate.Remembers():
		r.added.show(next.record, &next.input)
		next.evaluate(ctx)
		r.added.keep(next.record, next.input, next.now.decision)
	case next.candidate.Timeless():
		if len(r.repeats) == maxRepeats {
			clear(r.repeats)
		}
		r.repeats[next.key] = next.now
	}
	return next.now, ctx.Err()
}

// repeatKey is the same for two inputs that differ only in their session and time.
type repeatKey [sha256.Size]byte

func repeatKeyOf(input []byte) (key repeatKey) {
	sum := sha256.New()
	for _, field := range []string{`"session":"`, `"time":"`} { // in the order of the request's fields
		before, value, found := bytes.Cut(input, []byte(field))
		if end := bytes.IndexByte(value, '"'); found && end >= 0 {
			sum.Write(before)
			input = value[end:]
		}
	}
	sum.Write(input)
	return repeatKey(sum.Sum(nil))
}

// builtinAllows reports whether a record shows that this build's own rules allowed every
// command and had nothing to say. They would again, and they are most of the work.
func builtinAllows(record *audit.Record, commands int) bool {
	if record.Builtin != rules.BuiltinID() || record.Event != audit.CommandAllowed || len(record.Findings)+len(record.Waived)+len(record.Cut) > 0 {
		return false
	}
	for _, allowance := range record.Allowed {
		if allowance.Layer == "built-in" {
			commands -= len(allowance.Commands)
		}
	}
	return commands == 0
}

// WithoutOutcomes drops, undecoded, the whole records that only tell how a command ran. They are most of a log.
func WithoutOutcomes(lines audit.Lines) audit.Lines {
	return func(yield func(audit.Line, error) bool) {
		for line, err := range lines {
			_, event, _ := bytes.Cut(line.Data, []byte(`,"event":"`))
			outcome := bytes.HasPrefix(event, []byte(audit.ExecStarted)) || bytes.HasPrefix(event, []byte(audit.ExecFinished))
			if (err != nil || line.Torn || !outcome) && !yield(line, err) {
				return
			}
		}
	}
}
