package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/session"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/policy"
)

// Judged is a call with the policy's decision.
type Judged struct {
	Resolved
	// Input is what the operator's policy saw.
	Input    policy.Input
	Decision policy.Decision
}

// Judge puts the action to each view's policy, and returns the strictest decision.
func (p *Pipeline) Judge(ctx context.Context, r Resolved) (judged Judged, err error) {
	defer failClosed(&err)
	judged.Resolved = r
	if r.Enforced && r.Within == nil {
		// The policy will count on the sandbox, so it must be there.
		if err := r.Target.Available(ctx); err != nil {
			return judged, err
		}
	}
	strictest, err := p.judgeUnder(ctx, r, r.Views[0])
	if err == nil && strictest.Decision.Network && strictest.Input.Request.Enforced.Offline && r.Within == nil {
		r.Online = true // other rules may have counted on there being no network
		strictest, err = p.judgeUnder(ctx, r, r.Views[0])
	}
	if err != nil {
		return judged, err
	}
	for _, view := range r.Views[1:] {
		other, err := p.judgeUnder(ctx, r, view)
		if err != nil {
			return judged, err
		}
		strictest.Decision = strictest.Decision.Tighten(other.Decision, len(other.Input.Facts.Commands) == len(strictest.Input.Facts.Commands))
	}
	// Nobody typed an inherited value, so a finding names it. The facts keep it, for the binding.
	if inherited := strictest.Input.Facts.Inherited; len(inherited) > 0 {
		strictest.Decision = strictest.Decision.Reworded(tokenmask.Inherited(inherited).Hider())
	}
	return strictest, nil
}

// judgeUnder reads the action as one view sees it, and has that view's policy decide.
func (p *Pipeline) judgeUnder(ctx context.Context, r Resolved, view View) (Judged, error) {
	reading, err := r.Action.Read(ctx, view.Options)
	if err != nil {
		return Judged{}, err
	}
	input := policy.Input{Request: r.describe(view, reading), Facts: reading.Facts, Waived: view.Waived}
	// Within a run the values are real, so nothing is left to a later gate.
	if r.Enforced && r.Within == nil {
		var warnings []string
		if input.Request.Enforced.Gate, warnings, err = r.Target.Gate(reading.Facts); err != nil {
			return Judged{}, err
		}
		r.Warnings = slices.Concat(r.Warnings, warnings)
	}
	for _, inform := range p.Informers {
		if err := inform(ctx, view.View, &input); err != nil {
			return Judged{}, err
		}
	}
	marks := session.Viewer{Operator: r.Views[0].View, View: view.View}
	if view.Policy.Remembers() {
		if input.Memory, err = marks.Recall(r.Ahead); err != nil {
			return Judged{}, err
		}
	}
	decision, err := view.Policy.Evaluate(ctx, input)
	decision.Marks = marks.Own(decision.Marks)
	if err == nil && reading.Settle != nil {
		decision = reading.Settle(decision)
	}
	return Judged{Resolved: r, Input: input, Decision: decision}, err
}

// describe is the request as Rego sees it.
func (r Resolved) describe(view View, reading Reading) policy.Request {
	asked, settings := r.Request, view.Config
	request := policy.Request{
		Command: asked.Text(), Tool: reading.Tool.Name, MCP: reading.Tool.MCP, Arguments: reading.Tool.Arguments, Env: asked.Env, HasStdin: asked.Stdin != "",
		Cwd: reading.Facts.Dir, Workspace: view.Workspace.Root, Home: settings.Dirs.Home,
		SecretRefs: append([]string{}, asked.SecretRefs...), SecretPrograms: secretconf.Programs(settings, asked.SecretRefs),
		SecretHosts: secretconf.Hosts(settings, asked.SecretRefs, r.Place.Env),
		Pty:         asked.Pty, Background: asked.Background, Target: r.Place.Target, Node: asked.Node, Elevated: asked.Elevated,
		Intercepted: r.Within != nil, Parents: append([]string{}, reading.Parents...),
		Agent: asked.Agent, Session: asked.Session, User: scope.Machine().User, Host: scope.Machine().Host,
		Time: time.Now().UTC().Format(time.RFC3339), Profile: settings.Profile, Ask: settings.Ask, Metadata: asked.Metadata,
	}
	r.Target.Describe(view.View, &request)
	request.Enforced.Run, request.Enforced.Masked = r.Enforced && r.Within == nil, r.Streams.Masked
	request.Enforced.Offline = request.Enforced.Offline && !r.Online
	return request
}
