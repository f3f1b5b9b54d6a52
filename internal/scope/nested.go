package scope

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/guardexec/guardexec/runner"
)

// SandboxMarker is a mount point in the sandbox's own /dev, which no command there can remove.
const SandboxMarker = "/dev/.guardexec-sandbox"

// InSandbox reports whether this process runs in guardexec's sandbox, where it can see no parent.
func InSandbox() bool {
	_, err := os.Stat(SandboxMarker)
	return err == nil
}

// Mark tells any guardexec that a command starts what it must obey. It is
// visible to other users, so it holds only paths and names.
func Mark(views []View, agent, session string) string {
	operators := make([]Operator, len(views))
	for i, view := range views {
		operators[i] = Operator{
			Dirs: view.Config.Dirs, Workspace: cmp.Or(view.Workspace.Root, "/"), Extra: view.extra, Dir: "/", Agent: agent, Session: session,
			Marks: views[0].Session,
		}
	}
	mark, _ := json.Marshal(operators) // strings always encode
	return string(mark)
}

// Under returns the scope within the runs that have these marks, innermost first.
// The outermost operator's approvers, secrets and log are used, and every other
// operator, this one included, can only object.
//
// Any process can pose as a run. So another account's mark, as above sudo, only
// ever objects, and no mark displaces the system layer.
func (s Scope) Under(marks []runner.Mark) (*Scope, error) {
	var ours, others []Operator
	for _, mark := range slices.Backward(marks) {
		var enclosing []Operator
		if err := json.Unmarshal([]byte(mark.Text), &enclosing); err != nil || len(enclosing) == 0 {
			return nil, fmt.Errorf("this process runs under a guardexec whose settings cannot be read: %.200q", mark.Text)
		}
		if mark.Foreign {
			others = append(others, enclosing...)
		} else {
			ours = append(ours, enclosing...)
		}
	}
	own := s.Operator
	ours = append(ours, own)
	s.Operator, s.Guarded = ours[0], len(marks) > 0
	s.Operator.Agent, s.Operator.Session = cmp.Or(s.Operator.Agent, own.Agent), cmp.Or(s.Operator.Session, own.Session)
	s.Operator.Dirs.System = own.Dirs.System
	for _, other := range append(ours, others...) {
		if !other.judgesLike(s.Operator) && !slices.ContainsFunc(s.Overruled, other.judgesLike) {
			s.Overruled = append(s.Overruled, other)
		}
	}
	return &s, nil
}

func (o Operator) judgesLike(other Operator) bool {
	return o.Dirs == other.Dirs && o.Workspace == other.Workspace && o.Dir == other.Dir && slices.Equal(o.Extra, other.Extra)
}
