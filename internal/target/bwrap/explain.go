package bwrap

import (
	"io"
	"os"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/term"
)

const (
	networkHint = "the sandbox has no network but a proxy, which the command seems not to have used, as ssh and Java do not. To ask a person to " +
		"run it outside, add --elevated (\"elevated\": true); the operator can list a port of this machine, such as localhost:5432, in [sandbox] allow_hosts"
	signingHint = "the sandbox hides signing keys and their agents. Commit with --no-gpg-sign, or add --elevated to ask a person"
	writeHint   = "the sandbox keeps all but the workspace and temp read-only, as well as git's hooks and .guardexec, " +
		"which seems to be why the command failed. To ask a person to run it outside, add --elevated (\"elevated\": true); " +
		"the operator can add a path to [sandbox] writable"
	hiddenHint = "git cannot read a file that [sandbox] hidden hides, since it would commit it as empty. " +
		"Add and commit the other files by name; the operator can list the file in [sandbox] readable"
)

// unseenHint is for output that went straight to a terminal.
const unseenHint = "the command failed in the sandbox. If it needs the network or to write outside the workspace, add --elevated to ask for that"

// Watcher keeps the end of a command's output, to tell why it failed.
type Watcher struct {
	mutex  sync.Mutex
	tail   []byte
	unseen bool
}

// Watch returns the streams to give to the command. A terminal is left as it
// is, and so is a file for standard output unless errors go there too.
func (w *Watcher) Watch(stdout, stderr io.Writer) (io.Writer, io.Writer) {
	outFile, outIsFile := stdout.(*os.File)
	errFile, errIsFile := stderr.(*os.File)
	if w.unseen = errIsFile && term.IsTerminal(int(errFile.Fd())); w.unseen || stderr == nil {
		return stdout, stderr
	}
	stderr = io.MultiWriter(w, stderr)
	switch {
	case outIsFile && errIsFile && sameFile(outFile, errFile):
		return stderr, stderr // one pipe keeps their order
	case outIsFile || stdout == nil:
		return stdout, stderr
	}
	return io.MultiWriter(w, stdout), stderr
}

func sameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (w *Watcher) Write(data []byte) (int, error) {
	const kept = 16 << 10
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.tail = append(w.tail, data[max(0, len(data)-kept):]...)
	w.tail = w.tail[max(0, len(w.tail)-kept):]
	return len(data), nil
}

// Hints says which limit made the command fail. Programs report each in few
// ways, but it is a guess.
func (w *Watcher) Hints(network bool) []string {
	if w.unseen {
		return []string{unseenHint}
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	output := strings.ToLower(string(w.tail))
	says := func(phrases ...string) bool {
		// Whole words only, or FileNotFoundError would pass for ENOTFOUND.
		return regexp.MustCompile(`\b(` + strings.Join(phrases, "|") + `)\b`).MatchString(output)
	}
	var hints []string
	if !network && says("network is unreachable", "enetunreach", "could not resolve", "couldn't resolve", "unable to resolve",
		"name resolution", "name or service not known", "eai_again", "enotfound", "unknownhostexception", "no such host", "dns error",
		"connection refused", "econnrefused", "failed to connect", "couldn't connect", "could not connect", "dial tcp", "dial udp") {
		hints = append(hints, networkHint)
	}
	if says("read-only file system", "erofs", "device or resource busy", "ebusy") {
		hints = append(hints, writeHint)
	}
	if says("failed to sign", "load public key", "signing failed") {
		hints = append(hints, signingHint)
	}
	if says("unable to index file", "cannot hash") {
		hints = append(hints, hiddenHint)
	}
	return hints
}
