package gatejudge

import (
	_ "embed"
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/internal/exec/role"
)

// Exec is a stopped exec, with secrets masked.
type Exec struct {
	PID int
	// Readings lists every program that the exec amounts to; all are judged.
	// The first is the one that the caller named.
	Readings []Reading
	// File is the real file.
	File, Dir string
	// Parents is nearest first.
	Parents []gate.Process
	// Context holds the variables that say where a tool acts.
	Context []string
}

// Reading is a program and its arguments. The base of Executable is its name.
type Reading struct {
	Executable string
	Argv       []string
}

var (
	// contextText has the starts of the NAME=value entries that say where a tool acts.
	//go:embed context.txt
	contextText string
	// multiCallText names the programs that pick their behaviour by argv[0].
	//go:embed multicall.txt
	multiCallText string

	contextPrefixes, multiCallPrograms = strings.Fields(contextText), strings.Fields(multiCallText)
)

// maxLoads is how deep the kernel follows interpreters of interpreters.
const maxLoads = 5

// Read examines a stopped exec. mask hides the secrets in a text.
func Read(stopped *gate.Exec, parents []gate.Process, mask func(string) string) (*Exec, error) {
	maskAll := func(texts []string) []string {
		masked := make([]string, len(texts))
		for i, text := range texts {
			masked[i] = mask(text)
		}
		return masked
	}
	e := &Exec{PID: stopped.PID, File: mask(stopped.File), Dir: mask(stopped.Dir)}
	for _, parent := range parents {
		e.Parents = append(e.Parents, gate.Process{File: mask(parent.File), Argv: maskAll(parent.Argv), IDs: parent.IDs})
	}
	context, err := contextOf(stopped)
	e.Context = maskAll(context)
	for depth := 0; stopped != nil && err == nil && depth <= maxLoads; depth++ {
		for _, name := range names(stopped.Path, stopped.File, stopped.Argv) {
			e.Readings = append(e.Readings, Reading{mask(name), maskAll(stopped.Argv)})
		}
		stopped, err = loaded(stopped)
	}
	return e, err
}

func contextOf(stopped *gate.Exec) ([]string, error) {
	env, err := stopped.Env()
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return !isContext(entry) }), err
}

// isContext leaves out the rest of the environment, which could move the
// zones: a build must not make /etc count as temp by setting TMPDIR.
func isContext(entry string) bool {
	return slices.ContainsFunc(contextPrefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
}

// names returns paths whose bases are the names that a file runs under. That
// is the name of the real file, whatever argv[0] claims, and of the link that
// led to it, since npm is a link to npm-cli.js. Only a program that picks its
// behaviour by argv[0] is taken at its word.
func names(named, file string, argv []string) []string {
	real, claimed := path.Base(file), strings.TrimPrefix(path.Base(argv[0]), "-")
	if real == "guardexec" && role.Of(argv) == role.Helper || isMultiCall(real) || isGit(real) && isGit(claimed) {
		if path.Base(named) == claimed {
			return []string{named}
		}
		return []string{path.Join(path.Dir(named), claimed)}
	}
	if isGit(real) && real != "git" {
		return slices.Compact([]string{file, path.Join(path.Dir(file), "git")}) // it may be a hard link
	}
	if path.Base(named) == real || strings.HasPrefix(named, "/proc/") || strings.HasPrefix(named, "/dev/fd/") {
		return []string{file}
	}
	return []string{named, file}
}

func isMultiCall(name string) bool {
	return slices.Contains(multiCallPrograms, name)
}

func isGit(name string) bool { return name == "git" || strings.HasPrefix(name, "git-") }

// loaded returns the program that an exec runs without a further exec: a
// script's interpreter, or what the dynamic loader is told to load.
func loaded(stopped *gate.Exec) (*gate.Exec, error) {
	if name := path.Base(stopped.File); !strings.HasPrefix(name, "ld-") || !strings.Contains(name, ".so") {
		return stopped.Interpreter()
	}
	args := stopped.Argv[1:]
	for len(args) > 0 && strings.HasPrefix(args[0], "--") {
		switch args[0] {
		case "--list", "--verify", "--help", "--version":
			return nil, nil
		case "--inhibit-cache", "--":
			args = args[1:]
		default:
			args = args[min(2, len(args)):]
		}
	}
	if len(args) == 0 {
		return nil, nil
	}
	return stopped.Loaded(args)
}

// Argv returns the command as people should see it: under its real name.
func (e *Exec) Argv() []string {
	first := e.Readings[0]
	if path.Base(first.Argv[0]) == path.Base(first.Executable) {
		return first.Argv
	}
	return append([]string{first.Executable}, first.Argv[1:]...)
}

// ParentNames returns the programs that led to the exec, outermost first.
func (e *Exec) ParentNames() []string {
	chain := []string{}
	for _, parent := range slices.Backward(e.Parents) {
		chain = append(chain, nameOf(parent))
	}
	return chain
}

// nameOf prefers the familiar name, python3 or sh, where the file bears it out.
func nameOf(process gate.Process) string {
	real, claimed := path.Base(process.File), path.Base(process.Argv[0])
	version, named := strings.CutPrefix(real, claimed)
	if isMultiCall(real) || proc.IsShell(real) && proc.IsShell(claimed) || isGit(real) && isGit(claimed) || named && strings.Trim(version, "0123456789.") == "" {
		return claimed
	}
	return real
}
