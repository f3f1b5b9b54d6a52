package capture

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	maxSaved = 64 << 20
	// Saved output is pruned to these limits, newest first, whenever more is saved.
	maxSavedFiles = 100
	maxSavedTotal = 512 << 20
	maxSavedAge   = 7 * 24 * time.Hour
)

// spill keeps output from its first byte: in memory while it is small, and then in a file.
type spill struct {
	path    string
	held    []byte
	file    *os.File
	written int64
	// full is set once output has been left out for its size.
	full bool
	err  error
}

func (s *spill) add(data []byte) {
	if room := maxSaved - s.written; int64(len(data)) > room {
		data, s.full = data[:room], true
	}
	s.written += int64(len(data))
	switch {
	case s.err != nil || len(data) == 0:
	case s.file != nil:
		_, s.err = s.file.Write(data)
	default:
		if s.held = append(s.held, data...); s.written > 4*budget.bytes {
			s.open()
		}
	}
}

func (s *spill) open() {
	dir := filepath.Dir(s.path)
	if s.err = os.MkdirAll(dir, 0o700); s.err != nil {
		return
	}
	prune(dir)
	if s.file, s.err = os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); s.err == nil {
		_, s.err = s.file.Write(s.held)
	}
	s.held = nil
}

// finish leaves the file only if it is wanted and whole.
func (s *spill) finish(wanted bool) error {
	if wanted && s.file == nil && s.err == nil {
		s.open()
	}
	if s.file != nil {
		if s.err = errors.Join(s.err, s.file.Close()); !wanted || s.err != nil {
			_ = os.Remove(s.path) // prune gets it later
		}
	}
	return s.err
}

func prune(dir string) {
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be pruned
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	total := int64(maxSaved)
	for i, file := range files {
		if total += file.Size(); i+1 >= maxSavedFiles || total > maxSavedTotal || time.Since(file.ModTime()) > maxSavedAge {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}
