package workbench

import (
	"cmp"
	"slices"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/session"
	"github.com/guardexec/guardexec/policy"
)

// addedMarks holds, by session, the marks that a candidate would have set and the policy of the day
// did not. A record has the others, so the same policy gives the same answers whatever is filtered out.
type addedMarks map[sessionKey]*session.Session

type sessionKey struct{ log, id string }

func keyOf(record *audit.Record, input policy.Input) sessionKey {
	if input.Memory != nil {
		return sessionKey{record.Log, input.Memory.ID}
	}
	return sessionKey{record.Log, cmp.Or(input.Request.Session, input.Request.Agent+"@"+input.Request.Workspace)}
}

func (a addedMarks) clear(record *audit.Record) { delete(a, sessionKey{record.Log, record.Session}) }

// show puts them beside the recorded ones.
func (a addedMarks) show(record *audit.Record, input *policy.Input) {
	added := a[keyOf(record, *input)]
	if added == nil {
		return
	}
	if input.Memory == nil || input.Memory.Layers == nil {
		input.Memory = &policy.Memory{ID: added.ID, Layers: map[string]policy.Marks{}}
	}
	for _, layer := range added.Layers {
		marks := input.Memory.Layers[layer.Name]
		if marks == nil {
			marks = policy.Marks{}
		}
		for name, times := range layer.Marks {
			marks[name] = slices.Sorted(slices.Values(slices.Concat(marks[name], times)))
		}
		input.Memory.Layers[layer.Name] = marks
	}
}

// keep takes a request that asks to get the answer that it got, or approval if it did not ask then.
func (a addedMarks) keep(record *audit.Record, input policy.Input, decision policy.Decision) {
	authorized := record.Status == string(api.StatusAuthorized)
	refused := decision.Verdict == policy.Deny || !authorized && (decision.Verdict == policy.Ask || record.Verdict == string(policy.Allow))
	// The record of an exec does not say whether its request spelled it out, and so counted it.
	if refused || len(decision.Marks) == 0 || input.Request.Intercepted {
		return
	}
	marks := slices.DeleteFunc(decision.Marks, func(mark policy.Mark) bool {
		return authorized && slices.ContainsFunc(record.Marks, func(m audit.Mark) bool { return m.Name == mark.Name && m.Layer == mark.Layer })
	})
	if key := keyOf(record, input); len(marks) > 0 {
		if a[key] == nil {
			a[key] = &session.Session{ID: key.id}
		}
		_ = a[key].Add(session.Batch{Time: input.Request.Time, Marks: marks}) // past the limit, the names so far are kept
	}
}
