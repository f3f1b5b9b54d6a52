package guardexec

import (
	"context"
	"path"
	"slices"
	"sync"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/exec/gatejudge"
	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/internal/text/brief"
	"github.com/guardexec/guardexec/internal/text/explain"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/secrets"
)

// execJudge answers the gate for the execs of one run.
type execJudge struct {
	guard    *Guard
	plan     *plan
	secrets  []secrets.Secret
	emit     func(Event)
	coverage gatejudge.Coverage

	// reading guards latest.
	reading sync.Mutex
	latest  *gateSettings

	mutex   sync.Mutex
	refused []Interception
	// unprivileged names a program that the gate has kept from gaining privilege.
	unprivileged string
}

// caughtExec is the part of a plan that stands for a stopped exec.
type caughtExec struct {
	*execJudge
	exec *gatejudge.Exec
	// under is what the next judgement uses. If it is nil, the settings are read anew.
	under *gateSettings
	// root leads to the files as the process sees them, if they differ.
	root     string
	timeless bool
}

func (g *Guard) newExecJudge(p *plan, values []secrets.Secret, emit func(Event)) *execJudge {
	j := &execJudge{guard: g, plan: p, secrets: values, emit: emit}
	j.coverage.Cover(p.input.Facts, p.decision.Findings, proc.ID{})
	return j
}

// Judge is Authorize for a stopped exec.
func (j *execJudge) Judge(ctx context.Context, stopped *gate.Exec) gate.Answer {
	if stopped.LosesPrivilege() {
		j.mutex.Lock()
		j.unprivileged = j.mask(path.Base(stopped.File))
		j.mutex.Unlock()
	}
	// A cancelled run may still tidy up. Only its waits for a person are cut short.
	run, ctx := ctx, context.WithoutCancel(ctx)
	settings, err := j.settings(ctx, gatejudge.Freshness)
	if err != nil {
		j.Failed(ctx, stopped, err)
		return gate.Refuse
	}
	parents := stopped.Parents()
	key := gatejudge.ExecKey(stopped, parents)
	if allowed, _ := settings.allowed.Get(key); allowed {
		return gate.Allow
	}
	p, err := j.planFor(stopped, parents)
	if err == nil {
		p.caught.under = settings
		err = j.guard.check(ctx, p)
	}
	if err == nil && p.decision.Verdict == policy.Allow && !p.config.AuditExecs {
		settings.allowed.Put(key, p.caught.timeless)
		return gate.Allow
	}
	if err == nil && p.decision.Verdict == policy.Ask {
		err = j.guard.check(ctx, p) // a key that was revoked a moment ago must not answer
	}
	if !stopped.Waiting() {
		return gate.Refuse // whatever went wrong came of its death
	}
	var result Result
	if err == nil {
		result, err = j.settle(run, stopped, p)
	}
	if err != nil {
		result, _ = p.failure(err)
	}
	return j.answer(ctx, stopped, p, result)
}

// Failed records an exec that the gate refused by itself.
func (j *execJudge) Failed(ctx context.Context, stopped *gate.Exec, cause error) {
	p := j.planOfArgv(stopped)
	result, _ := p.failure(cause)
	j.answer(ctx, stopped, p, result)
}

func (j *execJudge) mask(text string) string {
	if len(j.secrets) == 0 {
		return text
	}
	return secrets.Redact(text, j.secrets)
}

// planOfArgv is the run's plan with the exec in place of its command.
func (j *execJudge) planOfArgv(stopped *gate.Exec) *plan {
	run := j.plan
	p := &plan{id: run.id, enforced: true, config: run.config, workspace: run.workspace, site: run.site, dir: j.mask(stopped.Dir), request: Request{
		Env: map[string]string{}, SecretRefs: run.request.SecretRefs, WaitMs: run.request.WaitMs, Elevated: run.request.Elevated,
		Pty: run.request.Pty, Background: run.request.Background,
		Agent: run.request.Agent, Session: run.request.Session, Description: run.request.Description,
	}}
	for _, arg := range stopped.Argv {
		p.request.Argv = append(p.request.Argv, j.mask(arg))
	}
	return p
}

