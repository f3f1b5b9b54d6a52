// Package gatejudge answers the exec gate. It makes a call of each stopped exec
// and puts that through the pipeline, and knows what the running request already covers.
//
// The program is the real file, whatever argv[0] says. A link is judged under both names, and a
// script also as its #! line. Programs that choose by argv[0], as busybox does, are named by it.
// A path that does not exist or cannot be executed fails as usual, unjudged, and the request's
// own first exec is not judged either. Secret values in arguments are masked before the policy,
// approvers or the log see them.
//
// The request covers an exec with the same program, directory and arguments (or what a glob or
// an unknown value can become) that its own shell, wrappers or shims started. The same words in a
// recipe are judged afresh, and a real value that raises a new objection asks again. An exec that
// stands for an unknown operand is judged as a direct command.
//
// The configuration, keys and policy are read again every two seconds, and before any grant or
// approval is used. Once they have changed, or the grant that let the request run has ended, the
// request's own commands are judged again too. The gate and the sandbox stay as they were at the start.
package gatejudge

import (
	"context"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/internal/text/brief"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/secrets"
)

// Judge answers for the execs of one run.
type Judge struct {
	pipeline   *pipeline.Pipeline
	permit     pipeline.Permit
	secrets    []secrets.Secret
	emit       func(api.Event)
	coverage   Coverage
	spelled    spelledOut
	supervisor *gate.Supervisor
	started    time.Time
	evaluated  atomic.Int64

	// reading guards latest.
	reading sync.Mutex
	latest  *settings

	mutex   sync.Mutex
	refused []api.Interception
	// asked collects the approvals that the execs needed.
	asked api.Result
	// unprivileged names a program that the gate has kept from gaining privilege.
	unprivileged string
}

// New returns the judge of a permitted run.
func New(p *pipeline.Pipeline, permit pipeline.Permit, values []secrets.Secret, emit func(api.Event)) *Judge {
	j, run := &Judge{pipeline: p, permit: permit, secrets: values, emit: emit, started: fileClock()}, permit.Judged()
	j.coverage.Cover(run.Input.Facts, run.Decision.Findings, proc.ID{})
	return j
}

// Judge implements [gate.Judge].
func (j *Judge) Judge(ctx context.Context, stopped *gate.Exec) gate.Answer {
	if stopped.LosesPrivilege() {
		j.mutex.Lock()
		j.unprivileged = j.mask(path.Base(stopped.File))
		j.mutex.Unlock()
	}
	// A cancelled run may still tidy up. Only its waits for a person are cut short.
	run, ctx := ctx, context.WithoutCancel(ctx)
	judged, routine, err := j.onRecentSettings(ctx, stopped)
	if routine {
		return gate.Allow
	}
	if err == nil && judged.Decision.Verdict != policy.Allow {
		judged, err = j.pipeline.Check(ctx, judged.Call) // on settings read this moment: a key that was just revoked must not answer
	}
	if !stopped.Waiting() {
		return gate.Refuse // whatever went wrong came of its death
	}
	if err != nil {
		return j.fail(ctx, stopped, judged, err)
	}
	if judged.Decision.Verdict == policy.Ask {
		waiting, cancel := stopped.WhileWaiting(run)
		defer cancel()
		ctx = waiting
	}
	permit, result := j.pipeline.Authorize(ctx, judged, api.AuthorizeOptions{OnEvent: j.pass})
	j.mutex.Lock()
	j.asked.NoteApproval(result.Approval)
	j.mutex.Unlock()
	if !permit.Valid() {
		return j.refuse(stopped, judged, result)
	}
	if approved := permit.Judged(); approved.Decision.Verdict == policy.Ask {
		stopped.OnRelease(func() { j.coverage.Cover(approved.Input.Facts, approved.Decision.Findings, stopped.Process()) })
	}
	return gate.AllowIfUnchanged
}

