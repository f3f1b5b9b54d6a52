package bwrap

import (
	"context"
	"slices"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/internal/target/host"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/runner"
)

// sandboxed is this machine, seen from inside bubblewrap.
type sandboxed struct {
	host.Target
	spec          Config
	connectionsOf ConnectionsOf
}

// Opener returns an entry of [target.Table].
func Opener(connectionsOf ConnectionsOf) func(target.Site) (target.Target, error) {
	return func(site target.Site) (target.Target, error) { return open(site, connectionsOf) }
}

func open(site target.Site, connectionsOf ConnectionsOf) (target.Target, error) {
	here, err := host.New(site)
	if err != nil {
		return nil, err
	}
	here.ExtraFD = extraFD
	settings, place := site.Settings.Sandbox, &here.Where
	spec := Config{
		Home: here.Config().Dirs.Home, Workspace: place.Workspace.Dirs, Env: site.Scope.Env, Network: settings.Network,
		Writable: config.Strings(settings.Writable), Readable: config.Strings(settings.Readable), Hidden: config.Strings(settings.Hidden),
		ProgramPath: site.Scope.Env.Get("PATH"), AllowHosts: settings.AllowHosts,
		Session: newSession(here.Config().Dirs, site.Request.Agent, site.Request.Session, site.Views[0].Workspace.Root),
	}
	place.OutputDir, place.Temp = spec.Session.output(), spec.Session.temp()
	if site.Scope.Guarded {
		spec.ProgramPath = environ.DefaultPath // a guarded command chose this environment
	}
	for _, view := range place.Views {
		spec.Guard = slices.Concat(spec.Guard, view.Config.PrivateFiles(), secretconf.Files(view.Config))
		spec.Frozen = append(spec.Frozen, view.Config.Linked(view.Project)...)
	}
	env, dropped := spec.Redirect(place.Env).Without(func(name string) bool {
		_, explicit := site.Request.Env[name]
		return IsCredential(name) && !explicit && !environ.Matches(name, settings.PassEnv)
	})
	place.Env, place.Withheld = env.WithAll(site.Request.Env), api.SortedSet(append(place.Withheld, dropped...))
	place.Warnings = append(place.Warnings, scope.WithheldWarning(dropped,
		"they look like credentials. To give one to a command, use secretRefs or list it in [sandbox] pass_env")...)
	return sandboxed{here, spec, connectionsOf}, nil
}

// Describe gives an operator no credit for a sandbox of someone else's making.
func (s sandboxed) Describe(view scope.View, request *policy.Request) {
	request.Enforced.Sandbox = view.Config.Dirs == s.Site.Settings.Dirs
	request.Enforced.Offline = request.Enforced.Sandbox && !s.spec.Network
}

func (s sandboxed) Available(ctx context.Context) error { return s.spec.Available(ctx) }

// Gate holds for any command, since none gains privilege in here.
func (s sandboxed) Gate(parse.Facts) (bool, []string, error) { return s.Target.Gate(parse.Facts{}) }

func (s sandboxed) Prepare(ctx context.Context, order target.Order) (target.Run, error) {
	if order.Input.Request.Enforced.Sandbox {
		s.spec.Network = !order.Input.Request.Enforced.Offline
	}
	connections := s.connectionsOf(s.Site, order)
	return concluded{connections: connections, Run: s.Wrapped(order, func(command *runner.Command) (_ host.Wrapping, err error) {
		stay := &watchedRun{network: s.spec.Network}
		command.Stdout, command.Stderr = stay.output.Watch(command.Stdout, command.Stderr)
		stay.Run, err = s.spec.Wrap(ctx, command, order.Input.Facts, connections)
		return stay, err
	})}, nil
}

// concluded is a run whose result names the connections that were refused.
type concluded struct {
	target.Run
	connections Connections
}

func (c concluded) Do(ctx context.Context) api.Result {
	result := c.Run.Do(ctx)
	c.connections.Conclude(&result)
	return result
}

// watchedRun also says which limit of the sandbox made a command fail.
type watchedRun struct {
	*Run
	output  Watcher
	network bool
}

func (w *watchedRun) Finish(exit *runner.Exit) []string {
	warnings := w.Run.Finish(exit)
	if exit.Code != 0 && exit.Failure != settingDropped {
		warnings = append(warnings, w.output.Hints(w.network)...)
	}
	return warnings
}
