package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// logFile is one file of a log. It is named after its first record and never
// renamed, so a reader cannot lose its place to a rotation.
type logFile struct {
	path  string
	first uint64
}

func fileAt(dir string, first uint64) logFile {
	return logFile{filepath.Join(dir, fmt.Sprintf("audit-%012d.jsonl", first)), first}
}

// listFiles returns the files of the log in dir, oldest first.
func listFiles(dir string) ([]logFile, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []logFile
	for _, entry := range entries {
		number := strings.TrimSuffix(strings.TrimPrefix(entry.Name(), "audit-"), ".jsonl")
		first, err := strconv.ParseUint(number, 10, 64)
		if file := fileAt(dir, first); err == nil && first > 0 && filepath.Base(file.path) == entry.Name() {
			files = append(files, file)
		}
	}
	return files, err
}

func (l *Log) newest(files []logFile) logFile {
	if len(files) == 0 {
		return fileAt(l.dir, 1)
	}
	return files[len(files)-1]
}

// openRegular refuses a device or a pipe, which would swallow records or block.
func openRegular(path string, flag int) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, flag|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}
