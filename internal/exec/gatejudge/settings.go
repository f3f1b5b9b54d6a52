package gatejudge

import (
	"context"
	"slices"
	"time"

	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/parse"
)

// settings is one reading of the configuration and policy that a run's execs
// are judged under, with the execs that were allowed under it.
type settings struct {
	pipeline.Resolved
	read    time.Time
	allowed Memo[bool]
}

// resolve is the Within of each exec's call.
func (j *Judge) resolve(ctx context.Context) (pipeline.Resolved, error) {
	now, err := j.settings(ctx, 0)
	if err != nil {
		return j.permit.Judged().Resolved, err
	}
	return now.Resolved, nil
}

// settings reads them again if they are older than maxAge, since a run can last for days.
func (j *Judge) settings(ctx context.Context, maxAge time.Duration) (*settings, error) {
	j.reading.Lock()
	defer j.reading.Unlock()
	if j.latest != nil && time.Since(j.latest.read) < maxAge {
		return j.latest, nil
	}
	run := j.permit.Judged()
	views, err := j.pipeline.Scope.Reread(ctx, j.pipeline.Evaluator.Config, run.Place.Views)
	if err != nil {
		return nil, err
	}
	now, err := j.pipeline.Under(run.Resolved, views)
	if err != nil {
		return nil, err
	}
	for i, view := range now.Views {
		now.Views[i].Policy = remember(view.Policy, &j.evaluated)
		now.Views[i].Options.Zones = new(parse.Zones)
	}
	if j.rulesChanged(run, now.Views) {
		j.coverage.Reopen()
	}
	if !grantsStand(grant.Store{Config: now.Config}, j.permit.Grants()) {
		j.coverage.Withdraw()
	}
	j.latest = &settings{Resolved: now, read: time.Now()}
	return j.latest, nil
}

// rulesChanged reports whether the request might get another verdict by now.
func (j *Judge) rulesChanged(run pipeline.Judged, now []pipeline.View) bool {
	first, judged := now[0], run.Input
	if first.Policy.Digest() != run.Decision.Policy || !slices.Equal(first.Waived, judged.Waived) ||
		first.Config.Profile != judged.Request.Profile || first.Config.Ask != judged.Request.Ask {
		return true
	}
	for i, view := range now {
		is, was := view.Config, run.Views[i].Config
		if is.Profile != was.Profile || is.Ask != was.Ask || !slices.Equal(is.Workspace.Extra, was.Workspace.Extra) ||
			view.Policy.Digest() != run.Views[i].Policy.Digest() {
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
