// Package host is the target that runs a command on this machine. The sandbox
// and the launcher build on it, since they start a process here too.
package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// Target is this machine, unconfined.
type Target struct {
	Site  target.Site
	Where target.Place
	// ExtraFD is the descriptor as which a command gets the first of its ExtraFiles, or zero if it gets none.
	ExtraFD int
}

// Open implements an entry of [target.Table].
func Open(site target.Site) (target.Target, error) {
	here, err := New(site)
	here.ExtraFD = 3
	return here, err
}

// New finds the request's workspace, directory and environment here.
func New(site target.Site) (t Target, err error) {
	place := target.Place{Target: site.Name}
	if place.Views, place.Workspace, err = site.Scope.Narrow(site.Views, site.Request.Workspace); err != nil {
		return t, err
	}
	if place.Dir, err = site.Scope.WorkingDir(place.Workspace, site.Request.Cwd); err != nil {
		return t, err
	}
	env := site.Scope.Environment(site.Views[0].Config, site.Request.Env, place.Dir)
	place.Env, place.Withheld = env.List, env.Withheld
	if site.Enforced {
		place.Warnings = env.Warnings
	}
	return Target{Site: site, Where: place}, nil
}

// Config returns the operator's configuration.
func (t Target) Config() *config.Config { return t.Where.Views[0].Config }

// Place implements [target.Target].
func (t Target) Place() target.Place { return t.Where }

// Look changes nothing: the parser sees this machine already.
func (Target) Look(*parse.Options) {}

// Describe promises nothing.
func (Target) Describe(scope.View, *policy.Request) {}

// Available implements [target.Target].
func (Target) Available(context.Context) error { return nil }

// Reachable implements [target.Target].
func (Target) Reachable(context.Context) error { return nil }

// Gate implements [target.Target]. A set-user-ID program that the command names cannot work under it.
func (t Target) Gate(facts parse.Facts) (gated bool, warnings []string, err error) {
	if !t.anyViewHasGate("auto", "required") {
		return false, nil, nil
	}
	obstacle := gate.Available()
	if at := slices.IndexFunc(facts.Commands, gainsPrivilege); obstacle == nil && at >= 0 && !gate.KeepsPrivilege() {
		obstacle = fmt.Errorf("%s could not gain privilege under it", facts.Commands[at].Program)
	}
	if obstacle == nil || errors.Is(obstacle, gate.ErrNested) {
		return obstacle == nil, nil, nil
	}
	if errors.Is(obstacle, gate.ErrPlatform) { // no setting could help
		return false, nil, t.RequireGate(obstacle)
	}
	warning := "the exec gate is unavailable, so the programs that this command starts are not judged: " + obstacle.Error()
	return false, []string{warning}, t.RequireGate(obstacle)
}

// RequireGate makes an error of an obstacle to the gate, if the configuration says so.
func (t Target) RequireGate(obstacle error) error {
	if t.anyViewHasGate("required") {
		return fmt.Errorf(`the configuration says gate = "required", and the exec gate is unavailable: %w`, obstacle)
	}
	return nil
}

func (t Target) anyViewHasGate(settings ...string) bool {
	return slices.ContainsFunc(t.Where.Views, func(v scope.View) bool { return slices.Contains(settings, v.Config.Gate) })
}

func gainsPrivilege(command parse.Command) bool {
	if command.Remote != "" || !slices.Contains(command.Effects, "privilege") {
		return false
	}
	info, err := os.Stat(command.Executable.Path)
	return err == nil && info.Mode()&fs.ModeSetuid != 0 && command.Executable.Zone == parse.ZoneSystem
}
