package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/scope/workspace"
	"github.com/guardexec/guardexec/runner"
)

// app is what every command shares.
type app struct {
	stdin, stdout, stderr *os.File
	env                   environ.List
	// report shows the error that ends the program, in the form its caller reads.
	report func(error)
	// operator holds the flags that no request can override.
	operator guardexec.Options
	opened   *guardexec.Guard
	// interrupted is set when SIGINT has killed the command of a plain run.
	interrupted bool
}

// addOperatorFlags gives a command the flags that no request can override.
func (a *app) addOperatorFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&a.operator.Workspace, "workspace", "", "`directory` that commands may work in (default: the git root, else here)")
	flags.StringVar(&a.operator.Agent, "agent", "", "`name` of the calling agent")
	flags.StringVar(&a.operator.Session, "session", "", "`id` of the caller's session")
}

// guard returns the process's one Guard.
func (a *app) guard() (_ *guardexec.Guard, err error) {
	if a.opened == nil {
		a.operator.Env = a.env
		a.opened, err = guardexec.New(a.operator)
	}
	return a.opened, err
}

// dirs locates guardexec's files, without reading any.
func (a *app) dirs() (config.Dirs, error) {
	return config.FindDirs(a.env, config.Dirs{User: a.operator.ConfigDir, State: a.operator.StateDir})
}

// config loads the configuration, for commands that judge nothing.
func (a *app) config() (*config.Config, error) {
	dirs, err := a.dirs()
	if err != nil {
		return nil, err
	}
	return config.Load(dirs)
}

// workspace returns the operator's workspace.
func (a *app) workspace(settings *config.Config) (workspace.Workspace, error) {
	dir, err := os.Getwd()
	if err != nil {
		return workspace.Workspace{}, err
	}
	return workspace.Find(a.operator.Workspace, dir, settings.Dirs.Home, config.Strings(settings.Workspace.Extra))
}

// refuseIfGuarded stops a command that is for people when guardexec is among
// its ancestors. The variable can be unset, so it only ever adds a refusal.
func (a *app) refuseIfGuarded() error {
	if a.env.Get("GUARDEXEC") == "" && len(runner.Marks()) == 0 && !scope.InSandbox() {
		return nil
	}
	a.sayError(errors.New("a command that runs under guardexec cannot do this; a person must, in their own terminal"))
	return exitStatus(guardexec.ExitDenied)
}
