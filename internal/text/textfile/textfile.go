// Package textfile reads text files as editors save them.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Clean returns data as UTF-8 with LF line ends and no byte order mark.
// Invalid UTF-8 is kept, for the reader to refuse.
func Clean(data []byte) []byte {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what it cannot decode
	return bytes.ReplaceAll(decoded, []byte("\r\n"), []byte("\n"))
}

// NewReader decodes a stream as Clean does, and leaves its line ends alone.
func NewReader(stream io.Reader) io.Reader {
	return transform.NewReader(stream, unicode.BOMOverride(transform.Nop))
}

// Read returns the cleaned content of a regular file of at most limit bytes.
// It never blocks on a named pipe or a device.
func Read(path string, limit int64) ([]byte, error) {
	data, err := ReadRaw(path, limit)
	if err != nil {
		return nil, err
	}
	return Clean(data), nil
}

// ReadRaw is Read without the cleaning, for a file as another program will see it.
func ReadRaw(path string, limit int64) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is past the limit of %d bytes", path, limit)
	}
	return data, nil
}

// Open opens a regular file for reading. It never blocks on a named pipe or a device.
func Open(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
