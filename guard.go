// Package guardexec judges shell commands by policy, gets a person's approval
// where one is needed, runs them and keeps a record.
//
// Make one [Guard] and choose a method by who runs the command:
//
//   - [Guard.Run] if guardexec does. Only then are secrets, masking, the exec
//     gate and the sandbox available.
//   - [Guard.Authorize] if you do, as an agent's hook does.
//   - [Guard.Check] if nobody does yet.
//
// A refusal is a result, not an error. An error means that guardexec could not
// do its job, and that nothing ran.
//
// To start its helper processes, the package executes the running program
// again and takes over during package initialisation. A program that imports
// it needs no guardexec binary and no extra code.
package guardexec

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/scope/workspace"
	"github.com/guardexec/guardexec/internal/target/bwrap"
	"github.com/guardexec/guardexec/runner"
)

// Options are the operator's choices. No request can loosen them.
type Options struct {
	// Workspace is where commands may work. The default is the git root above
	// Dir, else Dir.
	Workspace string
	// ExtraDirs are absolute paths that count as part of the workspace, like workspace.extra.
	ExtraDirs []string
	// Agent and Session name the caller, overriding the request's own words.
	Agent   string
	Session string
	// Dir is the launch directory. The default is the process's.
	Dir string
	// Env is the launch environment, which locates the configuration and is
	// inherited by commands. The default, for nil, is the process's.
	Env []string
	// SystemDir holds the system layer. The default is /etc/guardexec.
	SystemDir string
	// ConfigDir holds the user layer and StateDir the state, in place of the
	// directories that Env locates. Commands inherit neither.
	ConfigDir, StateDir string
	// ShortLived says that the process handles one request and exits. When many
	// such come in a row, the service is started to keep the policy compiled.
	ShortLived bool
}

// Guard is the one path from a request to a running command. It is safe for
// concurrent use, and it notices changes to configuration and policy.
type Guard struct {
	operator operator
	// overruled holds the settings of a nested guardexec, which can only add
	// objections to those of the guardexec that started it.
	overruled []operator
	dir       string
	env       environ.List
	keepWarm  bool
	policies  policyCache
	specs     specCache
}

// operator is what the launcher of a guardexec has fixed.
type operator struct {
	Dirs config.Dirs `json:"dirs"`
	// Workspace is empty if it is to be found from Dir.
	Workspace string   `json:"workspace"`
	Extra     []string `json:"extra,omitempty"`
	Dir       string   `json:"dir"`
	Agent     string   `json:"agent"`
	Session   string   `json:"session"`
}

// New returns a Guard. It reads no configuration and creates no file.
func New(options Options) (*Guard, error) {
	if bwrap.Inside() {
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
	own := operator{Dirs: dirs, Workspace: options.Workspace, Extra: options.ExtraDirs, Dir: dir, Agent: options.Agent, Session: options.Session}
	g := &Guard{operator: own, dir: dir, env: env}
	if options.ShortLived {
		go prime()
	}
	marks := runner.Marks()
	// A service started from inside a guarded command would inherit its confinement.
	g.keepWarm = options.ShortLived && len(marks) == 0
	if err := g.obey(marks); err != nil {
		return nil, err
	}
	return g, nil
}
