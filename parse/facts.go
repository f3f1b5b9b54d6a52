package parse

import (
	"maps"
	"strings"
)

// Facts is all that is known about one request before it runs.
//
// The JSON form is what Rego reads, so every field is always present: lists
// and maps are empty, never null.
type Facts struct {
	// Commands lists every command that can run, in source order. A command
	// that can run with several sets of values appears once for each.
	Commands []Command `json:"commands"`
	// Unknowns lists text that could not be parsed or that bash may read
	// differently. A request with any of these is never allowed.
	Unknowns []Unknown `json:"unknowns"`
	// Files lists the content that an approval is bound to.
	Files []File `json:"files"`
	// Dir is where the request starts, as [Locate] gives it.
	Dir Path `json:"-"`
	// Inherited maps the texts in these facts that came from the environment, and
	// the credentials that came from scripts, to the names that
	// stand in for them wherever facts are kept or sent.
	Inherited map[string]string `json:"-"`
	// ExpandsCredential is set if a command expands an inherited variable that, by its name or value, holds one.
	ExpandsCredential bool `json:"-"`
}

// Command is one program, built-in, bare redirect or bare assignment.
//
// A wrapper such as sudo is a command of its own, and so is what it starts.
type Command struct {
	// Text is the command as written, in the request or in its script.
	Text string `json:"text"`
	// Span is the part of the request's text that gives rise to the command.
	Span Span `json:"span"`
	// Program is the base name, with quotes and escapes resolved. It is empty
	// for a bare redirect or assignment, and when the name is unknown.
	Program string `json:"program"`
	// Args are the arguments without the program. A part whose value is
	// unknown keeps its source text and is listed in Unknowns.
	Args []string `json:"args"`
	// Patterns holds each of Args as a wildcard pattern, or is nil if all are
	// known. An unknown part is a NUL, and any number of unknown words two.
	Patterns []string `json:"-"`
	// Executable is the file that would run; its Path is empty for built-ins
	// and for names that are not on PATH.
	Executable Path `json:"executable"`
	// ByPath is set when the program was named with a slash, as in ./git.
	ByPath bool `json:"byPath"`
	// Builtin is set when the shell itself carries the command out.
	Builtin bool `json:"builtin"`
	// Known is set when a spec describes this program and subcommand.
	Known bool `json:"known"`
	// Family is the spec's family, such as "shell", "interpreter" or "cloud".
	Family string `json:"family"`
	// Subcommand holds canonical words, such as ["pr", "list"].
	Subcommand []string `json:"subcommand"`
	// Flags maps each canonical flag, with its dashes, to its values.
	Flags    map[string][]string `json:"flags"`
	Operands []string            `json:"operands"`
	// Wrappers names the programs that start this one, outermost first.
	Wrappers []string `json:"wrappers"`
	// Dir is the working directory after every cd.
	Dir Path `json:"dir"`
	// Env lists the variables that the command text sets for this command, or
	// that this command sets (an assignment, export, read).
	Env []Variable `json:"env"`
	// Expands names the inherited variables whose values reach this command's
	// arguments, heredocs or here-strings, directly or through other variables.
	Expands []string `json:"expands"`
	Reads   []Path   `json:"reads"`
	Writes  []Path   `json:"writes"`
	Deletes []Path   `json:"deletes"`
	// Losses lists what the command would destroy that is not build output, a log or
	// the session's own. A long list is cut, but keeps some of each cause and kind.
	Losses []Loss `json:"losses"`
	// Lossless is set when git's discard was examined and is shown to lose nothing.
	Lossless bool `json:"lossless"`
	// Effects says what the command does, in the vocabulary of the specs.
	Effects []string `json:"effects"`
	// Hosts lists the network hosts named in the command, without ports.
	Hosts []string `json:"hosts"`
	// URLs has the parts of the addresses behind those, and of the remote that git talks to.
	URLs []URL `json:"urls"`
	// Network says whether the command may use the network. What it starts is listed by itself.
	Network NetworkUse `json:"network"`
	// Packages lists what it installs: those that it names, and those of the manifest that it reads.
	// The manifests are package.json, requirements.txt, pyproject.toml, Cargo.toml, go.mod and composer.json. Other
	// manifests, workspaces, overrides and tools' own tables add an entry that is not known.
	Packages []Package `json:"packages"`
	// Refs lists what a git push updates.
	Refs []Ref `json:"refs"`
	// Stdin says where standard input comes from.
	Stdin Stdin `json:"stdin"`
	// Inputs lists the earlier commands whose data reaches this one, through
	// any chain of pipes, substitutions, variables and files.
	Inputs []Origin `json:"inputs"`
	// Reveals lists the secrets that the command would print to the caller, or stage.
	Reveals []Exposure `json:"reveals"`
	// Conceals lists what the command reads whose values are shown to go nowhere,
	// as when they are only counted or named: paths, $NAME, or "environment".
	Conceals []string `json:"conceals"`
	// WritesMask is set when it may put a mask such as [REDACTED:NAME] into a file.
	WritesMask bool `json:"writesMask"`
	// Code describes the program text that this command executes.
	Code     Code      `json:"code"`
	Unknowns []Unknown `json:"unknowns"`
	// Unread is set when a script or task file that it runs was not read to its
	// end, because it does not parse or is past a limit.
	Unread bool `json:"unread"`
	// Indirect is set for a command in a script on disk, or at the exec gate.
	Indirect bool `json:"indirect"`
	// Script is the file that holds the command, if it is not in the request.
	Script string `json:"script"`
	// Remote names the host or container that runs the command, if not this
	// machine. Its paths are then in ZoneRemote.
	Remote string `json:"remote"`
	// Background is set for a command started with &.
	Background bool    `json:"background"`
	Context    Context `json:"context"`
	// Unsettled is set if a part of Context is unknown because the request itself chooses it, as after git switch.
	// ContextFiles then lists the files that would have told.
	Unsettled    bool     `json:"-"`
	ContextFiles []string `json:"-"`
}

