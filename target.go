package guardexec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/rules/warm"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/internal/target/bwrap"
	"github.com/guardexec/guardexec/internal/target/launcher"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// venue is where a plan's command runs, and what holds there.
type venue struct {
	target string
	// settings chose the target.
	settings *config.Config
	// At most one of sandbox and launcher is set.
	sandbox  *bwrap.Spec
	launcher *launcher.Spec
	// local and remote are the workspace on this side of a launcher and on the other.
	local, remote string
	// gated is set when the exec gate is to be had.
	gated bool
}

// chooseTarget sets where the plan's command runs.
func (p *plan) chooseTarget() (err error) {
	settings, err := p.targetSettings()
	if err != nil {
		return err
	}
	p.site = venue{settings: settings}
	if p.site.target, err = target.Select(settings, target.Wish{Target: p.request.Target, Node: p.request.Node, Elevated: p.request.Elevated}); err != nil {
		return err
	}
	if !p.enforced && p.request.Node == "" && (p.request.Target == "" || p.request.Target == target.Auto) {
		p.site.target = target.Host // the caller runs it
	}
	return nil
}

// targetSettings returns the operator's, unless a nested guardexec adds
// bubblewrap on this machine. Any other place of its choosing would be judged
// more laxly, and be handed its parent's secrets.
func (p *plan) targetSettings() (*config.Config, error) {
	settings := p.config
	for _, v := range p.views[1:] {
		switch wish := v.config; {
		case !p.enforced, wish.Dirs == p.config.Dirs:
		case wish.Sandbox.Backend == config.BackendLauncher, wish.Target == target.Node:
			return nil, fmt.Errorf("%s names a launcher or a node, but under another guardexec it can only add bwrap; "+
				"run this outside the guarded command", wish.Dirs.UserFile())
		case wish.Sandbox.Backend == config.BackendBwrap && settings.Sandbox.Backend == config.BackendNone && settings.Target != target.Node:
			settings = wish
		}
	}
	if settings != p.config && (p.request.Node != "" || p.request.Target == target.Node) {
		return p.config, nil
	}
	return settings, nil
}

// chooseSite adapts the plan's environment to a target that is reached from this machine.
func (g *Guard) chooseSite(p *plan) error {
	switch {
	case !p.enforced, p.site.target == target.Host:
	case p.site.settings.Sandbox.Backend == config.BackendBwrap:
		g.chooseSandbox(p)
	default:
		return g.chooseLauncher(p)
	}
	return nil
}

func (g *Guard) chooseSandbox(p *plan) {
	settings := p.site.settings.Sandbox
	spec := &bwrap.Spec{
		Home: p.config.Dirs.Home, Workspace: p.workspace.Dirs, Env: g.env, Network: settings.Network,
		Writable: config.Strings(settings.Writable), Readable: config.Strings(settings.Readable), Hidden: config.Strings(settings.Hidden),
	}
	if spec.ProgramPath = g.env.Get("PATH"); len(g.overruled) > 0 {
		spec.ProgramPath = fallbackPath // a guarded command chose this environment
	}
	for _, v := range p.views {
		spec.Guard = slices.Concat(spec.Guard, v.config.PrivateFiles(), secretconf.Files(v.config))
		spec.Frozen = append(spec.Frozen, v.config.Linked(v.project)...)
	}
	env, dropped := spec.Redirect(p.env).Without(func(name string) bool {
		_, explicit := p.request.Env[name]
		return bwrap.IsCredential(name) && !explicit && !matchesAny(name, settings.PassEnv)
	})
	for name, value := range p.request.Env {
		env = env.With(name, value)
	}
	p.warnOfWithheld(dropped, ", since they look like credentials. To give one to a command, use secretRefs or list it in [sandbox] pass_env")
	p.site.sandbox, p.env, p.withheld = spec, env, withoutRepeats(append(p.withheld, dropped...))
}

func (g *Guard) chooseLauncher(p *plan) error {
	settings := p.site.settings.Sandbox
	own, _ := g.env.Without(func(name string) bool { return slices.Contains(p.withheld, name) })
	p.site.launcher = &launcher.Spec{Prefix: settings.Launcher, TerminalPrefix: settings.PtyLauncher, Env: own, Dir: g.dir, Writable: p.workspace.Dirs}
	p.site.local = p.views[0].workspace.Root
	p.site.remote = path.Clean(cmp.Or(settings.RemoteWorkspace, p.site.local))
	if settings.RemoteWorkspace != "" && (p.site.local == "" || p.workspace.Contains(p.dir) && p.site.across(p.dir) == "") {
		return fmt.Errorf("%s has no place on the other side of the launcher: [sandbox] remote_workspace stands only for the main workspace", p.dir)
	}
	// This machine's variables mean nothing there.
	p.env, _ = p.env.Without(func(name string) bool {
		_, explicit := p.request.Env[name]
		return !explicit && !matchesAny(name, settings.PassEnv)
	})
	p.env = p.env.With("GUARDEXEC", "1")
	p.warnOfUnsent()
	return nil
}

