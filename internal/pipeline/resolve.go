package pipeline

import (
	"context"
	"slices"

	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/scope/together"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/parse"
)

// Resolved is a call with all that can be known about it without reading its action.
type Resolved struct {
	Call
	// Config is the operator's. It is nil if it could not be loaded.
	Config *config.Config
	Target target.Target
	Place  target.Place
	// Views must all allow the call. The operator's comes first.
	Views []View
	// Online is set once the policy has given an offline sandbox the network.
	Online   bool
	Warnings []string
	group    *together.Group
}

// View is one set of boundaries and rules, ready to judge with.
type View struct {
	scope.View
	Options parse.Options
	Policy  Policy
	// Waived lists the built-in rules that a person has suspended here.
	Waived []string
}

// Resolve finds the settings, the place and the rules of a call. With an error,
// it returns as much as is known, for the record.
func (p *Pipeline) Resolve(ctx context.Context, call Call) (Resolved, error) {
	if call.Within != nil {
		running, err := call.Within(ctx)
		return running.For(call), err
	}
	r := Resolved{Call: call, group: together.Of(ctx)}
	views, err := together.Read(r.group, p.Scope, func() ([]scope.View, error) { return p.Scope.Views(ctx, p.Evaluator.Config) })
	if err != nil {
		return r, err
	}
	r.Config, r.Place.Workspace = views[0].Config, views[0].Workspace
	if err := call.Request.Validate(); err != nil {
		return r, err
	}
	if err := secretconf.CheckRefs(r.Config, call.Request.SecretRefs); err != nil {
		return r, err
	}
	r.Target, err = p.Targets.Open(target.Site{
		Scope: p.Scope, Views: slices.Clone(views), Request: call.Request, Forwarded: call.Forwarded, Enforced: call.Enforced, Streams: call.Streams,
	})
	if err != nil {
		return r, err
	}
	r.Place = r.Target.Place()
	r.Warnings = slices.Concat(r.Config.Ignored, r.Place.Warnings)
	if call.OnResolved != nil {
		call.OnResolved(r)
	}
	return p.Under(r, r.Place.Views)
}

// Under returns r with these views, whose specs, policy and waivers it reads now.
func (p *Pipeline) Under(r Resolved, views []scope.View) (known Resolved, err error) {
	defer failClosed(&err)
	known = r // for the record of a panic
	r.Config, r.Views = views[0].Config, make([]View, len(views))
	for i, seen := range views {
		key := [...]any{seen.Config, seen.Project, seen.Workspace.Root}
		view, err := together.Read(r.group, key, func() (View, error) { return p.rulesOf(seen) })
		if err != nil {
			return r, err
		}
		view.View, view.Options = seen, parse.Options{
			Dir: r.Place.Dir, Home: seen.Config.Dirs.Home, Workspace: seen.Workspace.Dirs, Guard: seen.GuardFiles(),
			Env: r.Place.Env, Opaque: r.Request.SecretRefs, Specs: view.Options.Specs,
			// guardexec itself runs text with bash; a caller may use the user's shell.
			MayBeZsh: !r.Enforced, EnvIsWhole: r.Enforced,
		}
		if r.Request.Stdin != "" {
			view.Options.Stdin = &r.Request.Stdin
		}
		if p.Made != nil {
			view.Options.Made = p.Made(seen.Config, r.Request.Agent, r.Request.Session)
		}
		r.Target.Look(&view.Options)
		r.Views[i] = view
	}
	return r, nil
}

// rulesOf reads a view's waivers, specs and policy.
func (p *Pipeline) rulesOf(seen scope.View) (view View, err error) {
	view.Waived = grant.Store{Config: seen.Config}.Waived(seen.Workspace.Root)
	if view.Options.Specs, err = p.specs.Load(seen.Config); err == nil {
		view.Policy, err = p.Evaluator.Policy(seen)
	}
	return view, err
}

// For returns the running request's settings, for a call that is a part of it.
// The part gets no credit for masking, since its output may go anywhere.
func (r Resolved) For(part Call) Resolved {
	r.Call, r.Warnings, r.Place.Withheld = part, nil, nil
	r.Place.Dir = part.Request.Cwd
	return r
}

// Mark tells any guardexec that the command starts what it must obey.
func (r Resolved) Mark() string { return scope.Mark(r.Place.Views, r.Request.Agent, r.Request.Session) }
