package guardexec

import (
	"fmt"

	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/secrets"
)

// jobOrder hands an authorized plan to another process: a job's, or the one
// that judges for a daemon. It resolves no secret, so starting one by hand gains nothing.
type jobOrder struct {
	Operator  operator   `json:"operator"`
	Overruled []operator `json:"overruled"`
	LaunchDir string     `json:"launchDir"`
	// LaunchEnv and Secrets are bytes, because JSON would replace what is not UTF-8.
	LaunchEnv [][]byte          `json:"launchEnv"`
	Secrets   map[string][]byte `json:"secrets"`
	Request   Request           `json:"request"`
	Dir       string            `json:"dir"`
	Input     policy.Input      `json:"input"`
	// Patterns is what the JSON of Input leaves out of each command.
	Patterns [][]string `json:"patterns"`
	Result   Result     `json:"result"`
	Grants   []string   `json:"grants"`
}

func (g *Guard) orderFor(p *plan, values []secrets.Secret, authorized Result) jobOrder {
	order := jobOrder{
		Operator: g.operator, Overruled: g.overruled, LaunchDir: g.dir,
		Request: p.request, Dir: p.dir, Input: p.input, Result: authorized, Grants: p.grants, Secrets: map[string][]byte{},
	}
	order.Result.warn(p.warnings...)
	for _, command := range p.input.Facts.Commands {
		order.Patterns = append(order.Patterns, command.Patterns)
	}
	for _, entry := range g.env {
		order.LaunchEnv = append(order.LaunchEnv, []byte(entry))
	}
	for _, secret := range values {
		order.Secrets[secret.Name] = []byte(secret.Value)
	}
	return order
}

func (o jobOrder) restore() (*Guard, *plan, error) {
	g := &Guard{operator: o.Operator, overruled: o.Overruled, dir: o.LaunchDir}
	for _, entry := range o.LaunchEnv {
		g.env = append(g.env, string(entry))
	}
	p := g.newPlan(o.Request, true)
	p.id, p.input, p.decision, p.grants = o.Result.ID, o.Input, *o.Result.Decision, o.Grants
	for i, patterns := range o.Patterns {
		p.input.Facts.Commands[i].Patterns = patterns
	}
	err := g.prepare(p)
	if err == nil && p.dir != o.Dir {
		err = fmt.Errorf("the working directory %s has moved since the command was judged", o.Dir)
	}
	return g, p, err
}

func (o jobOrder) secretValues() (values []secrets.Secret) {
	for name, value := range o.Secrets {
		values = append(values, secrets.Secret{Name: name, Value: string(value)})
	}
	return values
}
