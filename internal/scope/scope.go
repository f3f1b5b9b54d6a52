// Package scope works out whose settings a request is under: the operator who
// launched guardexec, any guardexec above it, and the workspace of each.
package scope

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/scope/workspace"
	"github.com/guardexec/guardexec/runner"
)

// Options is guardexec.Options.
type Options struct {
	Workspace           string
	ExtraDirs           []string
	Agent               string
	Session             string
	OwnSession          bool
	Dir                 string
	Env                 []string
	SystemDir           string
	ConfigDir, StateDir string
	ShortLived          bool
}

// Scope is what holds for every request of one process. It does not change once made.
type Scope struct {
	Operator Operator
	// Overruled holds the settings of a nested guardexec, which can only add
	// objections to those of the guardexec that started it.
	Overruled []Operator
	// Dir and Env are the launch directory and environment.
	Dir string
	Env environ.List
	// Guarded is set inside a guarded command.
	Guarded bool
}

// Operator is what the launcher of a guardexec has fixed.
type Operator struct {
	Dirs config.Dirs `json:"dirs"`
	// Workspace is empty if it is to be found from Dir.
	Workspace string   `json:"workspace"`
	Extra     []string `json:"extra,omitempty"`
	Dir       string   `json:"dir"`
	Agent     string   `json:"agent"`
	Session   string   `json:"session"`
	// Marks names the session whose marks apply. Empty means that of the agent and workspace.
	Marks string `json:"marks,omitempty"`
	// Requester is set on a node: the enrolled machine whose key signed the order.
	Requester string `json:"requester,omitempty"`
}

// New returns this process's scope. It reads no configuration and creates no file.
func New(options Options) (*Scope, error) {
	if InSandbox() {
		return nil, errors.New("guardexec cannot be used inside its own sandbox, which hides the policy that applies; " +
			"run the command directly, or add --elevated to the outer one")
	}
	env := environ.List(options.Env)
	if env == nil {
		env = os.Environ()
	}
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, fmt.Errorf("finding the current directory: %w", err)
	}
	if dir, err = workspace.RealDir("current directory", "/", dir); err != nil {
		return nil, err
	}
	dirs, err := config.FindDirs(env, config.Dirs{System: options.SystemDir, User: options.ConfigDir, State: options.StateDir})
	if err != nil {
		return nil, err
	}
	own := Operator{Dirs: dirs, Workspace: options.Workspace, Extra: options.ExtraDirs, Dir: dir, Agent: options.Agent, Session: options.Session}
	if !options.OwnSession {
		own.Marks = options.Session
	}
	return Scope{Operator: own, Dir: dir, Env: env}.Under(runner.Marks())
}

// exactScope has the environment as bytes, since a JSON string would lose what is not UTF-8.
type exactScope struct {
	Operator  Operator
	Overruled []Operator
	Dir       string
	Env       [][]byte
	Guarded   bool
}

// MarshalJSON implements json.Marshaler, for a process that takes over a run.
func (s *Scope) MarshalJSON() ([]byte, error) {
	exact := exactScope{Operator: s.Operator, Overruled: s.Overruled, Dir: s.Dir, Guarded: s.Guarded}
	for _, entry := range s.Env {
		exact.Env = append(exact.Env, []byte(entry))
	}
	return json.Marshal(exact)
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Scope) UnmarshalJSON(data []byte) error {
	var exact exactScope
	err := json.Unmarshal(data, &exact)
	*s = Scope{Operator: exact.Operator, Overruled: exact.Overruled, Dir: exact.Dir, Guarded: exact.Guarded}
	for _, entry := range exact.Env {
		s.Env = append(s.Env, string(entry))
	}
	return err
}

// Identity is who and where this process is. A part that cannot be found is empty.
type Identity struct{ User, Host, Binary string }

// Machine returns this process's identity.
var Machine = sync.OnceValue(func() Identity {
	who := Identity{User: environ.Account()}
	who.Host, _ = os.Hostname()
	who.Binary, _ = os.Executable()
	return who
})
