package disk

import (
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
)

// Small returns all of a regular file of at most limit bytes, text or not. It
// is not remembered. The path must hold no link.
func (v *View) Small(path string, limit int) (content []byte, whole bool) {
	f, size := v.openRegular(path)
	if f == nil {
		return nil, false
	}
	defer func() { _ = f.Close() }()
	if size > int64(limit) {
		return nil, false
	}
	content = make([]byte, size)
	_, err := io.ReadFull(f, content)
	return content, err == nil
}

// End returns at most limit bytes from the start or the end of a regular file, and the file's size.
func (v *View) End(path string, limit int64, last bool) (content []byte, size int64) {
	f, size := v.openRegular(path)
	if f == nil {
		return nil, 0
	}
	defer func() { _ = f.Close() }()
	content = make([]byte, min(size, limit))
	var offset int64
	if last {
		offset = size - int64(len(content))
	}
	n, _ := f.ReadAt(content, offset) // the file may have shrunk
	return content[:n], size
}

func (v *View) openRegular(path string) (f *os.File, size int64) {
	if v.Stat(path).Kind != Regular || isKernel(path) {
		return nil, 0
	}
	f, err := os.OpenFile(v.root+path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, 0
	}
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		_ = f.Close()
		return nil, 0
	}
	return f, info.Size()
}

func isKernel(path string) bool {
	return strings.HasPrefix(path+"/", "/proc/") || strings.HasPrefix(path+"/", "/sys/")
}

// Entry is a regular file or a directory in a directory.
type Entry struct {
	Name  string
	IsDir bool
}

// Entries returns at most limit entries of a directory, sorted. They are not remembered.
func (v *View) Entries(dir string, limit int) (entries []Entry) {
	if v == nil || isKernel(dir) {
		return nil
	}
	f, err := os.OpenFile(v.root+dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	listed, _ := f.ReadDir(limit) // what this user cannot list, the command cannot either
	for _, entry := range listed {
		if (entry.IsDir() || entry.Type().IsRegular()) && !v.lacksIn(dir, entry.Name()) {
			entries = append(entries, Entry{entry.Name(), entry.IsDir()})
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}
