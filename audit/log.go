package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/guardexec/guardexec/internal/files/statefile"
)

const (
	defaultFileSize = 64 << 20
	lockName        = "lock"
	lockWait        = 20 * time.Second
)

// Options adjust a log. The zero value keeps every record for good.
type Options struct {
	// Host and User go into records that name none. Host defaults to this
	// machine's name.
	Host, User string
	// FileSize is the size at which a new file is begun; zero means 64 MiB.
	FileSize int64
	// MaxAge and MaxSize, when set, remove the oldest whole files.
	MaxAge  time.Duration
	MaxSize int64
	// Removable, when set, returns the last record that MaxAge and MaxSize may
	// remove, such as the last one that has a copy elsewhere.
	Removable func() uint64
}

// Log is the audit log in one directory. It holds no open file.
type Log struct {
	dir     string
	options Options
	now     func() time.Time
	// turn queues this process's goroutines fairly, which the file lock does not.
	turn chan struct{}
}

// Open returns the log in dir, which the first Append creates.
func Open(dir string, options Options) *Log {
	if options.Host == "" {
		options.Host, _ = os.Hostname() // A record without a host is still worth having.
	}
	options.FileSize = cmp.Or(options.FileSize, defaultFileSize)
	return &Log{dir: dir, options: options, now: time.Now, turn: make(chan struct{}, 1)}
}

// Path returns the file that is being appended to. It may not exist yet.
func (l *Log) Path() string {
	files, _ := listFiles(l.dir) // Append reports a directory that cannot be read.
	return l.newest(files).path
}

// Append adds records, next to each other, and syncs them. Tokens in them are
// masked and fields past a size limit are cut.
//
// After an error the records may or may not be in the log, and what they
// announce must not happen.
func (l *Log) Append(ctx context.Context, records ...Record) error {
	bodies, err := l.encodeAll(records, false)
	if err != nil {
		return explainWrite(err)
	}
	return explainWrite(l.withWriter(ctx, func(w *writer) error {
		if w.rotationDue() {
			if err := w.rotate(); err != nil && !statefile.DiskIsFull(err) {
				return err
			}
		}
		if w.onReserve {
			if bodies, err = l.encodeAll(records, true); err != nil {
				return err
			}
		}
		return w.write(bodies...)
	}))
}

func explainWrite(err error) error {
	if err != nil {
		return fmt.Errorf("cannot write the audit log: %w", statefile.Explain(err))
	}
	return nil
}

// withWriter holds the lock while write runs.
func (l *Log) withWriter(ctx context.Context, write func(*writer) error) error {
	unlock, err := l.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	w, err := l.openWriter()
	if err != nil {
		return err
	}
	defer w.close()
	return write(w)
}

func (l *Log) encodeAll(records []Record, lean bool) ([][]byte, error) {
	var bodies [][]byte
	for _, record := range records {
		if record.Event == "" {
			return nil, errors.New("a record has no event")
		}
		record.Host = cmp.Or(record.Host, l.options.Host)
		record.User = cmp.Or(record.User, l.options.User)
		lines, err := encode(record, lean)
		if err != nil {
			return nil, err
		}
		bodies = append(bodies, lines...)
	}
	return bodies, nil
}

func (l *Log) lock(ctx context.Context) (unlock func(), err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lockWait, statefile.ErrLocked)
	defer cancel()
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, fmt.Errorf("locking %s: %w", l.dir, context.Cause(ctx))
	}
	release, err := statefile.Lock(ctx, filepath.Join(l.dir, lockName), lockWait)
	if err != nil {
		<-l.turn
		return nil, err
	}
	return func() { release(); <-l.turn }, nil
}
