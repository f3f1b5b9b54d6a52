package audit

import (
	"bytes"
	"context"
	"io"
)

// Fork gives the log a new id, if it still has this one. It is for a log that
// has grown in another place too, as after a restore from a backup. No record
// changes: the chain goes on with log.forked, which takes its Reason and
// Failure from why.
func (l *Log) Fork(ctx context.Context, id string, why Record) error {
	return explainWrite(l.withWriter(ctx, func(w *writer) error {
		if w.head.log != id {
			return nil
		}
		w.head.log = newLogID()
		return w.note(Record{Event: LogForked, Continues: id, Reason: why.Reason, Failure: why.Failure})
	}))
}

// forkedAfter reports whether the head, under whatever id, comes after a record.
func (w *writer) forkedAfter(record Checkpoint) bool {
	if w.head.seq <= record.Seq || w.head.hash == noHash {
		return false
	}
	if record.Seq+1 < w.first {
		return true
	}
	for line, err := range Scan(io.NewSectionReader(w.file, 0, w.end), "") {
		if err == nil && bytes.Contains(line.Data, []byte(`"prev":"`+record.Hash)) {
			return true
		}
	}
	return false
}