func (j *execJudge) planFor(stopped *gate.Exec, parents []gate.Process) (*plan, error) {
	p := j.planOfArgv(stopped)
	exec, err := gatejudge.Read(stopped, parents, j.mask)
	if err != nil {
		return p, err
	}
	p.request.Argv, p.caught = exec.Argv(), &caughtExec{execJudge: j, exec: exec}
	if p.site.sandbox != nil {
		p.caught.root = stopped.Root()
	}
	return p, nil
}

// judge is Guard.judge for a stopped exec.
func (c *caughtExec) judge(ctx context.Context, p *plan) (err error) {
	settings := c.under
	c.under = nil
	if settings == nil {
		if settings, err = c.settings(ctx, 0); err != nil {
			return err
		}
	}
	benches := settings.benches
	p.config = benches[0].view.config
	c.timeless = true
	for i := 0; i < len(benches) && err == nil; i++ {
		var input policy.Input
		var decision Decision
		if input, decision, err = c.judgeOn(ctx, p, settings, i); i == 0 {
			p.input, p.decision = input, decision
		} else {
			p.decision = tighten(p.decision, decision, len(input.Facts.Commands) == len(p.input.Facts.Commands))
		}
	}
	return err
}

func (c *caughtExec) judgeOn(ctx context.Context, p *plan, settings *gateSettings, index int) (policy.Input, Decision, error) {
	b, remember := settings.benches[index], index == 0
	b.options.Root = c.root
	found, err := c.coverage.Examine(ctx, c.exec, b.options)
	if err != nil {
		return policy.Input{}, Decision{}, err
	}
	c.timeless = c.timeless && found.Timeless
	input := policy.Input{Request: p.describe(b.view, found.Facts.Dir), Facts: found.Facts, Waived: b.waived}
	// The values are real now, so nothing is left to a later gate.
	input.Request.Enforced = p.enforcement(b.view)
	input.Request.Enforced.Gate, input.Request.Intercepted, input.Request.Parents = false, true, c.exec.ParentNames()
	if len(found.Facts.Commands)+len(found.Facts.Unknowns) == 0 {
		return input, Decision{Verdict: policy.Allow, Policy: b.rules.Digest(), Findings: []policy.Finding{}}, nil
	}
	key, err := gatejudge.InputKey(input)
	decision, known := settings.decisions.Get(key)
	if err == nil && (!known || !remember) {
		if decision, err = b.rules.Evaluate(ctx, input); err == nil && remember && decision.Verdict == policy.Allow {
			settings.decisions.Put(key, decision)
		}
	}
	return input, found.Settle(decision), err
}

// settle gets a person's answer if the verdict needs one. Only this exec waits.
func (j *execJudge) settle(ctx context.Context, stopped *gate.Exec, p *plan) (Result, error) {
	switch p.decision.Verdict {
	case policy.Allow:
		return p.result(StatusAuthorized), nil
	case policy.Ask:
		ctx, cancel := stopped.WhileWaiting(ctx)
		defer cancel()
		return j.guard.approve(ctx, p, AuthorizeOptions{OnEvent: func(event Event) {
			event.Message = brief.Lines(event.Message)
			j.emit(event)
		}})
	}
	result := p.result(StatusDenied)
	result.Reason = explain.Refusal(p.decision)
	return result, nil
}

// answer records an exec's fate, without which it does not run.
func (j *execJudge) answer(ctx context.Context, stopped *gate.Exec, p *plan, result Result) gate.Answer {
	record, err := p.fateRecord(result)
	record.Event, record.Parents = audit.ExecIntercepted, slices.Clone(p.input.Request.Parents)
	if err == nil {
		err = j.guard.record(ctx, p.config, record)
	}
	if err != nil && result.Status == StatusAuthorized {
		result, _ = p.failure(err)
	}
	if result.Status != StatusAuthorized {
		j.refuse(stopped, p, result)
		return gate.Refuse
	}
	if p.decision.Verdict == policy.Ask {
		stopped.OnRelease(func() { j.coverage.Cover(p.input.Facts, p.decision.Findings, stopped.Process()) })
	}
	return gate.AllowIfUnchanged
}
