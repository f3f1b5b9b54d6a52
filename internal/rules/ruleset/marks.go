package ruleset

import (
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/guardexec/guardexec/internal/text/nearest"
)

const maxMarkBytes = 256

func markName(term *ast.Term) (string, error) {
	name, _ := asString(term)
	if name == "" || len(name) > maxMarkBytes {
		return "", fmt.Errorf("mark holds names, which are strings of 1 to %d bytes", maxMarkBytes)
	}
	return name, nil
}

// checkMarks finds rules that wait for a mark which their layer never sets.
func (l *Layer) checkMarks(problems *Problems) {
	var set []string
	computed := false
	for _, module := range l.enforced() {
		_, inEntry := EntryOf(module)
		for _, rule := range module.Rules {
			if !inEntry || Name(rule) != Mark || rule.Head.Key == nil {
				continue
			}
			if !l.Files.MayMark() {
				problems.Add(rule.Location, "write `mark contains` with nothing between the two words")
			}
			name, literal := asString(rule.Head.Key)
			set, computed = append(set, name), computed || !literal
		}
	}
	for _, module := range l.enforced() {
		for _, term := range marksRead(module) {
			switch name, _ := asString(term); {
			case len(set) == 0:
				problems.Add(term.Location, "no rule of this layer sets the mark %q, and a layer sees only its own", name)
			case !computed && !slices.Contains(set, name):
				problems.Add(term.Location, "no rule of this layer sets the mark %q (the nearest is %q)", name, nearest.Name(name, set))
			}
		}
	}
}

// marksRead returns the names of marks that a module looks up, where they are written out.
func marksRead(module *ast.Module) (names []*ast.Term) {
	marks := ast.InputRootRef.Append(ast.StringTerm("session")).Append(ast.StringTerm("marks"))
	call := func(terms []*ast.Term) {
		if len(terms) > 1 && slices.Contains([]string{"lib.marked", "lib.mark_count", "lib.marks_within"}, terms[0].String()) {
			names = append(names, terms[1])
		}
	}
	ast.NewGenericVisitor(func(node any) bool {
		switch node := node.(type) {
		case ast.Ref:
			if len(node) > len(marks) && node.HasPrefix(marks) {
				names = append(names, node[len(marks)])
			}
		case ast.Call:
			call(node)
		case *ast.Expr:
			terms, _ := node.Terms.([]*ast.Term)
			call(terms)
		}
		return false
	}).Walk(module)
	return slices.DeleteFunc(names, func(term *ast.Term) bool {
		_, literal := asString(term)
		return !literal
	})
}
