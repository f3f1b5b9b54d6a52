package workbench

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/policy"
)

// everyday holds commands of many shapes, a line each. They are only ever parsed.
//
//go:embed everyday.txt
var everyday string

// TryEveryday judges everyday commands, in case the layer's own tests have none. It wants
// no verdict in particular: it fails where a rule does, since that refuses the command.
func TryEveryday(ctx context.Context, layer rules.Layer) (err error) {
	compiled, err := compile(ctx, layer)
	if err != nil {
		return err
	}
	machine, err := NewMachine()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, machine.Close()) }()
	cases := []Case{{Command: "src/main.go", Tool: "write"}, {Command: "cc -c main.c", Intercepted: true, Enforced: policy.Enforced{Sandbox: true}}}
	for command := range strings.Lines(everyday) {
		cases = append(cases, Case{Command: strings.TrimSpace(command)})
	}
	for _, c := range cases {
		input, err := machine.Input(ctx, c)
		if err == nil {
			_, err = compiled.Evaluate(ctx, input)
		}
		if err != nil {
			return fmt.Errorf("on `%s`, %w", c.Command, err)
		}
	}
	return nil
}
