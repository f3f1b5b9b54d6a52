package parse

import "fmt"

// Options describes the machine that a command would run on.
type Options struct {
	// Dir is the absolute directory that the command starts in.
	Dir string
	// Home is the user's home directory.
	Home string
	// Workspace lists the directories of ZoneWorkspace, the main one first.
	Workspace []string
	// Guard lists the files and directories of ZoneGuard.
	Guard []string
	// Env is the command's environment, as NAME=value. Values steer the
	// analysis, but a credential's value is never copied into the facts.
	Env []string
	// EnvIsWhole is set when the command gets no variable but those in Env. If not, as in
	// a shell that outlives its commands, ${name:-word} may be another program than its default.
	EnvIsWhole bool
	// Opaque names variables that will be set to values that nobody may see.
	Opaque []string
	// Stdin is the request's standard input, if it gives one.
	Stdin *string
	// MayBeZsh is set when the caller may give the text to zsh. The facts then
	// list zsh's reading of it beside bash's.
	MayBeZsh bool
	// Indirect marks every command as indirect, for the exec gate.
	Indirect bool
	// Executable, with Argv, is the file being executed when that is already
	// known. It names the program, whatever argv[0] says. Shell code is then
	// not followed, since the gate judges each command that it starts.
	Executable string
	// Remote names the host or container that runs the whole request. No local
	// file is then consulted, and zones follow from the paths' text alone.
	Remote string
	// Root, if set, is put before each path that is looked up, as /proc/PID/root
	// is for a process that sees other mounts.
	Root string
	// Absent, if set, reports the paths that count as missing, whatever is there.
	Absent func(path string) bool
	// Made, if set, reports whether the caller's session made a file, or a directory and all in it.
	Made func(path string) bool
	// Specs is the knowledge of programs; nil means the built-in specs.
	Specs *Specs
	// Zones, if set, spares calls in quick succession from resolving the same directories.
	// They must agree in Home, Workspace, Guard and the variables that name temp and caches.
	Zones *Zones
}

// LimitError reports text that is past one of the limits on size, nesting or
// number of commands.
type LimitError struct {
	What  string
	Limit int
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("%s is past the limit of %d", e.What, e.Limit)
}
