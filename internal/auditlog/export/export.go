package export

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

const (
	batchSize = 64 << 10
	// saveInterval bounds what an export to a file goes over again after it is killed.
	saveInterval = time.Second
	// readerPatience has an end, since a caller may read the pipe only after the export has exited.
	readerPatience = 10 * time.Second

	notDelivered = "the cursor has not moved, so the next export writes this one's records again"
)

// Output is the part of an *os.File that an export uses.
type Output interface {
	io.WriteSeeker
	syscall.Conn
	Stat() (fs.FileInfo, error)
	Sync() error
	Truncate(size int64) error
}

// Export writes the records that are past a cursor, and moves the cursor past those that it wrote.
type Export struct {
	Settings *config.Config
	Fleet    bool
	// Cursor is the cursor's file.
	Cursor string
	// Filter's Since counts only for a new cursor, since it would drop late records.
	Filter audit.Filter
	// Header goes before the first record, unless Out is a file that has content.
	Header []byte
	Render func(io.Writer, *audit.Entry) error
	Out    Output
	// Warn is told of records that cannot be exported, or may be twice.
	Warn func(format string, args ...any)
}

// run is an export at work.
type run struct {
	Export
	resumed bool
	// read is where reading has got to, and written the last place whose records are all in Out.
	read, written cursor
	savedAt       time.Time
	toFile        bool
	toPipe        bool
	// marked is set once the stored cursor says that this output is being written.
	marked bool
	left   leftover

	batch bytes.Buffer
	ends  []recordEnd
}

// recordEnd is where a record ends in the batch, and the cursor after it.
type recordEnd struct {
	offset int
	place  cursor
}

// Run exports until the records or ctx end.
func (e Export) Run(ctx context.Context) error {
	source := ofLog
	if e.Fleet {
		source = ofFleet
	}
	out, err := e.Out.Stat()
	if err != nil {
		return err
	}
	e.Cursor = behindLinks(e.Cursor)
	if stored, err := os.Stat(e.Cursor); err == nil && os.SameFile(stored, out) {
		return fmt.Errorf("%s is both the cursor and the output; the cursor needs a file of its own", e.Cursor)
	}
	// Checked before the lock too, so that a wrong name leaves no file behind.
	if _, err := loadCursor(e.Cursor, source); err != nil {
		return err
	}
	unlock, err := statefile.Lock(ctx, e.Cursor+".lock", time.Minute)
	if err != nil {
		return fmt.Errorf("taking the cursor: %w", err)
	}
	defer unlock()
	r := &run{Export: e, savedAt: time.Now(), toFile: out.Mode().IsRegular(), toPipe: out.Mode()&fs.ModeNamedPipe != 0}
	if r.read, err = loadCursor(e.Cursor, source); err != nil {
		return err
	}
	// A cursor that cannot be saved must fail before anything is written.
	if err := r.read.save(e.Cursor); err != nil {
		return err
	}
	if r.written, r.resumed = r.read, r.read.Record.Seq > 0 || !r.read.Stream.IsZero(); r.resumed {
		r.Filter.Since = time.Time{}
	}
	begins, err := r.takeUp(r.read.Writing)
	if err != nil {
		return err
	}
	defer r.left.close()
	if begins > 0 {
		r.Header = nil
	}
	return r.copy(ctx)
}

func (r *run) copy(ctx context.Context) error {
	lines := r.logLines()
	if r.Fleet {
		lines = r.fleetLines(ctx, r.Filter.Since)
	}
	for entry, err := range r.Filter.Select(lines) {
		if _, damaged := errors.AsType[*audit.BadRecord](err); damaged {
			r.Warn("skipping a %v", err)
			continue
		}
		if err == nil {
			err = context.Cause(ctx)
		}
		if err == nil {
			err = r.add(entry)
		}
		if err != nil {
			if writeErr := r.flush(); writeErr != nil {
				return errors.Join(err, writeErr)
			}
			return errors.Join(err, r.finish())
		}
		if r.batch.Len() >= batchSize {
			if err := r.flush(); err != nil {
				return err
			}
		}
	}
	if err := r.flush(); err != nil {
		return err
	}
	r.written = r.read
	r.left.close()
	return r.finish()
}

func (r *run) add(entry *audit.Entry) error {
	start := r.batch.Len()
	r.batch.Write(r.Header)
	if err := r.Render(&r.batch, entry); err != nil {
		r.batch.Truncate(start)
		return err
	}
	if r.Header = nil; r.left.file != nil {
		if err := r.dropWritten(); err != nil || r.batch.Len() == 0 {
			return err
		}
	}
	r.ends = append(r.ends, recordEnd{r.batch.Len(), r.read})
	return nil
}

// flush writes the batch. After a failure a file keeps whole records only, and
// the cursor is left behind the last of them. What went into a pipe may never
// have been read, so there the cursor stays where it was.
func (r *run) flush() error {
	if r.batch.Len() == 0 {
		return nil
	}
	if !r.marked {
		if err := r.save(true); err != nil {
			return err
		}
	}
	count, err := r.Out.Write(r.batch.Bytes())
	whole := 0
	for _, end := range r.ends {
		if end.offset <= count {
			whole, r.written, r.left.torn = end.offset, end.place, false
		}
	}
	r.batch.Reset()
	r.ends = r.ends[:0]
	switch {
	case err != nil && r.toFile:
		if stuck := r.takeBack(count - whole); stuck != nil {
			return errors.Join(err, stuck) // The next run completes the record.
		}
		return errors.Join(err, r.finish())
	case err == nil && r.toFile && time.Since(r.savedAt) > saveInterval:
		return r.save(true)
	case err != nil:
		return fmt.Errorf("%w; %s", err, notDelivered)
	}
	return nil
}

func (r *run) takeBack(count int) error {
	if count == 0 {
		return nil
	}
	end, err := r.Out.Seek(-int64(count), io.SeekCurrent)
	if err != nil {
		return err
	}
	return r.Out.Truncate(end)
}

// finish moves the cursor past what this run has delivered.
func (r *run) finish() error {
	if r.left.file != nil || r.left.torn {
		return nil // The stored cursor still says where the killed run's records begin.
	}
	if r.toPipe && r.marked && leftUnread(r.Out, readerPatience) {
		return errors.New("the pipe's reader left without reading everything; " + notDelivered)
	}
	return r.save(false)
}

// save syncs the output first, so that a crash cannot leave the cursor ahead of it.
func (r *run) save(writing bool) (err error) {
	if r.savedAt = time.Now(); r.toFile {
		if err := r.Out.Sync(); err != nil {
			return err
		}
	}
	if r.marked, r.written.Writing = writing, nil; writing {
		if r.written.Writing, err = markOf(r.Out); err != nil {
			return err
		}
	}
	return r.written.save(r.Cursor)
}
