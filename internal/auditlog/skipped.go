package auditlog

import (
	"context"

	"github.com/guardexec/guardexec/audit"
)

// shipSkipped makes good a cursor that was moved by numbers alone. After a
// restore, such a cursor passed over the records whose numbers the stream had.
func (t *turn) shipSkipped(ctx context.Context) error {
	question := t.shipped.position
	question.Checkpoint, question.At = audit.Checkpoint{Log: t.shipped.Log}, 0
	held, rivalled := map[uint64]bool{}, map[uint64]bool{}
	for more := true; more; {
		answer, err := t.ask(ctx, question)
		if err != nil || answer.Anew {
			return err
		}
		err = t.sort(answer.Found, func(record audit.Checkpoint, own bool) {
			if own {
				held[record.Seq] = true
			} else {
				rivalled[record.Seq] = true
			}
		})
		if err != nil {
			return err
		}
		question.At, more = answer.At, answer.More
	}
	if len(rivalled) == 0 {
		return nil
	}
	for entry, err := range entriesAfter(t.log, 0) {
		if err == nil && entry.Seq <= t.shipped.Seq && rivalled[entry.Seq] && !held[entry.Seq] {
			_, err = t.send(ctx, entry)
		}
		if err != nil {
			return err
		}
	}
	return t.fork(ctx)
}