// onRecentSettings judges an exec on settings no older than [Freshness]. A routine
// one is allowed and needs no record, and judged may then be empty.
func (j *Judge) onRecentSettings(ctx context.Context, stopped *gate.Exec) (judged pipeline.Judged, routine bool, err error) {
	recent, err := j.settings(ctx, Freshness)
	if err != nil {
		return j.unread(stopped), false, err
	}
	parents := stopped.Parents()
	key := ExecKey(stopped, parents)
	if routine, _ = recent.allowed.Get(key); routine {
		return judged, true, nil
	}
	exec, err := Read(stopped, parents, j.mask)
	if err != nil {
		return j.unread(stopped), false, err
	}
	// What an exec may do then depends on those before it, so none passes for having been seen.
	remembers := slices.ContainsFunc(recent.Views, func(view pipeline.View) bool { return view.Policy.Remembers() })
	action := &caught{judge: j, exec: exec, timeless: !remembers, remembers: remembers, quiet: !remembers && !recent.Config.AuditExecs}
	if j.permit.Judged().Place.Target != target.Host {
		action.root = stopped.Root()
	}
	call := j.call(stopped.Dir, exec.Argv(), action)
	if remembers {
		action.counted = j.spelled.claim(j.permit.Judged(), exec)
		call.Ahead = action.counted.ahead
	}
	judged, err = j.pipeline.Judge(ctx, recent.For(call))
	action.quiet = false
	if routine = err == nil && judged.Decision.Verdict == policy.Allow && len(judged.Decision.Marks) == 0 && !recent.Config.AuditExecs; routine {
		recent.allowed.Put(key, action.timeless)
	}
	return judged, routine, err
}

// Failed implements [gate.Judge]: it records an exec that the gate refused by itself.
func (j *Judge) Failed(ctx context.Context, stopped *gate.Exec, cause error) {
	j.fail(ctx, stopped, j.unread(stopped), cause)
}

// fail refuses an exec that could not be judged. It has no facts, but its record must still hide inherited values.
func (j *Judge) fail(ctx context.Context, stopped *gate.Exec, judged pipeline.Judged, cause error) gate.Answer {
	j.noteInherited(&judged.Input.Facts, judged.Request.Argv, judged.Request.Cwd)
	return j.refuse(stopped, judged, j.pipeline.Fail(ctx, judged, cause))
}

// noteInherited finds the values in an exec's words that came from the run's environment, and that nobody typed.
func (j *Judge) noteInherited(facts *parse.Facts, argv []string, dir string) {
	run := j.permit.Judged()
	facts.Inherited = parse.InheritedIn(argv, run.Place.Env, run.Request.Text()+"\n"+dir)
	facts.Typed(run.Request.Env)
}

// call is the run's, with an exec in place of its command.
func (j *Judge) call(dir string, argv []string, action pipeline.Action) pipeline.Call {
	run := j.permit.Judged()
	asked := run.Request
	return pipeline.Call{ID: run.ID, Action: action, Enforced: true, Within: j.resolve, PartOf: asked.Text(), Request: api.Request{
		Argv: argv, Cwd: j.mask(dir), Env: map[string]string{}, SecretRefs: asked.SecretRefs, WaitMs: asked.WaitMs, Elevated: asked.Elevated,
		Pty: asked.Pty, Background: asked.Background, Agent: asked.Agent, Session: asked.Session, Description: asked.Description,
		Metadata: asked.Metadata,
	}}
}

// unread is what the record of a failure can say of an exec.
func (j *Judge) unread(stopped *gate.Exec) pipeline.Judged {
	return pipeline.Judged{Resolved: j.permit.Judged().For(j.call(stopped.Dir, j.maskAll(stopped.Argv), nil))}
}

func (j *Judge) pass(event api.Event) {
	event.Message = brief.Lines(event.Message)
	j.emit(event)
}

func (j *Judge) mask(text string) string {
	if len(j.secrets) == 0 {
		return text
	}
	return secrets.Redact(text, j.secrets)
}

func (j *Judge) maskAll(words []string) (masked []string) {
	for _, word := range words {
		masked = append(masked, j.mask(word))
	}
	return masked
}

// caught is the Action of a stopped exec.
type caught struct {
	judge *Judge
	exec  *Exec
	// root leads to the files as the process sees them, if they differ.
	root string
	// timeless stays set while the facts depend on no file but the program.
	timeless bool
	// remembers is set if the policy sets marks, and counted then says which the request has set for this exec.
	remembers bool
	counted   counted
	// quiet is set while nothing of the exec will be shown or kept: it passes, or is read again.
	quiet bool
}

func (c *caught) Read(ctx context.Context, options parse.Options) (pipeline.Reading, error) {
	options.Root, options.Made = c.root, c.judge.madeInRun(options.Made)
	found, err := c.judge.coverage.Examine(ctx, c.exec, options, c.remembers)
	if err != nil {
		return pipeline.Reading{}, err
	}
	c.timeless = c.timeless && found.Timeless
	if !c.quiet {
		c.judge.noteInherited(&found.Facts, c.exec.Argv(), c.judge.mask(c.exec.Dir))
	}
	settle := func(decision policy.Decision) policy.Decision {
		decision.Marks = c.counted.fresh(decision.Marks, found)
		return found.Settle(decision)
	}
	return pipeline.Reading{Facts: found.Facts, Parents: c.exec.ParentNames(), Settle: settle}, nil
}
