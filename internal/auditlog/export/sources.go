package export

import (
	"context"
	"slices"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/auditlog"
)

// logLines returns this machine's records after the cursor, and moves it along.
func (r *run) logLines() audit.Lines {
	return func(yield func(audit.Line, error) bool) {
		log := auditlog.Log(r.Settings)
		if err := r.findInLog(log); err != nil {
			yield(audit.Line{}, err)
			return
		}
		for line, err := range log.Lines(r.read.Record.Seq) {
			if line.Torn {
				return // The next writer completes or replaces it.
			}
			if stamp, ok := line.Stamp(); ok {
				if last := r.read.Record.Seq; stamp.Seq > last+1 && (r.resumed || last > 0) {
					r.Warn("records %d to %d were removed, by retention or otherwise, before they were exported", last+1, stamp.Seq-1)
				}
				if r.read.Record = stamp; !slices.Contains(r.read.Logs, stamp.Log) {
					r.read.Logs = append(slices.Clip(r.read.Logs), stamp.Log)
				}
			}
			if !yield(line, err) {
				return
			}
		}
	}
}

// findInLog moves the cursor back if the log no longer has its record. What a
// restored log shares with the one that was exported is no newer than that
// record, and what it has gained since is.
func (r *run) findInLog(log *audit.Log) error {
	last := r.read.Record
	if last.Seq == 0 {
		return nil
	}
	found, err := log.At(last.Seq)
	if err != nil || found.Checkpoint == last.Checkpoint || found.Seq > last.Seq {
		return err
	}
	var shared audit.Stamp
	for stamp, err := range log.Stamps(0) {
		if err != nil {
			return err
		}
		if stamp.Seq >= last.Seq || stamp.Time.After(last.Time) || !slices.Contains(r.read.Logs, stamp.Log) {
			break
		}
		shared = stamp
	}
	r.Warn("the log no longer has record %d as it was exported, so it was restored, replaced or rewritten; going on after record %d", last.Seq, shared.Seq)
	r.read.Record = shared
	return nil
}

// fleetLines returns the stream's records after the cursor, and moves it along.
func (r *run) fleetLines(ctx context.Context, since time.Time) audit.Lines {
	return func(yield func(audit.Line, error) bool) {
		if err := r.findInStream(ctx); err != nil {
			yield(audit.Line{}, err)
			return
		}
		var end uint64
		options := auditlog.FleetOptions{After: r.read.Message, Since: since, Paged: func(after uint64, stream auditlog.Bounds) {
			if stream.First > after+1 && (r.resumed || after > 0) {
				r.Warn("messages %d to %d of the stream were removed, by retention or otherwise, before they were exported", after+1, stream.First-1)
			}
			r.read.Stream, end = stream.Created, stream.Last
		}}
		for line, err := range auditlog.Fleet(ctx, r.Settings, options) {
			if err == nil {
				r.read.Message, r.read.Sum = line.Number, audit.Describe(line.Data).SHA256
			}
			if !yield(line, err) || err != nil {
				return
			}
		}
		if end > r.read.Message {
			r.read.Message, r.read.Sum = end, ""
		}
	}
}

// findInStream starts the cursor again if the stream is another than it knew.
func (r *run) findInStream(ctx context.Context) error {
	if r.read.Message == 0 {
		return nil
	}
	var same bool
	options := auditlog.FleetOptions{After: r.read.Message - 1, Paged: func(_ uint64, stream auditlog.Bounds) {
		same = stream.Created.Equal(r.read.Stream) && stream.Last >= r.read.Message
	}}
	for line, err := range auditlog.Fleet(ctx, r.Settings, options) {
		if err != nil {
			return err
		}
		// The message itself is better evidence, since a stream may be moved with all that it holds.
		if line.Number == r.read.Message && r.read.Sum != "" {
			same = audit.Describe(line.Data).SHA256 == r.read.Sum
		}
		break
	}
	if !same {
		r.Warn("the stream was replaced since the last export, so this one starts from its beginning; a record's hash shows a repeat")
		r.read.Message, r.read.Sum = 0, ""
	}
	return nil
}
