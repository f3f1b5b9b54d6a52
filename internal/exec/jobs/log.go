package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A log is at most two files, each named by the offset of its first byte. So an
// offset keeps its meaning when the older file is dropped.
const logPrefix = "log-"

type logWriter struct {
	dir      folder
	partSize int64
	file     *os.File
	// start is the offset of file, and end that of the next byte.
	start, end int64
}

func (w *logWriter) Write(data []byte) (total int, err error) {
	for total < len(data) {
		if w.file == nil || w.end-w.start == w.partSize {
			if err := w.nextPart(); err != nil {
				return total, err
			}
		}
		rest := data[total:]
		n, err := w.file.Write(rest[:min(int64(len(rest)), w.partSize-(w.end-w.start))])
		total, w.end = total+n, w.end+int64(n)
		if err != nil {
			return total, err
		}
	}
	return total, nil
}

func (w *logWriter) nextPart() (err error) {
	w.close()
	_ = os.Remove(w.dir.partPath(w.start - w.partSize)) // there is none at first
	w.start = w.end
	w.file, err = os.OpenFile(w.dir.partPath(w.start), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return err
}

func (w *logWriter) close() {
	if w.file != nil {
		w.file.Close()
		w.file = nil
	}
}

func (f folder) partPath(start int64) string { return f.path(fmt.Sprint(logPrefix, start)) }

type part struct{ start, end int64 }

func (f folder) parts() []part {
	entries, _ := os.ReadDir(string(f)) // a job that was dropped has no log
	var parts []part
	for _, entry := range entries {
		start, notPart := strconv.ParseInt(strings.TrimPrefix(entry.Name(), logPrefix), 10, 64)
		if info, gone := entry.Info(); notPart == nil && gone == nil {
			parts = append(parts, part{start, start + info.Size()})
		}
	}
	slices.SortFunc(parts, func(a, b part) int { return cmp.Compare(a.start, b.start) })
	return parts
}

// extent returns the offsets of the oldest byte kept and of the next to come.
func (f folder) extent() part {
	if parts := f.parts(); len(parts) > 0 {
		return part{parts[0].start, parts[len(parts)-1].end}
	}
	return part{}
}

func (f folder) logSize() int64 {
	kept := f.extent()
	return kept.end - kept.start
}

// read returns up to limit bytes from offset, or from the oldest that is kept.
func (f folder) read(offset int64, limit int) (data []byte, start int64, err error) {
	start = offset
	for _, part := range f.parts() {
		from := max(start+int64(len(data)), part.start)
		if len(data) == 0 {
			start = from
		}
		if from >= part.end || from != start+int64(len(data)) {
			continue
		}
		more, err := readAt(f.partPath(part.start), from-part.start, min(part.end-from, int64(limit-len(data))))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, 0, err
		}
		data = append(data, more...)
	}
	return data, start, nil
}

func readAt(path string, offset, size int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, offset, size))
}
