// Package spec reads an argument list the way its program would.
//
// Knowledge of programs is data, in a file a family. Go code is for the few
// programs with a language of their own.
package spec

import "github.com/guardexec/guardexec/internal/reader/tasks"

// Arg is one argument, or a part of one.
type Arg struct {
	// Text is the value. Each part that cannot be known is the byte Hole.
	Text string
	// Many is set when the argument can stand for any number of arguments: an
	// unquoted unknown value, or what xargs appends.
	Many bool
	// NotFlag is set when the value is known not to start with a dash,
	// although it starts with a Hole.
	NotFlag bool
	// Word is set when each Hole is a number or a plain word, as from
	// arithmetic or Output.Word, so that it cannot be syntax in a sed script.
	Word bool
	// Index is the position in the argument list that the value came from, so
	// that the caller can find its provenance. It is -1 for a made-up value.
	Index int
}

// Hole marks an unknown part of an Arg. No real argument can hold a NUL.
const Hole = "\x00"

// Call is one invocation of a program.
type Call struct {
	// Program is the base name.
	Program string
	// Args are the arguments, without the program.
	Args []Arg
	// Machine answers questions about files and variables.
	Machine Machine
	// Assigned, if not nil, lists the NAME=value settings that the request's
	// own text exports to the program.
	Assigned func() []string
}

// Machine is the caller's view of the machine, from the command's directory.
type Machine interface {
	// Getenv returns a variable as the command would see it, with a Hole for
	// each unknown part.
	Getenv(name string) (value string, set bool)
	// Abs resolves a path, and reports false if it is unknown or remote.
	Abs(path string) (string, bool)
	// Stat reports whether a path exists and is a directory.
	Stat(path string) (exists, isDir bool)
	// ReadFile returns a small regular file as it will be when the command
	// runs, and reports false if that cannot be known.
	ReadFile(path string) ([]byte, bool)
	// Versions returns the texts that a file may hold when the command runs, which
	// are none if it will not be there. It reports whether those are all.
	Versions(path string) (texts []string, all bool)
	// Stdin returns standard input, and reports false if it cannot be known.
	Stdin() (string, bool)
}

// Reading is what a Call means.
type Reading struct {
	// Known is set when a spec describes the program and its subcommand.
	Known      bool
	Family     string
	Subcommand []string
	// Flags maps canonical flags, with their dashes, to their values.
	Flags    map[string][]Arg
	Operands []Arg
	// Dirs are the directories that the program changes to, in order, before
	// it resolves any path (git -C, make -C).
	Dirs    []Arg
	Paths   []PathUse
	Effects []Effect
	Hosts   []string
	// Addresses, Packages and Refs say more closely what the program reaches.
	Addresses []Address
	Packages  []Package
	Refs      []Ref
	// Inner lists the commands that the program starts.
	Inner []Inner
	// Code is the program text that it executes, if any. For shells, the
	// caller reads and follows that text.
	Code     *Code
	Unknowns []Unknown
	Context  Context
	// Unsettled is set if a part of Context is chosen only as the request runs.
	Unsettled bool
	// ContextFiles are the files that would have told, by their absolute paths.
	ContextFiles []string
	// Edit says what becomes of the paths that it writes. Empty is any change.
	Edit Edit
	// Prints says what standard output holds, where a spec can tell.
	Prints Output
	// Expands names the variables whose values the program prints or uses.
	Expands []string
	// Outdates lists files, such as .git/HEAD, that the program rewrites for
	// its own bookkeeping. They are not judged, but ReadFile cannot know them
	// for later commands.
	Outdates []string
	// Tasks names the project's tasks that it runs. The caller reads their bodies.
	Tasks *tasks.Call
	// Guessed lists the Effects that rest on nothing but a task's name.
	Guessed []Effect
	// Workspaces selects the packages in which the commands that it starts run.
	Workspaces []string
}

// Edit is a kind of change whose outcome later commands can count on.
type Edit string

// The kinds of edit.
const (
	EditDirectory   Edit = "directory"   // makes a directory
	EditMove        Edit = "move"        // takes the path away, unless it is the destination
	EditPermissions Edit = "permissions" // leaves the content alone
	EditPipe        Edit = "pipe"        // makes a named pipe
	EditCreate      Edit = "create"      // makes an empty file, or leaves the content alone
	EditClear       Edit = "clear"       // deletes what the directory holds, and writes there
	EditEmpty       Edit = "empty"       // leaves the file empty, which is not what the call looks like
	EditInput       Edit = "input"       // writes its standard input there
)

// Role is what a program does with a path.
type Role string

// The roles of paths.
const (
	Lists   Role = "lists" // looks at names or metadata only
	Reads   Role = "reads"
	Input   Role = "input" // reads content that an approval must be bound to
	Writes  Role = "writes"
	Deletes Role = "deletes"
	// Project is for what a build tool is pointed at, which it may run or rewrite.
	// The argument may be no path at all.
	Project Role = "project"
)

// PathUse is a path that a program touches.
type PathUse struct {
	Arg       Arg
	Role      Role
	Recursive bool
	// Wildcard is set when the program itself picks files below the path, as
	// find -delete does.
	Wildcard bool
	// Named holds glob patterns, one of which matches the base name of each
	// file that is picked. It is empty if any name can be.
	Named []string
	// CopyOf is the file whose content a written path gets (cp, mv, install).
	CopyOf *Arg
	// LinkTo is the target of the link that a written path becomes.
	LinkTo *Arg
}

// Inner is a command that a wrapper starts: either Argv or shell Text.
type Inner struct {
	Argv []Arg
	Text *Arg
	// Dir is the directory that it starts in, if the wrapper changes that.
	Dir *Arg
	// Env holds NAME=value settings; Unset and ClearEnv remove variables.
	Env      []Arg
	Unset    []string
	ClearEnv bool
	// Remote names the host or container that it runs in.
	Remote string
	// FromStdin is set when the Holes that the wrapper put in are filled from
	// its standard input (xargs, parallel).
	FromStdin bool
	// Below lists the directories whose entries fill those Holes (find -exec).
	Below []Arg
	// Named narrows those entries, as in PathUse.
	Named []string
}

// Code is program text that a shell or interpreter executes. With neither
// Inline, File nor Module set, it comes from standard input.
type Code struct {
	Language string
	Inline   *Arg
	File     *Arg
	Module   string
	// Args are the script's own arguments; for sh -c they start at $0.
	Args []Arg
	// Understood is set when all that the code does is in the Reading.
	Understood bool
}

// Unknown is an argument whose meaning cannot be known. Kind is "argument",
// "operand", "flag" or "code", as in the facts.
type Unknown struct {
	Kind   string
	Arg    Arg
	Reason string
}

// Context is where a command would act. An empty value means unknown.
type Context struct {
	GitBranch, GitRemote, GitRemoteURL string
	KubeContext, KubeNamespace         string
	CloudProfile                       string
	KubeCluster, KubeServer            string
	TerraformWorkspace                 string
}

// Output describes a program's standard output, so that a substitution or
// xargs that consumes it is not wholly unknown.
type Output struct {
	// Text is the exact output, if Exact is set.
	Text  string
	Exact bool
	// Word is set when the output is made of plain words that are never flags
	// and hold no slash, such as a number or a commit id.
	Word bool
	// NotFlag is set when no word of the output starts with a dash, as for a
	// branch name or an absolute path.
	NotFlag bool
	// Below lists directories such that each line is a path below one of them.
	Below []Arg
	// Named narrows those paths, as in PathUse.
	Named []string
	// Filters is set when each line of the output is a line of standard input.
	Filters bool
}
