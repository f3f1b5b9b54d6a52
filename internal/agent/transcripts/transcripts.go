// Package transcripts finds the shell commands in the records that agents keep of their sessions.
package transcripts

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/guardexec/guardexec/internal/text/textfile"
)

// maxLine is far above any command. Longer lines hold images and output.
const maxLine = 4 << 20

// Call is one shell command that an agent asked to run.
type Call struct {
	Command, Dir, Session string
	// Time is zero if the record has none.
	Time time.Time
	// Agent is for the caller to fill in.
	Agent string
}

// Reading is what one agent's transcripts hold.
type Reading struct {
	Newest
	Files int
	// Skipped counts the records that are damaged or of an unknown type, and the files that cannot be read.
	Skipped int

	// seen holds a digest of each call's id, directory and command, since a resumed session repeats calls.
	seen map[[sha256.Size]byte]bool
}

// format reads one record of a file, and reports false if it does not know it.
type format func(r *Reading, line []byte) bool

func (r *Reading) add(id string, call Call) {
	if key := sha256.Sum256([]byte(id + "\x00" + call.Dir + "\x00" + call.Command)); id == "" || !r.seen[key] {
		r.seen[key] = true
		r.Add(call)
	}
}

// readTree reads the transcripts below root that were written to after since.
func readTree(root string, since time.Time, newFormat func() format) Reading {
	r := Reading{seen: map[[sha256.Size]byte]bool{}}
	// The slash follows a root that is a link. Every error is counted, so none is returned.
	_ = filepath.WalkDir(root+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && filepath.Ext(path) == ".jsonl" {
			err = r.readFile(path, since, newFormat())
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			r.Skipped++
		}
		return nil
	})
	return r
}

func (r *Reading) readFile(path string, since time.Time, read format) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.ModTime().Before(since) {
		return err
	}
	r.Files++
	lines := bufio.NewReaderSize(textfile.NewReader(file), maxLine)
	for {
		line, err := lines.ReadSlice('\n')
		tooLong := false
		for errors.Is(err, bufio.ErrBufferFull) {
			tooLong = true
			_, err = lines.ReadSlice('\n')
		}
		if tooLong || len(bytes.TrimSpace(line)) > 0 && !read(r, line) {
			r.Skipped++
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func parseTime(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, text) // a call without a time still counts
	return parsed
}
