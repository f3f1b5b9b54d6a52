package ruleset

// This file finds rules that compile and yet can never do what their author meant.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/guardexec/guardexec/internal/text/nearest"
)

// enforced returns the layer's own modules, without tests and the library.
func (l *Layer) enforced() (modules []*ast.Module) {
	for _, file := range l.Files.List {
		if module := l.Modules[l.Files.Path(file)]; module != nil && !file.IsTest() {
			modules = append(modules, module)
		}
	}
	return modules
}

// checkIdleRules needs the modules as they were written.
func (l *Layer) checkIdleRules(problems *Problems) {
	for _, rule := range l.Unused() {
		_, inEntry := EntryOf(rule.Module)
		switch name, many := Name(rule), rule.Head.RuleKind() == ast.MultiValue; {
		case inEntry && (many || literalID(rule) != ""):
			problems.Add(rule.Location, "nothing reads the set %s; only deny, ask, warn, waive, reviewable and mark are evaluated", name)
		case !inEntry && holdsFindings(name):
			problems.Add(rule.Location, "nothing reads %s in %s: %s", name, rule.Module.Package, whereRulesGo)
		}
	}
	l.checkMarks(problems)
	for _, module := range l.enforced() {
		l.checkValues(module, problems)
		entry, inEntry := EntryOf(module)
		for _, rule := range module.Rules {
			if inEntry && Name(rule) == Waive && rule.Head.Key != nil {
				checkWaiver(entry, rule, problems)
			}
			if inEntry && Name(rule) == Reviewable && rule.Head.Key != nil {
				l.checkReviewable(entry, rule, problems)
			}
		}
	}
}

// Unused returns the rules that neither the engine reads nor any other rule
// could refer to. A use in a test does not count.
func (l *Layer) Unused() (unused []*ast.Rule) {
	mentioned := map[string]bool{}
	mention := func(term *ast.Term) bool {
		switch value := term.Value.(type) {
		case ast.Var:
			mentioned[string(value)] = true
		case ast.String:
			mentioned[string(value)] = true
		}
		return false
	}
	for _, module := range l.enforced() {
		for _, imported := range module.Imports {
			ast.WalkTerms(imported.Path, mention)
		}
		for _, rule := range module.Rules {
			for branch := rule; branch != nil; branch = branch.Else {
				ast.WalkTerms(branch.Body, mention)
				for _, term := range slices.Concat(branch.Head.Ref()[1:], ast.Ref{branch.Head.Key, branch.Head.Value}) {
					if term != nil {
						ast.WalkTerms(term, mention)
					}
				}
			}
		}
	}
	for _, module := range l.enforced() {
		_, inEntry := EntryOf(module)
		for _, rule := range module.Rules {
			name := Name(rule)
			if used := inEntry && IsOutput(name) || mentioned[name] || strings.HasPrefix(name, "test_"); !used {
				unused = append(unused, rule)
			}
		}
	}
	return unused
}

func checkWaiver(entry Entry, rule *ast.Rule, problems *Problems) {
	for _, term := range valuesOf(rule.Head.Key, rule.Body) {
		id, ok := term.Value.(ast.String)
		if !ok {
			problems.Add(term.Location, "waive holds rule ids, which are strings")
			continue
		}
		switch entries := builtinEntries(string(id)); {
		case len(entries) == 0:
			problems.Add(term.Location, "waives %v, which is not a built-in rule (the nearest is %q)", id, nearest.Name(string(id), BuiltinIDs()))
		case !Waivable(string(id)):
			problems.Add(term.Location, "the rule %v cannot be waived", id)
		case !slices.Contains(entries, entry):
			problems.Add(term.Location, "a waiver of %v belongs in package %s", id, strings.TrimPrefix(string(entries[0]), "data."))
		}
	}
}

// builtinEntries returns the packages that define a built-in rule. It parses
// only the files that could, since a caller is waiting.
func builtinEntries(id string) (entries []Entry) {
	candidates := slices.DeleteFunc(slices.Clone(Builtin().List), func(file File) bool { return !strings.Contains(file.Text, id) })
	for _, rule := range Rules(Files{List: candidates}) {
		if rule.ID == id {
			entries = append(entries, rule.Entry)
		}
	}
	return entries
}

// valuesOf returns the constants that a term stands for: itself, or those that
// the body gives it by `x := "a"` or `some x in ["a", "b"]`.
func valuesOf(term *ast.Term, body ast.Body) []*ast.Term {
	if _, ok := term.Value.(ast.Var); !ok {
		return constants(term)
	}
	var values []*ast.Term
	for _, expr := range body {
		if some, ok := expr.Terms.(*ast.SomeDecl); ok {
			if call, ok := some.Symbols[0].Value.(ast.Call); ok && len(call) == 3 && call[1].Equal(term) {
				values = append(values, members(call[2])...)
			}
		} else if expr.IsAssignment() && expr.Operand(0).Equal(term) {
			values = append(values, constants(expr.Operand(1))...)
		}
	}
	return values
}

func constants(terms ...*ast.Term) []*ast.Term {
	return slices.DeleteFunc(terms, func(term *ast.Term) bool { return !ast.IsConstant(term.Value) })
}

// members returns the constants in a literal array or set.
func members(term *ast.Term) []*ast.Term {
	var all []*ast.Term
	if collection, ok := term.Value.(interface{ Foreach(func(*ast.Term)) }); ok {
		collection.Foreach(func(member *ast.Term) { all = append(all, member) })
	}
	return constants(all...)
}

// checkData finds references to data that nothing provides. It reads the
// compiled modules, which have their imports resolved.
func (l *Layer) checkData(compiler *ast.Compiler, problems *Problems) {
	for _, module := range l.enforced() {
		for _, rule := range compiler.Modules[module.Package.Location.File].Rules {
			ast.WalkTerms(rule, func(term *ast.Term) bool {
				ref, ok := term.Value.(ast.Ref)
				if !ok || !ref.HasPrefix(ast.DefaultRootRef) {
					return false
				}
				ref = ref.GroundPrefix()
				if _, err := l.Data.Find(ref[1:]); err != nil && len(compiler.GetRules(ref)) == 0 {
					problems.Add(cmp.Or(term.Location, rule.Location), "no rule and no data.json or data.yaml defines %v; data files of other names are not read", ref)
				}
				return false
			})
		}
	}
}