// across returns a directory's path on the other side of a launcher, or
// nothing if it has none.
func (s venue) across(dir string) string {
	if s.settings.Sandbox.RemoteWorkspace == "" {
		return dir
	}
	if below, err := filepath.Rel(s.local, dir); err == nil && filepath.IsLocal(below) {
		return path.Join(s.remote, below)
	}
	return ""
}

// adjust makes the parser look at the machine that will run the command.
func (s venue) adjust(options *parse.Options) {
	if s.launcher == nil {
		return
	}
	var workspace, guard []string
	for _, dir := range options.Workspace {
		if there := s.across(dir); there != "" {
			workspace, guard = append(workspace, there), append(guard, config.ProjectDir(there))
		}
	}
	if s.settings.Sandbox.RemoteWorkspace == "" {
		guard = append(guard, options.Guard...) // the same paths may well be the same files
	}
	// A directory with no place there is outside the workspace, and so is the root.
	options.Dir, options.Workspace, options.Guard = cmp.Or(s.across(options.Dir), "/"), workspace, guard
	options.Remote, options.Home = filepath.Base(s.launcher.Prefix[0]), environ.List(options.Env).Get("HOME")
}

// checkSite makes sure that what the policy will count on is there.
func (p *plan) checkSite(ctx context.Context) error {
	switch {
	case !p.enforced, p.onNode():
		return nil
	case p.site.launcher != nil:
		return errors.Join(p.site.launcher.Available(p.request.Pty), p.requireGate(errors.New("it does not reach across a launcher")))
	case p.site.sandbox != nil:
		if err := p.site.sandbox.Available(ctx); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(p.views, func(v view) bool { return v.config.Gate != "off" }) {
		return nil
	}
	err := gate.Available()
	if p.site.gated = err == nil; p.site.gated || errors.Is(err, gate.ErrNested) {
		return nil
	}
	if errors.Is(err, gate.ErrPlatform) { // no setting could help
		return p.requireGate(err)
	}
	return p.doWithoutGate(err)
}

func (p *plan) requireGate(obstacle error) error {
	if slices.ContainsFunc(p.views, func(v view) bool { return v.config.Gate == "required" }) {
		return fmt.Errorf(`the configuration says gate = "required", and the exec gate is unavailable: %w`, obstacle)
	}
	return nil
}

func (p *plan) doWithoutGate(obstacle error) error {
	p.site.gated = false
	p.warnings = append(p.warnings, "the exec gate is unavailable, so the programs that this command starts are not judged: "+obstacle.Error())
	return p.requireGate(obstacle)
}

// evaluateOnSite tells the policy what will be enforced, and has it decide.
func (p *plan) evaluateOnSite(ctx context.Context, rules *warm.Rules, v view, input *policy.Input) (Decision, error) {
	if at := slices.IndexFunc(input.Facts.Commands, gainsPrivilege); at >= 0 && p.site.gated && p.site.sandbox == nil && !gate.KeepsPrivilege() {
		if err := p.doWithoutGate(fmt.Errorf("%s could not gain privilege under it", input.Facts.Commands[at].Program)); err != nil {
			return Decision{}, err
		}
	}
	input.Request.Enforced = p.enforcement(v)
	decision, err := rules.Evaluate(ctx, *input)
	if err != nil || !decision.Network || !input.Request.Enforced.Offline || v.config != p.config {
		return decision, err
	}
	// Other rules may have counted on there being no network.
	p.site.sandbox.Network, input.Request.Enforced.Offline = true, false
	return rules.Evaluate(ctx, *input)
}

// enforcement gives an operator no credit for a sandbox of someone else's making.
func (p *plan) enforcement(v view) policy.Enforced {
	confined := p.site.sandbox != nil && v.config.Dirs == p.site.settings.Dirs
	return policy.Enforced{Gate: p.site.gated, Sandbox: confined, Offline: confined && !p.site.sandbox.Network, Masked: p.masked}
}

func gainsPrivilege(command parse.Command) bool {
	if command.Remote != "" || !slices.Contains(command.Effects, "privilege") {
		return false
	}
	info, err := os.Stat(command.Executable.Path)
	return err == nil && info.Mode()&fs.ModeSetuid != 0 && command.Executable.Zone == parse.ZoneSystem
}
