package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/internal/target/host"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/runner"
)

// launched is the other side of a launcher.
type launched struct {
	host.Target
	spec Config
	// local is the workspace on this side. remote is its path on the other, if that differs.
	local, remote string
}

// Open implements an entry of [target.Table].
func Open(site target.Site) (target.Target, error) {
	here, err := host.New(site)
	if err != nil {
		return nil, err
	}
	settings := site.Settings.Sandbox
	l := launched{Target: here, local: site.Views[0].Workspace.Root, remote: settings.RemoteWorkspace}
	place := &l.Where
	own, _ := site.Scope.Env.Without(func(name string) bool { return slices.Contains(place.Withheld, name) })
	l.spec = Config{Prefix: settings.Launcher, TerminalPrefix: settings.PtyLauncher, Env: own, Dir: site.Scope.Dir, Writable: place.Workspace.Dirs}
	if l.remote != "" && (l.local == "" || place.Workspace.Contains(place.Dir) && l.across(place.Dir) == "") {
		return nil, fmt.Errorf("%s has no place on the other side of the launcher: [sandbox] remote_workspace stands only for the main workspace", place.Dir)
	}
	// This machine's variables mean nothing there.
	place.Env, _ = place.Env.Without(func(name string) bool {
		_, explicit := site.Request.Env[name]
		return !explicit && !environ.Matches(name, settings.PassEnv)
	})
	place.Env = place.Env.With("GUARDEXEC", "1")
	place.Warnings = append(place.Warnings, scope.UnsentWarning(site.Forwarded, place.Env)...)
	return l, nil
}

// across returns a directory's path on the other side, or nothing if it has none.
func (l launched) across(dir string) string {
	if l.remote == "" {
		return dir
	}
	if below, err := filepath.Rel(l.local, dir); err == nil && filepath.IsLocal(below) {
		return path.Join(l.remote, below)
	}
	return ""
}

func (l launched) Look(options *parse.Options) {
	var workspace, guard []string
	for _, dir := range options.Workspace {
		if there := l.across(dir); there != "" {
			workspace, guard = append(workspace, there), append(guard, config.ProjectDir(there))
		}
	}
	if l.remote == "" {
		guard = append(guard, options.Guard...) // the same paths may well be the same files
	}
	// A directory with no place there is outside the workspace, and so is the root.
	options.Dir, options.Workspace, options.Guard = cmp.Or(l.across(options.Dir), "/"), workspace, guard
	options.Remote, options.Home = filepath.Base(l.spec.Prefix[0]), environ.List(options.Env).Get("HOME")
}

func (l launched) Available(context.Context) error { return l.spec.Available(l.Site.Request.Pty) }

func (l launched) Gate(parse.Facts) (bool, []string, error) {
	return false, nil, l.RequireGate(errors.New("it does not reach across a launcher"))
}

func (l launched) Prepare(_ context.Context, order target.Order) (target.Run, error) {
	return l.Wrapped(order, func(command *runner.Command) (host.Wrapping, error) {
		command.Dir = l.across(command.Dir)
		return l.spec.Wrap(command, len(l.Site.Request.Argv) == 0)
	}), nil
}

// OwnExecs implements [host.Wrapping].
func (*Run) OwnExecs() int { return 1 }
