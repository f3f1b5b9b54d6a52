package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/config/environ"
)

const (
	codeTimeout       = 124
	codeOwnError      = 125
	codeNotExecutable = 126
	codeNotFound      = 127
	codeSignalBase    = 128

	// maxArgument is a little under Linux's limit on one argument.
	maxArgument = 127 << 10
)

// Bash returns the argv that runs text in bash with no profile or rc file.
// The environment must not hold BASH_ENV, which names one more.
func Bash(text string) []string {
	argv := []string{bashPath(), "--noprofile", "--norc", "-c", "--"}
	if len(text) <= maxArgument {
		return append(argv, text, "bash")
	}
	var join string
	var pieces []string
	for piece := range slices.Chunk([]byte(text), maxArgument) {
		pieces = append(pieces, string(piece))
		join += fmt.Sprintf("${%d}", len(pieces))
	}
	return append(append(argv, `eval "set --; `+join+`"`, "bash"), pieces...)
}

// bashPath prefers the system's bash to whatever a project has put on PATH.
func bashPath() string {
	paths := []string{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"}
	if runtime.GOOS == "darwin" {
		// Its own is 3.2, which reads some text differently from the bash that the parser describes.
		paths = []string{"/opt/homebrew/bin/bash", "/usr/local/bin/bash", "/opt/local/bin/bash", "/bin/bash"}
	}
	for _, path := range paths {
		if executable(path) == nil {
			return path
		}
	}
	return "bash"
}

// execError is a failure to start that lies with the program.
type execError struct {
	program string
	failure Failure
	cause   string
}

func (e *execError) Error() string { return e.program + ": " + e.cause }

// findProgram searches as a shell does: a file that cannot be executed is
// reported only if no later directory has one that can.
func findProgram(c *Command) (string, error) {
	if len(c.Argv) == 0 {
		return "", errors.New("no program given")
	}
	if slices.ContainsFunc(slices.Concat(c.Argv, c.Env, []string{c.Dir, c.Mark}), hasNUL) {
		return "", errors.New("an argument or environment entry holds a NUL byte")
	}
	program := cmp.Or(c.Program, c.Argv[0])
	if strings.Contains(program, "/") {
		return program, execFailure(program, executable(inDir(c.Dir, program)))
	}
	var refusal error = &execError{program, NotFound, "command not found"}
	for _, dir := range searchPath(c.Env) {
		path := filepath.Join(dir, program)
		switch err := executable(inDir(c.Dir, path)); {
		case err == nil:
			return path, nil
		case errors.Is(err, errNoExecuteBit):
			refusal = execFailure(path, err)
		}
	}
	return "", refusal
}

func hasNUL(text string) bool { return strings.Contains(text, "\x00") }

func searchPath(env []string) []string {
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			return filepath.SplitList(value)
		}
	}
	return filepath.SplitList(environ.DefaultPath)
}

// inDir does not clean the path, since ".." after a link is the kernel's to resolve.
func inDir(dir, path string) string {
	if dir == "" || filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

var errNoExecuteBit = fmt.Errorf("%w", syscall.EACCES)

func executable(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return errors.Unwrap(err)
	case info.IsDir():
		return syscall.EISDIR
	case unix.Access(path, unix.X_OK) != nil:
		return errNoExecuteBit
	}
	return nil
}

// execFailure sorts an error from exec by whose fault it is.
func execFailure(program string, err error) error {
	var errno syscall.Errno
	if !errors.As(err, &errno) {
		return err
	}
	switch errno {
	case syscall.ENOENT, syscall.ENOTDIR, syscall.ENAMETOOLONG:
		return &execError{program, NotFound, errno.Error()}
	case syscall.ENOEXEC:
		return &execError{program, NotExecutable, "not a program for this machine, nor a script with a #! line"}
	case syscall.EACCES, syscall.EPERM, syscall.EISDIR, syscall.ELOOP, syscall.ETXTBSY:
		return &execError{program, NotExecutable, errno.Error()}
	}
	return fmt.Errorf("starting %s: %w", program, err)
}

// lateExecFailure is execFailure for a program that findProgram had found.
func lateExecFailure(program string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return &execError{program, NotFound, "the interpreter that it names does not exist"}
	}
	return execFailure(program, err)
}

func failedToStart(err error) Exit {
	refusal, ok := errors.AsType[*execError](err)
	switch {
	case !ok:
		return Exit{Code: codeOwnError, Failure: SpawnError, Err: err}
	case refusal.failure == NotFound:
		return Exit{Code: codeNotFound, Failure: NotFound, Err: err}
	}
	return Exit{Code: codeNotExecutable, Failure: NotExecutable, Err: err}
}