// Span is a range of bytes in the request's text.
type Span struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// Zone is the part of the machine that a path lies in.
type Zone string

// The zones. The most specific one wins: a workspace under the temp directory
// is ZoneWorkspace, and guardexec's own files are ZoneGuard wherever they lie.
const (
	ZoneNone      Zone = ""          // there is no path
	ZoneWorkspace Zone = "workspace" // the workspace, its worktrees and extra directories
	ZoneTemp      Zone = "temp"
	ZoneCache     Zone = "cache" // caches of build tools and package managers
	ZoneHome      Zone = "home"
	ZoneGuard     Zone = "guard"  // configuration, policy, state and binary of the judging guardexec
	ZoneDevice    Zone = "device" // /dev, except streams
	ZoneStream    Zone = "stream" // /dev/null, /dev/stdout, /dev/fd/N, /dev/tty and their like
	ZoneSystem    Zone = "system" // the root directory, /etc, /usr, /var and their like
	ZoneOther     Zone = "other"  // any other local path
	ZoneRemote    Zone = "remote" // on another host or in a container
	ZoneUnknown   Zone = "unknown"
)

// Path is a file or directory that a command names.
type Path struct {
	// Text is the argument as the program would get it, before globbing.
	Text string `json:"text"`
	// Path is absolute and clean, with links resolved as the command would
	// resolve them. A glob keeps its pattern; each unknown part becomes "*".
	Path string `json:"path"`
	// Relative is Path below the top of its zone ("." for the top itself) in
	// the workspace, temp, cache and home zones, and empty elsewhere.
	Relative string `json:"relative"`
	Zone     Zone   `json:"zone"`
	// Known is false when part of the path cannot be known. Zone is still set
	// if the unknown part cannot leave it.
	Known bool `json:"known"`
	// Glob is set for a pattern and for each existing match listed beside it.
	Glob bool `json:"glob"`
	// Recursive is set when everything below the path is affected too.
	Recursive bool `json:"recursive"`
	Exists    bool `json:"exists"`
	IsDir     bool `json:"isDir"`
	// Created is set when an earlier command of this request makes the path.
	Created bool `json:"created"`
	// State is set for a path that is written or deleted. For a pattern or a whole
	// directory, it is the state of the file with the most at stake.
	State State `json:"state"`
	// Contains lists the zones, of workspace, home and guard, whose top is this
	// path or lies below it (for a glob: below something that it can match).
	Contains []Zone `json:"contains"`
}

// Variable is an assignment in the command text.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Known bool   `json:"known"`
	// Exported is set when programs can see the variable: a prefix, env or
	// export, or an assignment to a name that is already in the environment.
	Exported bool `json:"exported"`
	// Added is, for PATH, the part of Value that the inherited PATH lacks. An empty entry is given as ".".
	Added string `json:"added"`
}

// Stdin is the source of a command's standard input.
type Stdin string

