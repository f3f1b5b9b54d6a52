package policy

import (
	"encoding/json"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/guardexec/guardexec/internal/ruleset"
)

// Documents returns Rego's input for each evaluation, as JSON: first for
// guardexec.request, then for guardexec.command with each command in turn.
func (in Input) Documents() ([]json.RawMessage, error) {
	var encoded []json.RawMessage
	for _, document := range documents(in) {
		value, err := ast.JSON(document.Value)
		if err != nil {
			return nil, err
		}
		text, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		encoded = append(encoded, text)
	}
	return encoded, nil
}

func documents(in Input) []*ast.Term {
	request := ast.Item(ast.InternedTerm("request"), ruleset.Term(in.Request))
	commands := ruleset.Term(in.Facts.Commands)
	all := []*ast.Term{ast.ObjectTerm(request,
		ast.Item(ast.InternedTerm("commands"), commands),
		ast.Item(ast.InternedTerm("unknowns"), ruleset.Term(in.Facts.Unknowns)),
	)}
	key := ast.InternedTerm("command")
	commands.Value.(*ast.Array).Foreach(func(command *ast.Term) {
		all = append(all, ast.ObjectTerm(request, ast.Item(key, command)))
	})
	return all
}
