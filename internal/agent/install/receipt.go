package install

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/guardexec/guardexec/internal/files/statefile"
)

const receiptVersion = 1

// receipt holds what removing guardexec's entries does not give back by
// itself: an empty file, directory or section that was there before, or a
// missing last line end. Most installations need none.
type receipt struct {
	Version int `json:"v"`
	// Bare is the digest of the text without guardexec's entries. If the file
	// has changed since, the receipt no longer applies.
	Bare string `json:"bare"`
	// Middle replaces all but the first Head and the last Tail bytes of that text.
	Head   int    `json:"head"`
	Tail   int    `json:"tail"`
	Middle []byte `json:"middle"`
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// newReceipt returns nil if bare says all about original.
func newReceipt(bare string, original file) *receipt {
	if bare == original.text && original.exists == (bare != "") {
		return nil
	}
	head, tail := commonEnds([]byte(bare), []byte(original.text))
	return &receipt{Bare: digest(bare), Head: head, Tail: tail, Middle: []byte(original.text[head : len(original.text)-tail])}
}

// restore returns the file that bare stands for. The receipt may be nil.
func (r *receipt) restore(bare string) (text string, exists bool) {
	if r == nil || r.Bare != digest(bare) || min(r.Head, r.Tail) < 0 || r.Head > len(bare)-r.Tail {
		return bare, bare != ""
	}
	return bare[:r.Head] + string(r.Middle) + bare[len(bare)-r.Tail:], true
}

// receipts is the directory that holds a receipt for each path that needs one.
type receipts string

func receiptsIn(state string) receipts { return receipts(filepath.Join(state, "install")) }

func (dir receipts) fileFor(path string) string {
	return filepath.Join(string(dir), digest(path)+".json")
}

// read returns nil if path has no receipt.
func (dir receipts) read(path string) (*receipt, error) {
	data, err := os.ReadFile(dir.fileFor(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var found receipt
	if err := json.Unmarshal(data, &found); err != nil && found.Version <= receiptVersion {
		return nil, fmt.Errorf("%s is damaged; delete it: %w", dir.fileFor(path), err)
	}
	if found.Version != receiptVersion {
		return nil, fmt.Errorf("%s has version %d, and this build reads version %d", dir.fileFor(path), found.Version, receiptVersion)
	}
	return &found, nil
}

// write removes path's receipt if it is given none.
func (dir receipts) write(path string, r *receipt) error {
	if r == nil {
		if err := os.Remove(dir.fileFor(path)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	r.Version = receiptVersion
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return statefile.Replace(dir.fileFor(path), data, 0o600)
}
