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

// readEnd returns the chain at the end of a file, and the file's size. The head
// is zero if the file holds no record.
func readEnd(path string) (head, int64, error) {
	file, info, err := openRegular(path, os.O_RDONLY)
	if err != nil {
		return head{}, 0, err
	}
	defer file.Close()
	end, err := lineStart(file, info.Size())
	if err != nil {
		return head{}, 0, err
	}
	last, _, err := lastHead(file, end)
	return last, info.Size(), err
}

// seek returns the start of a line, before end, that is not past the first
// record after seq.
func seek(file *os.File, end int64, seq uint64) (int64, error) {
	var low int64
	for high := end; high-low > 4<<10; {
		middle := low + (high-low)/2
		start, err := lineStart(file, middle)
		if err != nil {
			return 0, err
		}
		line, err := readRange(file, start, min(end, start+256))
		if err != nil {
			return 0, err
		}
		if link, err := readLink(line); err == nil && link.Seq <= seq {
			low = middle
		} else {
			high = middle
		}
	}
	return lineStart(file, low)
}
