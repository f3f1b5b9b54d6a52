package policy

import (
	"github.com/guardexec/guardexec/parse"
)

// Input is everything that a decision depends on besides the policy. It
// survives a round trip through JSON, so a decision can be made again later.
type Input struct {
	Request Request     `json:"request"`
	Facts   parse.Facts `json:"facts"`
	// Waived lists the built-in rules that a person has suspended.
	Waived []string `json:"waived"`
	// Memory is nil unless the policy has a rule that marks.
	Memory *Memory `json:"session,omitempty"`
}

// Memory is what a session has been marked with.
type Memory struct {
	// ID names the session, as `guardexec session` takes it.
	ID string `json:"id"`
	// Layers holds each layer's own marks.
	Layers map[string]Marks `json:"layers"`
}

// Marks maps the name of a mark to when it was set, oldest first, in the form of Request.Time.
type Marks map[string][]string

// Session is what one layer remembers, as input.session shows it.
type Session struct {
	// Marks maps each mark that this layer has set to when that was, in RFC 3339 and oldest
	// first. One that was never set is absent. It includes those of the request's earlier commands.
	Marks Marks `json:"marks"`
}

// Request is the request and its circumstances, as input.request shows them.
type Request struct {
	// Command is the text, or the argv quoted as a shell would need it.
	Command string `json:"command"`
	// Tool names the agent's tool, such as its file editor, and is empty for a shell command.
	Tool string `json:"tool"`
	// MCP is set when that tool is an MCP server's.
	MCP MCP `json:"mcp"`
	// Arguments holds what the model gave that tool. It can hold a file's content, so it is never recorded.
	Arguments map[string]any `json:"arguments"`
	// Cwd is the directory that the request starts in.
	Cwd parse.Path `json:"cwd"`
	// Workspace is empty where there is none, as in the home directory.
	Workspace string `json:"workspace"`
	// Home is the user's home directory.
	Home string `json:"home"`
	// Env holds the request's explicit entries, never the inherited ones.
	Env map[string]string `json:"env"`
	// HasStdin is set when the request gives standard input.
	HasStdin bool `json:"hasStdin"`
	// SecretRefs holds the names of the secrets asked for, never their values.
	SecretRefs []string `json:"secretRefs"`
	// SecretPrograms maps a secret's name to the programs that the
	// configuration binds it to.
	SecretPrograms map[string][]string `json:"secretPrograms"`
	// SecretHosts maps a secret's name to the hosts that the configuration
	// binds it to, each as host, *.domain or host:port.
	SecretHosts map[string][]string `json:"secretHosts"`
	// Pty is set when the command gets a terminal.
	Pty bool `json:"pty"`
	// Background is set when it runs as a job.
	Background bool `json:"background"`
	// Target is "host", "sandbox" or "node".
	Target string `json:"target"`
	// Node names the machine, for the target "node".
	Node string `json:"node"`
	// Elevated is set when the request asks to leave the sandbox.
	Elevated bool     `json:"elevated"`
	Enforced Enforced `json:"enforced"`
	// Hosts lists what the sandbox's proxy opens without asking: allow_hosts, and the hosts
	// that the commands name. For a connection, it holds only the entries that match it.
	Hosts []string `json:"hosts"`
	// Intercepted is set when the exec gate caught this command inside a
	// request that is already running.
	Intercepted bool `json:"intercepted"`
	// Parents is the chain of an intercepted command's parents, outermost first.
	Parents []string `json:"parents"`
	// Agent is the operator's name for the caller, else the caller's own.
	Agent string `json:"agent"`
	// Session is the operator's id for the caller's session, else the caller's own.
	Session string `json:"session"`
	// User is the account that guardexec runs as.
	User string `json:"user"`
	// Person is who is behind the request, going by the key of its machine. It is empty
	// unless an entry of [[requesters]] has that key and names a person.
	Person string `json:"person"`
	// Groups lists the groups that [[approvers]] gives that person.
	Groups []string `json:"groups"`
	// Metadata holds the caller's own labels. Nobody has verified them.
	Metadata map[string]string `json:"metadata"`
	// Host is this machine's name.
	Host string `json:"host"`
	// Time is RFC 3339, in UTC.
	Time string `json:"time"`
	// Profile is "default", "strict" or "permissive".
	Profile string `json:"profile"`
	// Ask is "on-miss", "always" or "off".
	Ask string `json:"ask"`
	// Undo says where undo falls short.
	Undo Undo `json:"undo"`
}

// Enforced says what will hold while the command runs.
type Enforced struct {
	// Run is set when guardexec itself will start the command, with the environment that was judged.
	Run bool `json:"run"`
	// Gate is set when every exec is judged on its real arguments.
	Gate bool `json:"gate"`
	// Sandbox is set when writes are confined to the workspace and temp.
	Sandbox bool `json:"sandbox"`
	// Offline is set when the command has no network but the sandbox's proxy.
	Offline bool `json:"offline"`
	// Masked is set when output is captured, and tokens of well-known shapes are masked in it.
	Masked bool `json:"masked"`
}
