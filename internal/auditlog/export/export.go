package export

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

const (
	batchSize = 64 << 10
	// saveInterval bounds what an export to a file repeats after it is killed.
	saveInterval = time.Second
)

// Output is the part of an *os.File that an export uses.
type Output interface {
	io.WriteSeeker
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
	// Checked before the lock too, so that a wrong name leaves no file behind.
	if _, err := loadCursor(e.Cursor, source); err != nil {
		return err
	}
	unlock, err := statefile.Lock(ctx, e.Cursor+".lock", time.Minute)
	if err != nil {
		return fmt.Errorf("taking the cursor: %w", err)
	}
	defer unlock()
	r := &run{Export: e, savedAt: time.Now()}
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
	if info, err := e.Out.Stat(); err == nil && info.Mode().IsRegular() {
		if r.toFile = true; info.Size() > 0 {
			r.Header = nil
		}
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
			return errors.Join(err, r.save())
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
	return r.save()
}

func (r *run) add(entry *audit.Entry) error {
	start := r.batch.Len()
	r.batch.Write(r.Header)
	if err := r.Render(&r.batch, entry); err != nil {
		r.batch.Truncate(start)
		return err
	}
	r.Header, r.ends = nil, append(r.ends, recordEnd{r.batch.Len(), r.read})
	return nil
}

// flush writes the batch. After a failure a file keeps whole records only, and
// the cursor is left behind the last of them. What went into a pipe may never
// have been read, so there the cursor stays where it was.
func (r *run) flush() error {
	if r.batch.Len() == 0 {
		return nil
	}
	count, err := r.Out.Write(r.batch.Bytes())
	whole := 0
	for _, end := range r.ends {
		if end.offset <= count {
			whole, r.written = end.offset, end.place
		}
	}
	r.batch.Reset()
	r.ends = r.ends[:0]
	switch {
	case err != nil && r.toFile:
		return errors.Join(err, r.takeBack(count-whole), r.save())
	case err == nil && r.toFile && time.Since(r.savedAt) > saveInterval:
		return r.save()
	}
	return err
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

// save syncs the output first, so that a crash cannot leave the cursor ahead of it.
func (r *run) save() error {
	if r.savedAt = time.Now(); r.toFile {
		if err := r.Out.Sync(); err != nil {
			return err
		}
	}
	return r.written.save(r.Cursor)
}
