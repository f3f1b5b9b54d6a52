package guardexec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/guardexec/guardexec/runner"
)

// mark tells any guardexec that this plan's command starts what it must obey.
// It is visible to other users, so it holds only paths and names.
func (p *plan) mark() string {
	operators := make([]operator, len(p.views))
	for i, view := range p.views {
		operators[i] = operator{
			Dirs: view.config.Dirs, Workspace: cmp.Or(view.workspace.Root, "/"), Dir: "/",
			Agent: p.request.Agent, Session: p.request.Session,
		}
	}
	mark, _ := json.Marshal(operators) // strings always encode
	return string(mark)
}

// obey puts the Guard under the runs that this process is part of, given their
// marks, innermost first. The outermost operator's approvers, secrets and log
// are used, and every other operator, this one included, can only object.
func (g *Guard) obey(marks []runner.Mark) error {
	var operators, foreign []operator
	for _, mark := range slices.Backward(marks) {
		var enclosing []operator
		if err := json.Unmarshal([]byte(mark.Text), &enclosing); err != nil || len(enclosing) == 0 {
			return fmt.Errorf("this process runs under a guardexec whose settings cannot be read: %.200q", mark.Text)
		}
		// Any process can pose as a run, so another account's mark only ever objects.
		if mark.Foreign {
			foreign = append(foreign, enclosing...)
		} else {
			operators = append(operators, enclosing...)
		}
	}
	own := g.operator
	operators = append(operators, own)
	g.operator = operators[0]
	g.operator.Agent = cmp.Or(g.operator.Agent, own.Agent)
	g.operator.Session = cmp.Or(g.operator.Session, own.Session)
	// Any process can forge a mark, so none may displace the system layer.
	g.operator.Dirs.System = own.Dirs.System
	for _, other := range append(operators, foreign...) {
		if !other.judgesLike(g.operator) && !slices.ContainsFunc(g.overruled, other.judgesLike) {
			g.overruled = append(g.overruled, other)
		}
	}
	return nil
}

func (o operator) judgesLike(other operator) bool {
	return o.Dirs == other.Dirs && o.Workspace == other.Workspace && o.Dir == other.Dir
}
