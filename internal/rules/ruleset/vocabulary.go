package ruleset

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/internal/text/nearest"
	"github.com/guardexec/guardexec/policy/rego"
)

// checkValues finds comparisons with a value that the field never has, such as
// `"publish" in input.command.effects`. The type checker sees only a string.
func (l *Layer) checkValues(module *ast.Module, problems *Problems) {
	check := func(field *ast.Term, values []*ast.Term) {
		name := inputField(field)
		if name == "" {
			return
		}
		known := vocabulary()[name]
		for _, term := range values {
			if value, ok := term.Value.(ast.String); ok && known != nil && !slices.Contains(known, string(value)) && !l.couldOwn(field, name) {
				problems.Add(term.Location, "%s never holds %v (the nearest is %q)", name, value, nearest.Name(string(value), known))
			}
		}
	}
	ast.WalkExprs(module, func(expr *ast.Expr) bool {
		if !expr.IsCall() || len(expr.Operands()) != 2 {
			return false
		}
		switch left, right := expr.Operand(0), expr.Operand(1); expr.Operator().String() {
		case ast.Equal.Name, ast.NotEqual.Name, ast.Equality.Name, ast.Member.Name:
			check(left, append(members(right), right))
			check(right, []*ast.Term{left})
		}
		return false
	})
}

// couldOwn reports whether a field may be one of the layer's own objects, such
// as the zone of a cluster in its data, and not the input's.
func (l *Layer) couldOwn(field *ast.Term, name string) (found bool) {
	if field.Value.(ast.Ref).HasPrefix(ast.InputRootRef) {
		return false
	}
	search := func(term *ast.Term) bool {
		object, ok := term.Value.(ast.Object)
		found = found || ok && object.Get(ast.StringTerm(name)) != nil
		return found
	}
	ast.WalkTerms(ast.NewTerm(l.Data), search)
	for _, module := range l.enforced() {
		ast.WalkTerms(module, search)
	}
	return found
}

// inputField returns the last part of a reference that looks like one to the input.
func inputField(term *ast.Term) string {
	ref, ok := term.Value.(ast.Ref)
	if !ok || len(ref) < 2 {
		return ""
	}
	name, _ := ref[len(ref)-1].Value.(ast.String)
	head := ref[0].Value.String()
	if (head == "input" || head == "command" || head == "request") && !slices.ContainsFunc(ref, isMap) || head != "data" && name == "zone" {
		return string(name)
	}
	return ""
}

// isMap reports whether a part of a reference names a map with free keys.
func isMap(part *ast.Term) bool {
	name, _ := part.Value.(ast.String)
	return name == "env" || name == "flags" || name == "secretPrograms" || name == "marks" || name == "metadata"
}

// vocabulary maps the names of fields to all the values that they can have.
var vocabulary = sync.OnceValue(func() map[string][]string {
	known := map[string][]string{"target": {"host", "sandbox", "node"}, "profile": {"default", "strict", "permissive"}}
	for _, effect := range spec.Effects() {
		known["effects"] = append(known["effects"], string(effect))
	}
	var schema struct {
		Definitions map[string]struct {
			Properties map[string]struct{ Enum []string }
		}
	}
	_ = json.Unmarshal([]byte(rego.Schema), &schema) // compiling has already read it
	for _, definition := range schema.Definitions {
		for name, property := range definition.Properties {
			known[name] = append(known[name], property.Enum...)
		}
	}
	return known
})
