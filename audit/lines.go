package audit

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/text/textfile"
)

// Line is one stored record, exactly as it was written, and where it is.
type Line struct {
	// Data is valid only until the next Line is read.
	Data []byte
	// Source is a file or a stream. Number counts its lines or messages from 1,
	// and is 0 if reading began in the middle.
	Source string
	Number uint64
	// Sender is the host that a stream had it from, as a SubjectToken.
	Sender string
	// Torn is set when the line has no end.
	Torn bool
}

// place returns the source and number as source:number.
func (l Line) place() string {
	if l.Number == 0 {
		return l.Source
	}
	return fmt.Sprintf("%s:%d", l.Source, l.Number)
}

// SubjectToken returns a name as it stands in one level of a NATS subject.
func SubjectToken(name string) string {
	if name == "" {
		return "_"
	}
	return strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' || strings.ContainsRune(".*>", r) {
			return '_'
		}
		return r
	}, name)
}

// Lines is history, read as a stream in bounded memory. An error ends it.
type Lines = iter.Seq2[Line, error]

// Read returns the lines of an exported or copied file, or of a log's directory.
func Read(path string) Lines {
	return func(yield func(Line, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(Line{}, err)
			return
		}
		defer file.Close()
		if info, err := file.Stat(); err != nil || !info.IsDir() {
			Scan(textfile.NewReader(file), path)(yield)
		} else if files, _ := listFiles(path); len(files) == 0 {
			yield(Line{}, fmt.Errorf("%s holds no audit log", path))
		} else {
			Open(path, Options{}).Lines(0)(yield)
		}
	}
}

// Scan returns the lines in reader. It accepts a byte order mark, CRLF and
// blank lines, and cuts short a line that is too long to be a record.
func Scan(reader io.Reader, source string) Lines {
	return func(yield func(Line, error) bool) {
		// Most scans read a few short lines, so room for the longest is made only when one comes.
		const usual, longest = 32 << 10, maxLine + len("\xef\xbb\xbf\r\n")
		buffered := bufio.NewReaderSize(reader, usual)
		for number := uint64(1); ; number++ {
			data, err := buffered.ReadSlice('\n')
			if errors.Is(err, bufio.ErrBufferFull) {
				data = bytes.Clone(data)
			}
			for errors.Is(err, bufio.ErrBufferFull) {
				var more []byte
				more, err = buffered.ReadSlice('\n')
				data = append(data, more[:min(len(more), longest-len(data))]...)
			}
			if err != nil && !errors.Is(err, io.EOF) {
				yield(Line{}, fmt.Errorf("reading %s: %w", source, err))
				return
			}
			if number == 1 {
				data = bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
			}
			data = bytes.TrimRight(data, "\r\n")
			if len(data) > 0 && !yield(Line{Data: data, Source: source, Number: number, Torn: err != nil}, nil) || err != nil {
				return
			}
		}
	}
}

// Lines returns the log from the record after seq to its present end. With a
// seq of 0 that includes any damaged lines at its start.
func (l *Log) Lines(after uint64) Lines {
	return func(yield func(Line, error) bool) {
		files, err := listFiles(l.dir)
		if err != nil {
			yield(Line{}, err)
			return
		}
		for len(files) > 1 && files[1].first <= after+1 {
			files = files[1:]
		}
		skipping := after > 0
		for _, file := range files {
			for line, err := range l.fileLines(file, after) {
				if skipping && err == nil {
					if link, err := readLink(line.Data); err != nil || link.Seq <= after {
						continue
					}
					skipping = false
				}
				if !yield(line, err) || err != nil {
					return
				}
			}
		}
	}
}

func (l *Log) fileLines(from logFile, after uint64) Lines {
	return func(yield func(Line, error) bool) {
		file, info, err := openRegular(from.path, os.O_RDONLY)
		if err != nil {
			yield(Line{}, err)
			return
		}
		defer file.Close()
		var start int64
		end := l.settledSize(file, info.Size())
		if after >= from.first {
			if start, err = seek(file, end, after); err != nil {
				yield(Line{}, err)
				return
			}
		}
		for line, err := range Scan(io.NewSectionReader(file, start, end-start), from.path) {
			if start > 0 {
				line.Number = 0
			}
			if !yield(line, err) {
				return
			}
		}
	}
}

// settledSize tells a line that is being written from one that is torn, by
// waiting for the writer. A copy of a log has no lock and no writer.
func (l *Log) settledSize(file *os.File, size int64) int64 {
	if end, err := lineStart(file, size); err != nil || end == size {
		return size
	}
	if _, err := os.Stat(filepath.Join(l.dir, lockName)); err != nil {
		return size
	}
	if unlock, err := l.lock(context.Background()); err == nil {
		defer unlock()
	}
	if info, err := file.Stat(); err == nil {
		return info.Size()
	}
	return size
}

// Head returns a checkpoint of the log's last record, which is zero for an
// empty log. That record is on disk, so a crash cannot take it back.
func (l *Log) Head() (Checkpoint, error) {
	path := l.Path()
	last, _, err := readEnd(path)
	if errors.Is(err, os.ErrNotExist) {
		return Checkpoint{}, nil
	} else if err != nil {
		return Checkpoint{}, err
	}
	if file, err := os.Open(path); err == nil {
		_ = errors.Join(file.Sync(), file.Close()) // A copy on read-only media cannot be synced, nor need it be.
	}
	return Checkpoint{Log: last.log, Seq: last.seq, Hash: last.hash}, nil
}

// Follow is Lines that goes on with each new record until ctx ends.
func (l *Log) Follow(ctx context.Context, after uint64) Lines {
	return func(yield func(Line, error) bool) {
		poll := time.NewTicker(100 * time.Millisecond)
		defer poll.Stop()
		var seen head
		for {
			if last, _, err := readEnd(l.Path()); err == nil && last != seen {
				if seen.log != "" && (last.log != seen.log && !l.holds(seen) || last.seq < after) {
					after = 0 // The log was replaced.
				}
				seen = last
				if !l.yieldWhole(&after, yield) {
					return
				}
			}
			select {
			case <-ctx.Done():
				return
			case <-poll.C:
			}
		}
	}
}

// yieldWhole yields the whole lines after a record, and moves after past them.
func (l *Log) yieldWhole(after *uint64, yield func(Line, error) bool) bool {
	for line, err := range l.Lines(*after) {
		if line.Torn {
			break
		}
		if link, err := readLink(line.Data); err == nil {
			*after = link.Seq
		}
		if !yield(line, err) || err != nil {
			return false
		}
	}
	return true
}
