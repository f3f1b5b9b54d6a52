package auditlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/guardexec/guardexec/audit"
)

// errDiverged reports a log that lacks records which the stream has from it.
var errDiverged = errors.New("its tail was cut or rewritten")

// locate finds the last of the log's records that the stream holds, and says
// why the stream is full, if it is.
//
// Where the stream has records under the log's id that are not in the log, the
// machine was restored or cloned. The log then forks, and both branches are kept.
func (t *turn) locate(ctx context.Context) (full string, err error) {
	if t.shipped, err = loadCursor(t.settings); err != nil {
		return "", err
	}
	if err := t.checkCursor(ctx); err != nil {
		return "", err
	}
	if t.shipped.byNumber {
		if err := t.shipSkipped(ctx); err != nil {
			return "", err
		}
	}
	for more := true; ; {
		moved, err := t.aim()
		if err != nil || !moved && !more {
			return full, err
		}
		question := t.shipped.position
		question.Checkpoint = audit.Checkpoint{Log: t.shipped.Seeking}
		answer, err := t.ask(ctx, question)
		if err != nil {
			return "", err
		}
		if answer.Anew && t.shipped.Seq > 0 {
			t.shipped = cursor{}
			continue
		}
		var foreign bool
		err = t.sort(answer.Found, func(record audit.Checkpoint, own bool) {
			if foreign = foreign || !own; own && record.Seq > t.shipped.Seq {
				t.shipped.Checkpoint = record
			}
		})
		if err == nil && foreign {
			err = t.fork(ctx)
		}
		if err != nil {
			return "", err
		}
		t.shipped.Stream, t.shipped.At, more, full = answer.Stream, answer.At, answer.More, answer.Full
	}
}

func (t *turn) ask(ctx context.Context, question position) (findings, error) {
	answer, err := call[findings](ctx, t.js.Conn(), positionSubject, question)
	if err == nil && answer.Found == nil {
		err = errOldBroker
	}
	return answer, err
}

// checkCursor holds the log against the machine's own note of what it shipped.
// A backup has both, so only tampering or damage makes them disagree.
func (t *turn) checkCursor(ctx context.Context) error {
	shipped := t.shipped.Checkpoint
	if shipped.Seq == 0 {
		return nil
	}
	found, err := t.log.At(shipped.Seq)
	if err != nil || found.Checkpoint == shipped || found.Seq > shipped.Seq {
		return err
	}
	if reached := t.log.Reached(); found.Seq == 0 && reached.Log == shipped.Log && reached.Seq >= shipped.Seq {
		// The next record will go on after the gap.
		return fmt.Errorf("the stream has %d records of the audit log, which now ends before that: %w", shipped.Seq, errDiverged)
	}
	t.shipped = cursor{}
	return t.log.Fork(ctx, shipped.Log, audit.Record{
		Failure: "rewritten", Reason: fmt.Sprintf("its log was cut or rewritten after record %d had been shipped", shipped.Seq),
	})
}

// aim points the search at the log id of the next record to ship, and reports
// whether that is another than before.
func (t *turn) aim() (moved bool, err error) {
	for entry, err := range entriesAfter(t.log, t.shipped.Seq) {
		if err != nil {
			return false, err
		}
		if moved = entry.Log != t.shipped.Seeking; moved {
			t.shipped.Seeking, t.shipped.At, t.shipped.Began = entry.Log, 0, entry.Time
		}
		t.shipped.search(audit.SubjectToken(entry.Host))
		t.shipped.search(sender(t.settings, entry.Host))
		return moved, nil
	}
	if t.shipped.Seeking == "" {
		return false, errors.New("the audit log has no record that can be read; see guardexec audit verify")
	}
	return false, nil
}

// sort tells the log's own records, among those found, from another copy's. Of
// one that is gone from the log it says nothing.
func (t *turn) sort(found []audit.Checkpoint, tell func(record audit.Checkpoint, own bool)) error {
	if len(found) == 0 {
		return nil
	}
	slices.SortFunc(found, func(a, b audit.Checkpoint) int { return cmp.Compare(a.Seq, b.Seq) })
	for own, err := range t.log.Stamps(max(found[0].Seq, 1) - 1) {
		if err != nil {
			return err
		}
		for ; len(found) > 0 && found[0].Seq <= own.Seq; found = found[1:] {
			if found[0].Seq == own.Seq {
				tell(found[0], found[0] == own.Checkpoint)
			}
		}
		if len(found) == 0 {
			break
		}
	}
	for _, pastTheEnd := range found {
		tell(pastTheEnd, false)
	}
	return nil
}

func (t *turn) fork(ctx context.Context) error {
	return t.log.Fork(ctx, t.shipped.Seeking, audit.Record{
		Reason: "the stream has records of this log that this machine lacks, as after a restore from a backup or a cloning",
	})
}

// entriesAfter returns the records after seq. A damaged line cannot be shipped,
// and must not hold up those after it.
func entriesAfter(log *audit.Log, seq uint64) iter.Seq2[*audit.Entry, error] {
	return func(yield func(*audit.Entry, error) bool) {
		for entry, err := range (audit.Filter{}).Select(log.Lines(seq)) {
			if _, damaged := errors.AsType[*audit.BadRecord](err); damaged || err == nil && entry.Seq <= seq {
				continue
			}
			if !yield(entry, err) {
				return
			}
		}
	}
}
