package guardexec

import (
	"context"
	"slices"
	"time"

	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/exec/gatejudge"
	"github.com/guardexec/guardexec/internal/rules/bundle"
	"github.com/guardexec/guardexec/internal/rules/warm"
	"github.com/guardexec/guardexec/parse"
)

// gateSettings is one reading of the configuration and policy that a run's execs
// are judged under, with the verdicts that were reached under it.
type gateSettings struct {
	read      time.Time
	benches   []bench
	allowed   gatejudge.Memo[bool]
	decisions gatejudge.Memo[Decision]
}

// bench is what one view needs to judge an exec.
type bench struct {
	view    view
	options parse.Options
	rules   *warm.Rules
	waived  []string
}

// settings reads them again if they are older than maxAge, since a run can last for days.
func (j *execJudge) settings(ctx context.Context, maxAge time.Duration) (_ *gateSettings, err error) {
	defer failClosed(&err)
	j.reading.Lock()
	defer j.reading.Unlock()
	if j.latest != nil && time.Since(j.latest.read) < maxAge {
		return j.latest, nil
	}
	next := &gateSettings{}
	for i := range j.plan.views {
		b, err := j.readBench(ctx, i)
		if err != nil {
			return nil, err
		}
		next.benches = append(next.benches, b)
	}
	if j.rulesChanged(next.benches) {
		j.coverage.Reopen()
	}
	if !grantsStand(grant.Store{Config: next.benches[0].view.config}, j.plan.grants) {
		j.coverage.Withdraw()
	}
	j.latest, next.read = next, time.Now()
	return next, nil
}

// readBench keeps a view's workspace unless the operator has changed it: the
// command itself must not move it by making or removing a repository.
func (j *execJudge) readBench(ctx context.Context, index int) (b bench, err error) {
	v := j.plan.views[index]
	extra := v.config.Workspace.Extra
	if v.config, err = bundle.LoadConfig(context.WithoutCancel(ctx), v.config.Dirs); err != nil {
		return b, err
	}
	operators := slices.Concat([]operator{j.guard.operator}, j.guard.overruled)
	if index < len(operators) && !slices.Equal(extra, v.config.Workspace.Extra) {
		if v, err = operators[index].view(); err != nil {
			return b, err
		}
	}
	b.view, b.waived = v, v.waived()
	if b.options, err = j.guard.parseOptions(j.plan, v); err != nil {
		return b, err
	}
	b.rules, err = j.guard.policies.load(v)
	return b, err
}

// rulesChanged reports whether the request might get another verdict by now.
func (j *execJudge) rulesChanged(now []bench) bool {
	judged, first := j.plan.input, now[0]
	if first.rules.Digest() != j.plan.decision.Policy || !slices.Equal(first.waived, judged.Waived) ||
		first.view.config.Profile != judged.Request.Profile || first.view.config.Ask != judged.Request.Ask {
		return true
	}
	for i, b := range now {
		was := j.plan.views[i].config
		if b.view.config.Profile != was.Profile || b.view.config.Ask != was.Ask || !slices.Equal(b.view.config.Workspace.Extra, was.Workspace.Extra) ||
			j.latest != nil && b.rules.Digest() != j.latest.benches[i].rules.Digest() {
			return true
		}
	}
	return false
}

func grantsStand(store grant.Store, ids []string) bool {
	if len(ids) == 0 {
		return true
	}
	held, _ := store.List() // one that has a problem is not among them
	return !slices.ContainsFunc(ids, func(id string) bool {
		return !slices.ContainsFunc(held, func(h grant.Held) bool { return h.ID() == id })
	})
}
