package pipeline

import (
	"context"
	"errors"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/internal/exec/joblink"
	"github.com/guardexec/guardexec/internal/exec/streams"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/secrets"
)

// Run gives a permitted command its secrets and runs it, while the caller waits or as a job.
func (p *Pipeline) Run(ctx context.Context, permit Permit, options api.RunOptions) (result api.Result) {
	if !permit.runnable() {
		return api.ErrorResult(errNoPermit)
	}
	j := permit.Judged()
	values, err := p.ResolveSecrets(ctx, permit)
	if err != nil {
		return p.Abandon(ctx, permit, err)
	}
	out := streams.NewOutput(j.ID, j.Place.OutputDir, j.Request, j.Config, secretconf.Masks(j.Config, p.Scope.Env, values), options)
	defer out.Finish(&result)
	if j.Place.Delegated || !out.MayBecomeJob() {
		result = p.Execute(ctx, permit, values, out.Foreground())
		if len(j.Request.Watch) > 0 && !j.Place.Delegated {
			result.Warn("watch reports only on jobs; add background")
		}
		return result
	}
	result, err = p.Detach(ctx, p.Transfer(permit, values), out)
	switch {
	case errors.Is(err, joblink.ErrDeclined) && !j.Request.Background:
		result = p.Execute(ctx, permit, values, out.Foreground())
		result.Warn("the command ran in the foreground, since " + err.Error())
	case err != nil:
		result = p.Abandon(ctx, permit, err)
	}
	permit.spent.Store(true)
	return result
}

// ResolveSecrets returns a permitted command's values once their use is in the log.
func (p *Pipeline) ResolveSecrets(ctx context.Context, permit Permit) ([]secrets.Secret, error) {
	if !permit.runnable() {
		return nil, errNoPermit
	}
	j := permit.Judged()
	if len(j.Request.SecretRefs) == 0 || j.Place.Delegated {
		return nil, nil
	}
	values, err := secretconf.Resolver(j.Config, p.Scope.Env).Resolve(ctx, j.Request.SecretRefs)
	if err != nil {
		return nil, err
	}
	uses := make([]audit.Record, len(values))
	for i, secret := range values {
		uses[i] = j.record(audit.SecretAccessed)
		uses[i].Secrets = []string{secret.Name}
	}
	return values, p.append(ctx, j.Config, uses...)
}

// Execute spends the permit: it records the intent, has the target run the command, and records the end.
func (p *Pipeline) Execute(ctx context.Context, permit Permit, values []secrets.Secret, wiring streams.Wiring) api.Result {
	if !permit.runnable() || permit.spent.Swap(true) {
		return api.ErrorResult(errNoPermit)
	}
	j := permit.Judged()
	order := target.Order{Input: j.Input, Mark: j.Mark(), Secrets: values, Wiring: wiring, Result: permit.answer.result}
	if j.Input.Request.Enforced.Gate {
		order.Gate = p.Gate(permit, values, wiring.Emit)
	}
	run, err := j.Target.Prepare(ctx, order)
	if err != nil {
		return p.Abandon(ctx, permit, err)
	}
	defer run.Close()

	intent := j.record(audit.ExecStarted)
	run.Note(&intent)
	if err := p.append(ctx, j.Config, append(permit.answer.held, intent)...); err != nil {
		return j.failure(err)
	}
	result := run.Do(ctx)

	end := j.record(audit.ExecFinished)
	end.Status, end.ExitCode, end.DurationMs = string(result.Status), result.ExitCode, result.DurationMs
	end.Signal, end.Failure = result.Signal, result.Failure
	run.Note(&end)
	if err := p.append(ctx, j.Config, end); err != nil {
		result.Warn("the command ran, but its outcome is not in the audit log: " + err.Error())
	}
	for _, step := range p.Steps {
		step.After(context.WithoutCancel(ctx), j.Config, &result)
	}
	return result
}
