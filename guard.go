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
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/internal/engine"
	"github.com/guardexec/guardexec/internal/scope"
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
	// OwnSession says that Session was made up for this process, to own its jobs. The
	// policy's marks must outlive the process, so they then belong to the agent and workspace.
	OwnSession bool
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
type Guard struct{ engine *engine.Engine }

// New returns a Guard. It reads no configuration and creates no file.
func New(options Options) (*Guard, error) {
	e, err := engine.New(scope.Options(options))
	if err != nil {
		return nil, err
	}
	return &Guard{engine: e}, nil
}

// SecretNames lists the secrets that a request can name in SecretRefs.
func (g *Guard) SecretNames() ([]string, error) {
	settings, err := g.config()
	if err != nil {
		return nil, err
	}
	return secretconf.Resolver(settings, g.engine.Scope.Env).Names()
}

func (g *Guard) config() (*config.Config, error) { return config.Load(g.engine.Scope.Operator.Dirs) }
