package guardexec

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/explain"
	"github.com/guardexec/guardexec/internal/gate"
	"github.com/guardexec/guardexec/internal/intercept"
	"github.com/guardexec/guardexec/internal/warm"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/secrets"
)

// execJudge answers the gate for the execs of one run.
type execJudge struct {
	guard    *Guard
	plan     *plan
	secrets  []secrets.Secret
	emit     func(Event)
	coverage intercept.Coverage

	allowed, attempts intercept.Memo[bool]
	decisions         intercept.Memo[Decision]

	mutex   sync.Mutex
	benches []bench
	loaded  time.Time
	refused []Interception
}

// bench is what one view needs to judge an exec.
type bench struct {
	view    view
	options parse.Options
	rules   *warm.Rules
	waived  []string
}

// caughtExec is the part of a plan that stands for a stopped exec.
type caughtExec struct {
	*execJudge
	exec *intercept.Exec
	// root leads to the files as the process sees them, if they differ.
	root     string
	timeless bool
}

func (g *Guard) newExecJudge(p *plan, values []secrets.Secret, emit func(Event)) *execJudge {
	j := &execJudge{guard: g, plan: p, secrets: values, emit: emit}
	j.coverage.Cover(p.input.Facts, p.decision.Findings, 0)
	return j
}

// Judge is Authorize for a stopped exec.
func (j *execJudge) Judge(ctx context.Context, stopped *gate.Exec) gate.Answer {
	parents := stopped.Parents()
	key := intercept.ExecKey(stopped, parents)
	if allowed, _ := j.allowed.Get(key); allowed {
		return gate.Allow
	}
	if repeated, _ := j.attempts.Get(intercept.AttemptKey(stopped)); repeated {
		return gate.Refuse
	}
	p, err := j.planFor(stopped, parents)
	if err == nil {
		err = j.guard.check(ctx, p)
	}
	if err == nil && p.decision.Verdict == policy.Allow && !p.config.AuditExecs {
		j.allowed.Put(key, p.caught.timeless)
		return gate.Allow
	}
	var result Result
	if err == nil {
		result, err = j.settle(ctx, stopped, p)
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
	exec, err := intercept.Read(stopped, parents, j.mask)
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
func (c *caughtExec) judge(ctx context.Context, p *plan) error {
	benches, err := c.loadBenches()
	c.timeless = true
	for i := 0; i < len(benches) && err == nil; i++ {
		var input policy.Input
		var decision Decision
		if input, decision, err = c.judgeOn(ctx, p, benches[i], i == 0); i == 0 {
			p.input, p.decision = input, decision
		} else {
			p.decision = tighten(p.decision, decision, len(input.Facts.Commands) == len(p.input.Facts.Commands))
		}
	}
	return err
}

func (c *caughtExec) judgeOn(ctx context.Context, p *plan, b bench, remember bool) (policy.Input, Decision, error) {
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
	key, err := intercept.InputKey(input)
	decision, known := c.decisions.Get(key)
	if err == nil && (!known || !remember) {
		if decision, err = b.rules.Evaluate(ctx, input); err == nil && remember && decision.Verdict == policy.Allow {
			c.decisions.Put(key, decision)
		}
	}
	return input, found.Settle(decision), err
}

// loadBenches reads the policy again now and then, since a run can last for days.
func (j *execJudge) loadBenches() ([]bench, error) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if time.Since(j.loaded) < intercept.Freshness {
		return j.benches, nil
	}
	var benches []bench
	for _, v := range j.plan.views {
		options, err := j.guard.parseOptions(j.plan, v)
		if err != nil {
			return nil, err
		}
		rules, err := j.guard.policies.load(v)
		if err != nil {
			return nil, err
		}
		benches = append(benches, bench{v, options, rules, v.waived()})
	}
	j.benches, j.loaded = benches, time.Now()
	return benches, nil
}

// settle gets a person's answer if the verdict needs one. Only this exec waits.
func (j *execJudge) settle(ctx context.Context, stopped *gate.Exec, p *plan) (Result, error) {
	switch p.decision.Verdict {
	case policy.Allow:
		return p.result(StatusAuthorized), nil
	case policy.Ask:
		ctx, cancel := stopped.WhileWaiting(ctx)
		defer cancel()
		return j.guard.approve(ctx, p, AuthorizeOptions{OnEvent: j.emit})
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
		j.coverage.Cover(p.input.Facts, p.decision.Findings, stopped.PID)
	}
	return gate.AllowIfUnchanged
}
