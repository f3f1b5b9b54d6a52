package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// lineStart returns the offset after the last newline before end, or 0.
func lineStart(file io.ReaderAt, end int64) (int64, error) {
	block := make([]byte, 8<<10)
	for end > 0 {
		start := max(0, end-int64(len(block)))
		n, err := file.ReadAt(block[:end-start], start)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		if i := bytes.LastIndexByte(block[:n], '\n'); i >= 0 {
			return start + int64(i) + 1, nil
		}
		end = start
	}
	return 0, nil
}

// readRange returns the bytes from start to end, up to the longest line.
func readRange(file io.ReaderAt, start, end int64) ([]byte, error) {
	data := make([]byte, min(end-start, maxLine))
	_, err := file.ReadAt(data, start)
	return data, err
}

// lastHead returns the chain after the last record among the whole lines
// before end. It passes over damaged lines, which are left for Verify to name:
// refusing to write after one would lock the user out.
func lastHead(file *os.File, end int64) (last head, found bool, err error) {
	for end > 0 {
		start, err := lineStart(file, end-1)
		if err != nil {
			return head{}, false, err
		}
		line, err := readRange(file, start, end-1)
		if err != nil {
			return head{}, false, err
		}
		switch last, err := readHead(bytes.TrimSuffix(line, []byte("\r"))); {
		case err == nil:
			return last, true, nil
		case errors.Is(err, errNewer):
			return head{}, false, fmt.Errorf("the last record of %s: %w", file.Name(), err)
		}
		end = start
	}
	return head{}, false, nil
}