// The sources of standard input.
const (
	StdinInherited Stdin = "inherited" // whatever the caller has
	StdinRequest   Stdin = "request"   // the request's stdin field
	StdinPipe      Stdin = "pipe"
	StdinFile      Stdin = "file"
	StdinHeredoc   Stdin = "heredoc" // also a here-string
	StdinNetwork   Stdin = "network" // /dev/tcp or /dev/udp
	StdinClosed    Stdin = "closed"  // also /dev/null
)

// Origin is a command whose data reaches another.
type Origin struct {
	Program string   `json:"program"`
	Effects []string `json:"effects"`
	Reads   []Path   `json:"reads"`
}

// CodeSource says where a command gets the code that it executes.
type CodeSource string

// The sources of code.
const (
	CodeNone        CodeSource = ""
	CodeInline      CodeSource = "inline"      // an argument: -c, -e, eval, an awk program
	CodeStdin       CodeSource = "stdin"       // a pipe, heredoc, redirect or the request's stdin
	CodeFile        CodeSource = "file"        // a script, or a program named by path
	CodeModule      CodeSource = "module"      // python -m and its like
	CodeInteractive CodeSource = "interactive" // inherited stdin: whatever is typed
)

// Code describes program text that a command executes.
type Code struct {
	Source CodeSource `json:"source"`
	// Language is "shell", "python", "awk" and so on, or empty if not known.
	Language string `json:"language"`
	// File is set when Source is CodeFile.
	File Path `json:"file"`
	// Understood is set when the code was read and all that it does is in the
	// facts, as for known shell text or a plain awk program.
	Understood bool `json:"understood"`
	// Origins lists the commands whose data becomes this code.
	Origins []Origin `json:"origins"`
}

// UnknownKind says what cannot be known.
type UnknownKind string

// The kinds of unknown. The first two occur in Facts, the rest in a Command.
const (
	UnknownSyntax    UnknownKind = "syntax"    // the text does not parse
	UnknownConstruct UnknownKind = "construct" // bash may read or evaluate it differently
	UnknownProgram   UnknownKind = "program"   // the name of the program
	UnknownCode      UnknownKind = "code"      // text that a shell will execute
	UnknownArgument  UnknownKind = "argument"  // a word that could be a flag or a subcommand
	UnknownOperand   UnknownKind = "operand"   // a value whose role is certain
	UnknownFlag      UnknownKind = "flag"      // a flag that the spec does not list, where that matters
	UnknownRedirect  UnknownKind = "redirect"  // the target of a redirect
	UnknownDirectory UnknownKind = "directory" // the working directory
)

// Unknown is something that cannot be known before the command runs.
type Unknown struct {
	Kind   UnknownKind `json:"kind"`
	Text   string      `json:"text"`
	Reason string      `json:"reason"`
	Span   Span        `json:"span"`
}

// Context is where a command would act. An empty value means unknown.
type Context struct {
	GitBranch     string `json:"gitBranch"`
	GitRemote     string `json:"gitRemote"`
	GitRemoteURL  string `json:"gitRemoteUrl"`
	KubeContext   string `json:"kubeContext"`
	KubeNamespace string `json:"kubeNamespace"`
	CloudProfile  string `json:"cloudProfile"`
	// KubeCluster is the cluster's name in the kubeconfig, and KubeServer its address.
	KubeCluster string `json:"kubeCluster"`
	KubeServer  string `json:"kubeServer"`
	// TerraformWorkspace is the one selected for the directory, by terraform or tofu.
	TerraformWorkspace string `json:"terraformWorkspace"`
}

// FileRole says why a file's content matters to an approval.
type FileRole string

// The roles of bound files.
const (
	FileScript     FileRole = "script"     // code that a shell or interpreter runs
	FileInput      FileRole = "input"      // a manifest, plan or SQL file that a spec names
	FileExecutable FileRole = "executable" // a program that the user can write
)

// File is content that decides what a request does. It may not exist.
type File struct {
	Path string   `json:"path"`
	Role FileRole `json:"role"`
	// SHA256 is the hex digest of the content as it was judged. It is empty
	// for files that were not read.
	SHA256 string `json:"sha256"`
}

// PathCount is the number of paths that the commands read, write and delete.
func (f Facts) PathCount() (count int) {
	for i := range f.Commands {
		c := &f.Commands[i]
		count += len(c.Reads) + len(c.Writes) + len(c.Deletes)
	}
	return count
}

// Typed takes the values of a request's explicit variables out of Inherited, since somebody gave them.
func (f *Facts) Typed(explicit map[string]string) {
	maps.DeleteFunc(f.Inherited, func(_, name string) bool {
		_, given := explicit[strings.Trim(name, "${…}")]
		return given
	})
}
