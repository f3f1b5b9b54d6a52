package capture

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"os"

	"github.com/guardexec/guardexec/audit"
)

// Watched is one stream of a command on its way to its reader.
type Watched struct {
	out    io.Writer
	filter io.WriteCloser
	digest hash.Hash
	size   int64
}

// Watch masks a stream and takes its size and hash. A file that needs no
// masking is left to the command itself, which then sees what it really is.
func Watch(out io.Writer, filter Filter, masks bool) *Watched {
	if _, isFile := out.(*os.File); isFile && !masks || out == nil {
		return &Watched{out: out}
	}
	w := &Watched{digest: sha256.New()}
	count := WriterFunc(func(data []byte) { w.size += int64(len(data)) })
	w.filter = filter(io.MultiWriter(w.digest, count, out))
	w.out = w.filter
	return w
}

// Writer is where the command is to write.
func (w *Watched) Writer() io.Writer { return w.out }

// Finish passes on what is held back, and describes what went through, if it was seen.
func (w *Watched) Finish() *audit.Content {
	if w.filter == nil {
		return nil
	}
	_ = w.filter.Close() // the reader has gone, which the runner has reported
	return &audit.Content{Bytes: w.size, SHA256: hex.EncodeToString(w.digest.Sum(nil))}
}
