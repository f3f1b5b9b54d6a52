package rules

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/policy"
)

// Document returns Rego's input as JSON: for guardexec.command with the command
// at that index of the facts, or for guardexec.request if the index is -1.
func Document(in policy.Input, command int) (json.RawMessage, error) {
	if command < wholeRequest || command >= len(in.Facts.Commands) {
		return nil, fmt.Errorf("the request has no command %d", command)
	}
	value, err := ast.JSON(documents(in)[command+1].Value)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(value)
	return text.Bytes(), err
}

// documents returns the input for the request, then that for each command.
func documents(in policy.Input) []*ast.Term {
	commands := ruleset.Term(in.Facts.Commands)
	request := ast.Item(ast.InternedTerm("request"), ruleset.Term(in.Request))
	list := ast.Item(ast.InternedTerm("commands"), commands)
	unknowns := ast.Item(ast.InternedTerm("unknowns"), ruleset.Term(in.Facts.Unknowns))
	all, key := []*ast.Term{ast.ObjectTerm(request, list, unknowns)}, ast.InternedTerm("command")
	commands.Value.(*ast.Array).Foreach(func(command *ast.Term) {
		all = append(all, ast.ObjectTerm(request, list, unknowns, ast.Item(key, command)))
	})
	return all
}
