package rules

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/guardexec/guardexec/internal/rules/gist"
	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/policy"
)

// Document returns Rego's input as JSON: for guardexec.command with the command
// at that index of the facts, or for guardexec.request if the index is -1.
// It shows the stored marks of all layers together.
func Document(in policy.Input, command int) (json.RawMessage, error) {
	if command < wholeRequest || command >= len(in.Facts.Commands) {
		return nil, fmt.Errorf("the request has no command %d", command)
	}
	marks := policy.Marks{}
	if in.Memory != nil {
		for _, layer := range slices.Sorted(maps.Keys(in.Memory.Layers)) {
			maps.Copy(marks, in.Memory.Layers[layer])
		}
	}
	value, err := ast.JSON(withMarks(documents(in)[command+1], marks).Value)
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
	session := ast.Item(ast.InternedTerm("session"), ruleset.Term(policy.Session{}))
	all, key := []*ast.Term{ast.ObjectTerm(request, list, unknowns, session)}, ast.InternedTerm("command")
	commands.Value.(*ast.Array).Foreach(func(command *ast.Term) {
		all = append(all, ast.ObjectTerm(request, list, unknowns, session, ast.Item(key, command)))
	})
	return all
}

// documents returns what the layers see, and what the built-in rules need to see of it.
func (e *evaluation) documents() (all, builtin []*ast.Term) {
	if !e.builtinAllows && gist.IsLarge(e.input) {
		if trimmed, ok := gist.Trim(e.input); ok {
			builtin = documents(trimmed)
		}
	}
	if all = builtin; all == nil || len(e.layers) > 0 {
		all = documents(e.input)
	}
	if builtin == nil {
		builtin = all
	}
	return all, builtin
}

// withMarks returns a document as the layer that has these marks sees it.
func withMarks(document *ast.Term, marks policy.Marks) *ast.Term {
	if len(marks) == 0 {
		return document
	}
	var items [][2]*ast.Term
	document.Value.(ast.Object).Foreach(func(key, value *ast.Term) {
		if key.Value == ast.String("session") {
			value = ruleset.Term(policy.Session{Marks: marks})
		}
		items = append(items, ast.Item(key, value))
	})
	return ast.ObjectTerm(items...)
}
