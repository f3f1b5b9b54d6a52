package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

const (
	reachedName    = "reached.json"
	reachedVersion = 1
	// reachedSize lets the file be overwritten in place, which a full disk allows.
	reachedSize = 256
)

// reachedFile names the last record that was synced. A chain cannot show that
// its own tail is gone.
type reachedFile struct {
	Version int `json:"v"`
	Checkpoint
}

// Reached returns the last record that the log is known to have had. It is zero
// if nothing is known.
func (l *Log) Reached() Checkpoint {
	file, _, err := openRegular(filepath.Join(l.dir, reachedName), os.O_RDONLY)
	if err != nil {
		return Checkpoint{}
	}
	defer file.Close()
	var stored reachedFile
	data, _ := readRange(file, 0, reachedSize) // a short file is judged by its content
	if json.Unmarshal(bytes.TrimRight(data, "\x00"), &stored) != nil || stored.Version != reachedVersion || !isHex(stored.Log) || !isHex(stored.Hash) {
		return Checkpoint{}
	}
	return stored.Checkpoint
}

// noteReached follows the log's sync. It needs none of its own and may fail,
// since a note that lags behind the log is still true.
func (w *writer) noteReached() {
	file, _, err := openRegular(filepath.Join(w.log.dir, reachedName), os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return
	}
	defer file.Close()
	data, _ := json.Marshal(reachedFile{reachedVersion, Checkpoint{Log: w.head.log, Seq: w.head.seq, Hash: w.head.hash}})
	_, _ = fmt.Fprintf(file, "%-*s\n", reachedSize-1, data)
}

// skipLostRecords goes on from the last record that was written, if the file
// ends before it. The loss so stays in the chain as a gap, and no number is
// given to two records.
func (w *writer) skipLostRecords() {
	reached := w.log.Reached()
	intact := w.head.log == reached.Log && (w.head.seq > reached.Seq || w.head.hash == reached.Hash)
	if reached.Seq > 0 && !intact && !w.forkedAfter(reached) {
		w.head.log, w.head.seq, w.head.hash = reached.Log, reached.Seq, reached.Hash
	}
}
