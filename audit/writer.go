package audit

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"

	"github.com/guardexec/guardexec/internal/files/statefile"
)

// writer appends to the newest file. It exists only while the lock is held.
type writer struct {
	log  *Log
	file *os.File
	// first is the record that the file is named after.
	first uint64
	head  head
	// end is where the next line goes, and size is the file's, which is larger
	// after a torn write.
	end, size int64
	// onReserve is set when the disk is full and only the reserve is left.
	onReserve bool
}

func (l *Log) openWriter() (*writer, error) {
	files, err := listFiles(l.dir)
	if err != nil {
		return nil, err
	}
	newest := l.newest(files)
	file, info, err := openRegular(newest.path, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	w := &writer{log: l, file: file, first: newest.first, size: info.Size()}
	if err := w.resume(info); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

// resume finds the end of the chain and makes the file fit to be appended to.
func (w *writer) resume(info fs.FileInfo) (err error) {
	if w.end, err = lineStart(w.file, w.size); err != nil {
		return err
	}
	var found bool
	if w.head, found, err = lastHead(w.file, w.end); err != nil {
		return err
	}
	if !found {
		w.head = head{seq: w.first - 1, hash: noHash, log: newLogID()}
		if err := statefile.SyncDir(w.log.dir); err != nil {
			return err
		}
	}
	if w.end < w.size {
		if err := w.recoverTornLine(); err != nil {
			return err
		}
	}
	w.skipLostRecords()
	w.onReserve = !keepReserve(w.file, info)
	return nil
}

func newLogID() string {
	id := make([]byte, 8)
	rand.Read(id)
	return hex.EncodeToString(id)
}

// recoverTornLine deals with bytes after the last newline, which a crash or a
// full disk left, and notes it in the log.
func (w *writer) recoverTornLine() error {
	torn, err := readRange(w.file, w.end, w.size)
	if err != nil {
		return err
	}
	note := Record{Event: LogRecovered, Torn: Describe(torn), Reason: "a write was cut short, and its bytes were dropped"}
	if whole, err := readHead(torn); err == nil && isSealed(torn) {
		if _, err := w.file.WriteAt([]byte("\n"), w.size); err != nil {
			return err
		}
		w.size++
		w.head, w.end = whole, w.size
		note = Record{Event: LogRecovered, Reason: "the record before lacked its line end, and was kept"}
	}
	w.skipLostRecords()
	return w.note(note)
}

// note writes a record of the log's own.
func (w *writer) note(record Record) error {
	bodies, err := w.log.encodeAll([]Record{record}, false)
	if err != nil {
		return err
	}
	return w.write(bodies...)
}

// write overwrites a torn line where it can, since truncating the file would
// give up the reserve.
func (w *writer) write(bodies ...[]byte) error {
	var lines []byte
	next := w.head
	for _, body := range bodies {
		lines = next.extend(lines, body, w.log.now())
	}
	_, err := w.file.WriteAt(lines, w.end)
	if err != nil {
		return err
	}
	w.head, w.end = next, w.end+int64(len(lines))
	if w.end < w.size {
		err = w.file.Truncate(w.end)
	}
	w.size = w.end
	if err := errors.Join(err, w.file.Sync()); err != nil {
		return err
	}
	w.noteReached()
	return nil
}

// close can lose nothing, since every write was synced.
func (w *writer) close() { _ = w.file.Close() }
