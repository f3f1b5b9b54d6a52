package host

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/guardexec/guardexec/parse"
)

// lastDir learns where a shell ended. An exited process has no directory left
// to read, so the shell says it on a pipe as it leaves.
type lastDir struct{ reader, writer *os.File }

// dirTrap shares the command's first line, which keeps its line numbers. It moves the
// pipe out of the way of the descriptors that scripts use, and is silent under set -x.
const dirTrap = `exec 253>&%d %[1]d>&-; trap '{ builtin pwd -P >&253 || :; } 2>/dev/null' EXIT; `

// mayMove is false for the many commands that cannot change their shell's directory, which run untouched.
func mayMove(facts parse.Facts) bool {
	unparsed := slices.ContainsFunc(facts.Unknowns, func(u parse.Unknown) bool { return u.Kind == parse.UnknownSyntax })
	return !unparsed && slices.ContainsFunc(facts.Commands, func(c parse.Command) bool {
		return !c.Indirect && slices.Contains([]string{"cd", "pushd", "popd", "source", ".", "eval"}, c.Program)
	})
}

// watchDir returns the text to run in place of text, with the pipe as descriptor fd.
func watchDir(text string, fd int) (*lastDir, string) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, text
	}
	return &lastDir{reader, writer}, fmt.Sprintf(dirTrap, fd) + text
}

// read is empty if the shell never said. It does not wait, since a daemon may hold the pipe.
func (l *lastDir) read() (dir string) {
	if l == nil {
		return ""
	}
	if raw, err := l.reader.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) bool {
			data := make([]byte, 8<<10)
			n, _ := syscall.Read(int(fd), data)
			dir = strings.TrimSuffix(string(data[:max(n, 0)]), "\n")
			return true
		})
	}
	return dir
}

func (l *lastDir) close() {
	if l != nil {
		l.reader.Close()
		l.writer.Close()
	}
}
