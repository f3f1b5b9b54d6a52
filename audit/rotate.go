package audit

import (
	"errors"
	"os"
	"time"

	"github.com/guardexec/guardexec/internal/files/statefile"
)

// rotationDue reports whether the next record should begin a new file. With a
// maximum age each day does, or a quiet log would never have a file to remove.
func (w *writer) rotationDue() bool {
	const day = 24 * time.Hour
	options := w.log.options
	period := min(day, options.MaxAge)
	newPeriod := period > 0 && w.log.now().Truncate(period).After(w.head.time)
	return w.head.seq >= w.first && !w.onReserve && (w.end >= options.FileSize || newPeriod)
}

// rotate begins a new file, which appears with its first record already in it:
// the end of the chain is always in the newest file.
func (w *writer) rotate() error {
	bodies, err := w.log.encodeAll([]Record{{Event: LogRotated}}, false)
	if err != nil {
		return err
	}
	next := w.head
	line := next.extend(nil, bodies[0], w.log.now())
	path := fileAt(w.log.dir, next.seq).path
	if err := statefile.Create(path, line, 0o600); err != nil {
		return err
	}
	file, info, err := openRegular(path, os.O_RDWR)
	if err != nil {
		return err
	}
	_ = w.file.Truncate(w.end) // This only hands back the old file's reserve.
	w.close()
	w.file, w.first, w.head = file, next.seq, next
	w.end, w.size = info.Size(), info.Size()
	w.onReserve = !keepReserve(file, info)
	return w.prune()
}

// prune removes the oldest files that retention no longer keeps. It says so in
// the chain first, which is how Verify tells it from a loss.
func (w *writer) prune() error {
	files, err := listFiles(w.log.dir)
	if err != nil {
		return err
	}
	expired := w.log.countExpired(files)
	if expired == 0 {
		return nil
	}
	if err := w.note(Record{Event: LogPruned, Through: files[expired].first - 1}); err != nil {
		return err
	}
	for _, file := range files[:expired] {
		if err := os.Remove(file.path); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

// countExpired returns how many of files, which never include the newest, may go.
func (l *Log) countExpired(files []logFile) int {
	options := l.options
	if options.MaxAge == 0 && options.MaxSize == 0 {
		return 0
	}
	expired := 0
	room := options.MaxSize - options.FileSize // The newest file is yet to fill.
	for i := len(files) - 2; i >= 0 && expired == 0; i-- {
		last, size, err := readEnd(files[i].path)
		room -= size
		tooOld := options.MaxAge > 0 && err == nil && last.seq > 0 && l.now().Sub(last.time) > options.MaxAge
		// The file just closed holds the latest records, whatever its size.
		if tooOld || options.MaxSize > 0 && room < 0 && i < len(files)-2 {
			expired = i + 1
		}
	}
	if options.Removable != nil {
		for limit := options.Removable(); expired > 0 && files[expired].first-1 > limit; {
			expired--
		}
	}
	return expired
}
