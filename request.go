package guardexec

import "github.com/guardexec/guardexec/internal/api"

// Request is a command and how to run it. It needs one of Command and Argv.
type Request struct {
	// Command is text for bash.
	Command string `json:"command,omitempty"`
	// Argv is a program and its arguments, run without a shell.
	Argv []string `json:"argv,omitempty"`
	// Cwd is the working directory, absolute or relative to the workspace.
	Cwd string `json:"cwd,omitempty"`
	// Workspace narrows the operator's workspace for this request.
	Workspace string `json:"workspace,omitempty"`
	// Env adds variables. An entry equal to the inherited value counts as inherited.
	Env   map[string]string `json:"env,omitempty"`
	Stdin string            `json:"stdin,omitempty"`
	// SecretRefs names the secrets to put in the command's environment.
	SecretRefs []string `json:"secretRefs,omitempty"`
	// TimeoutMs bounds the run, and IdleTimeoutMs the time without output.
	// Zero leaves the default.
	TimeoutMs     int64 `json:"timeoutMs,omitempty"`
	IdleTimeoutMs int64 `json:"idleTimeoutMs,omitempty"`
	// WaitMs is how long to wait for an approval; nil means 90 seconds.
	WaitMs *int64 `json:"waitMs,omitempty"`
	Pty    bool   `json:"pty,omitempty"`
	// Background makes the command a job at once, and AutoBackgroundMs after
	// that long; zero means never.
	Background       bool   `json:"background,omitempty"`
	AutoBackgroundMs *int64 `json:"autoBackgroundMs,omitempty"`
	// Watch lists texts whose appearance in a job's output is reported.
	Watch []string `json:"watch,omitempty"`
	// Target is "auto" (the default), "host", "sandbox" or "node".
	Target string `json:"target,omitempty"`
	Node   string `json:"node,omitempty"`
	// Elevated asks to leave a configured sandbox. It always needs approval.
	Elevated bool `json:"elevated,omitempty"`
	// Agent and Session count only where the operator has set none.
	Agent   string `json:"agent,omitempty"`
	Session string `json:"session,omitempty"`
	// Description is shown to people as the requester's own words.
	Description string `json:"description,omitempty"`
	// Metadata holds the caller's own labels, such as a ticket, for the policy and the audit log.
	Metadata map[string]string `json:"metadata,omitempty"`
}

// DecodeRequest reads the JSON form of a request.
//
// It refuses what encoding/json would quietly repair: unknown and repeated
// fields, null in place of a string, invalid UTF-8 and half a surrogate pair.
// Otherwise the caller and guardexec could read two different commands in the same bytes.
func DecodeRequest(data []byte) (Request, error) {
	request, err := api.DecodeRequest(data)
	return Request(request), err
}
