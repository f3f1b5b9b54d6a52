package policy

import (
	"fmt"
	"slices"

	"github.com/guardexec/guardexec/parse"
)

// Input is everything that a decision depends on besides the policy. It
// survives a round trip through JSON, so a decision can be made again later.
type Input struct {
	Request Request     `json:"request"`
	Facts   parse.Facts `json:"facts"`
	// Waived lists the built-in rules that a person has suspended.
	Waived []string `json:"waived"`
}

// Request is the request and its circumstances, as input.request shows them.
type Request struct {
	// Command is the text, or the argv quoted as a shell would need it.
	Command string     `json:"command"`
	Cwd     parse.Path `json:"cwd"`
	// Workspace is empty where there is none, as in the home directory.
	Workspace string `json:"workspace"`
	Home      string `json:"home"`
	// Env holds the request's explicit entries, never the inherited ones.
	Env        map[string]string `json:"env"`
	HasStdin   bool              `json:"hasStdin"`
	SecretRefs []string          `json:"secretRefs"`
	// SecretPrograms maps a secret's name to the programs that the
	// configuration binds it to.
	SecretPrograms map[string][]string `json:"secretPrograms"`
	Pty            bool                `json:"pty"`
	Background     bool                `json:"background"`
	// Target is "host", "sandbox" or "node".
	Target   string   `json:"target"`
	Node     string   `json:"node"`
	Elevated bool     `json:"elevated"`
	Enforced Enforced `json:"enforced"`
	// Intercepted is set when the exec gate caught this command inside a
	// request that is already running; Parents is its chain, outermost first.
	Intercepted bool     `json:"intercepted"`
	Parents     []string `json:"parents"`
	Agent       string   `json:"agent"`
	Session     string   `json:"session"`
	User        string   `json:"user"`
	Host        string   `json:"host"`
	// Time is RFC 3339, in UTC.
	Time string `json:"time"`
	// Profile is "default", "strict" or "permissive".
	Profile string `json:"profile"`
	// Ask is "on-miss", "always" or "off".
	Ask string `json:"ask"`
}

// Enforced says what will hold while the command runs.
type Enforced struct {
	// Gate is set when every exec is judged on its real arguments.
	Gate bool `json:"gate"`
	// Sandbox is set when writes are confined to the workspace and temp.
	Sandbox bool `json:"sandbox"`
	// Offline is set when the command cannot reach the network.
	Offline bool `json:"offline"`
}

const (
	askAlways = "always"
	askOff    = "off"
)

// validate refuses a mistyped mode, which the rules would take for the default.
func (r Request) validate() error {
	if !slices.Contains([]string{"", "default", "strict", "permissive"}, r.Profile) {
		return fmt.Errorf("unknown profile %q", r.Profile)
	}
	if !slices.Contains([]string{"", "on-miss", askAlways, askOff}, r.Ask) {
		return fmt.Errorf("unknown ask mode %q", r.Ask)
	}
	return nil
}
