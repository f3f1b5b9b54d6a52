package capture

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"io/fs"
	"os"
	"reflect"

	"github.com/guardexec/guardexec/audit"
)

// maxHashed bounds the hash, which would otherwise halve the speed of a flood.
const maxHashed = 256 << 20

// Watched is a command's two streams on their way to their readers.
type Watched struct{ stdout, stderr *tap }

type tap struct {
	// in is where the command writes. filter is nil if that is the reader's own file.
	in     io.Writer
	filter io.WriteCloser
	digest hash.Hash
	size   int64
}

// Watch masks the streams and takes their size and hash. Two that lead to the
// same place become one, which keeps their order.
//
// Unless always is set, a terminal or a file is left to the command itself,
// which then sees what it really is. A pipe never is: a daemon that held it
// would keep its reader waiting long after the command.
func Watch(stdout, stderr io.Writer, filter Filter, always bool) Watched {
	open := func(out io.Writer) *tap {
		if info := fileInfo(out); out == nil || !always && info != nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
			return &tap{in: out}
		}
		t := &tap{digest: sha256.New()}
		t.filter = filter(io.MultiWriter(out, WriterFunc(t.note)))
		t.in = t.filter
		return t
	}
	w := Watched{stdout: open(stdout)}
	if w.stderr = w.stdout; w.stdout.filter == nil || !samePlace(stdout, stderr) {
		w.stderr = open(stderr)
	}
	return w
}

func fileInfo(stream io.Writer) fs.FileInfo {
	if file, ok := stream.(*os.File); ok {
		if info, err := file.Stat(); err == nil {
			return info
		}
	}
	return nil
}

func samePlace(a, b io.Writer) bool {
	return os.SameFile(fileInfo(a), fileInfo(b)) || reflect.ValueOf(a).Comparable() && a == b
}

// Writers returns where the command is to write.
func (w Watched) Writers() (stdout, stderr io.Writer) { return w.stdout.in, w.stderr.in }

// Finish passes on what is held back, and describes each stream that was seen.
// Two that became one count as stdout.
func (w Watched) Finish() (stdout, stderr *audit.Content) {
	if w.stderr == w.stdout {
		return w.stdout.finish(), nil
	}
	return w.stdout.finish(), w.stderr.finish()
}

func (t *tap) note(data []byte) {
	t.digest.Write(data[:min(int64(len(data)), max(0, maxHashed-t.size))])
	t.size += int64(len(data))
}

func (t *tap) finish() *audit.Content {
	if t.filter == nil {
		return nil
	}
	_ = t.filter.Close() // the reader has gone, which the runner has reported
	content := &audit.Content{Bytes: t.size, SHA256: hex.EncodeToString(t.digest.Sum(nil))}
	if t.size > maxHashed {
		content.HashedBytes = maxHashed
	}
	return content
}
