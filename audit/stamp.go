package audit

import (
	"iter"
	"time"
)

// Stamp names a record, and says when it was written.
type Stamp struct {
	Checkpoint
	Time time.Time `json:"time,omitzero"`
}

// Stamp returns what a line says of itself, unchecked. It costs much less than decoding.
func (l Line) Stamp() (stamp Stamp, ok bool) {
	found, err := readHead(l.Data)
	return Stamp{Checkpoint{Log: found.log, Seq: found.seq, Hash: found.hash}, found.time}, err == nil
}

// Stamps names the records after seq. It passes over damaged lines.
func (l *Log) Stamps(after uint64) iter.Seq2[Stamp, error] {
	return func(yield func(Stamp, error) bool) {
		for line, err := range l.Lines(after) {
			if stamp, ok := line.Stamp(); (ok || err != nil) && !yield(stamp, err) {
				return
			}
		}
	}
}

// At names the record seq, or the next one if that is gone. It is zero past the log's end.
func (l *Log) At(seq uint64) (Stamp, error) {
	for stamp, err := range l.Stamps(max(seq, 1) - 1) {
		return stamp, err
	}
	return Stamp{}, nil
}

func (l *Log) holds(record head) bool {
	found, err := l.At(record.seq)
	return err == nil && found.Hash == record.hash
}
