package broker

import (
	"encoding/json"
	"fmt"
	"strings"
)

// MaxScopeBytes bounds the JSON text of a scope.
const MaxScopeBytes = 32 << 10

// Scope is what a grant covers: these commands, in these circumstances.
type Scope struct {
	Version int `json:"v"`
	// Requester is the key of the one account and machine where it holds.
	Requester string `json:"requester"`
	Agent     string `json:"agent"`
	// AnyAgent is set in what a person grants directly without naming an agent.
	AnyAgent bool `json:"anyAgent,omitempty"`
	// Session, if set, is the only one in which it holds.
	Session   string   `json:"session,omitempty"`
	Workspace string   `json:"workspace"`
	Target    string   `json:"target,omitempty"`
	Node      string   `json:"node,omitempty"`
	Elevated  bool     `json:"elevated,omitempty"`
	Secrets   []string `json:"secrets,omitempty"`
	// Env holds the request's variables as NAME=value, or as words with a
	// digest where the value is not to be shown.
	Env      []string        `json:"env,omitempty"`
	Commands []ScopedCommand `json:"commands,omitempty"`
	// Kinds is set, in place of Commands, in what allow-similar grants.
	Kinds []Kind `json:"kinds,omitempty"`
	// Waives is set, in place of Commands, in a waiver of one built-in rule.
	Waives string `json:"waives,omitempty"`
}

// ScopedCommand is one command that needed approval. A later command is
// covered if it is the same in every field, and asks under no other rule.
// Its tokens are masked, and pinned by a digest among the Conditions.
type ScopedCommand struct {
	Rules   []string `json:"rules"`
	Program string   `json:"program"`
	Args    []string `json:"args"`
	// Subcommand, Flags and Operands are Args as guardexec reads them.
	Subcommand []string            `json:"subcommand,omitempty"`
	Flags      map[string][]string `json:"flags,omitempty"`
	Operands   []string            `json:"operands,omitempty"`
	Dir        string              `json:"dir"`
	// Conditions lists whatever else must be the same, in words that can be
	// shown, as in "git branch: main" or "reads /etc/hosts".
	Conditions []string `json:"conditions,omitempty"`
}

// ParseScope reads the text of [Request.Scope] or [Vote.Scope]. It refuses a
// field that it does not know, since that might be a restriction.
func ParseScope(text string) (*Scope, error) {
	if len(text) > MaxScopeBytes {
		return nil, fmt.Errorf("the scope is %d bytes, past the limit of 32 KiB", len(text))
	}
	var scope Scope
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&scope)
	if versionErr := checkVersion(scope.Version); versionErr != nil && (err == nil || scope.Version != 0) {
		err = versionErr
	}
	if err != nil {
		return nil, fmt.Errorf("the scope cannot be read: %w", err)
	}
	return &scope, nil
}
