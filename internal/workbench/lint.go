package workbench

import (
	"errors"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/guardexec/guardexec/internal/nearest"
	"github.com/guardexec/guardexec/internal/ruleset"
	"github.com/guardexec/guardexec/policy"
)

// Lint checks a layer. Faults are what stops it loading or keeps a rule from
// ever working; remarks are matters of style.
func Lint(source policy.Layer) (faults, remarks ruleset.Problems, err error) {
	files := ruleset.FromMap(source.Dir, source.Files)
	if source.Files == nil {
		files, err = ruleset.Read(source.Dir, source.Name == "project")
		if errors.As(err, &faults) {
			return faults, nil, nil
		} else if err != nil {
			return nil, nil, err
		}
	}
	layer, faults := ruleset.Parse(files, true)
	parsed := len(faults) == 0
	compiler := ruleset.NewCompiler()
	if faults = append(faults, layer.Check(compiler)...); len(faults) == 0 {
		remarks = layer.Check(ruleset.NewCompiler().WithStrict(true))
	}
	trusted := source.Trusted || source.TrustedDigest == files.Digest()
	l := linter{layer: layer, builtin: ruleset.Rules(ruleset.Builtin()), trusted: trusted, faults: faults, remarks: remarks}
	for _, file := range files.List {
		if module := layer.Modules[files.Path(file)]; module != nil && !file.IsTest() {
			l.checkRules(module)
			// The compiled form has its imports resolved.
			if compiled := compiler.Modules[files.Path(file)]; parsed && compiled != nil {
				l.checkData(compiled, compiler)
			}
			checkValues(module, &l.faults)
		}
	}
	return l.faults.Sorted(), l.remarks.Sorted(), nil
}

type linter struct {
	layer           *ruleset.Layer
	builtin         []ruleset.Rule
	trusted         bool
	faults, remarks ruleset.Problems
}

func (l *linter) checkRules(module *ast.Module) {
	entry, ok := ruleset.EntryOf(module)
	if !ok {
		return
	}
	for _, rule := range module.Rules {
		name := ruleset.Name(rule)
		if (name == ruleset.Allow || name == ruleset.Waive) && !l.trusted {
			l.remarks.Add(rule.Location, "%s has no effect while this layer is not trusted", name)
		}
		switch {
		case name == ruleset.Waive && rule.Head.Key != nil:
			l.checkWaiver(entry, rule)
		case ruleset.IsOutput(name) || strings.HasPrefix(name, "test_") || l.mentions(name):
		case rule.Head.RuleKind() == ast.MultiValue:
			l.faults.Add(rule.Location, "nothing reads the set %s; only deny, ask, warn and waive are evaluated", name)
		default:
			l.remarks.Add(rule.Location, "nothing uses the rule %s", name)
		}
	}
}

// mentions reports whether any rule, other than a test, could refer to the name.
func (l *linter) mentions(name string) (found bool) {
	for path, module := range l.layer.Modules {
		for _, rule := range module.Rules {
			if ruleset.Name(rule) == name || strings.HasSuffix(path, "_test.rego") {
				continue
			}
			ast.WalkTerms(rule, func(term *ast.Term) bool {
				found = found || term.Value.Compare(ast.Var(name)) == 0 || term.Value.Compare(ast.String(name)) == 0
				return found
			})
		}
	}
	return found
}

func (l *linter) checkWaiver(entry ruleset.Entry, rule *ast.Rule) {
	for _, term := range valuesOf(rule.Head.Key, rule.Body) {
		id, ok := term.Value.(ast.String)
		i := slices.IndexFunc(l.builtin, func(r ruleset.Rule) bool { return r.ID == string(id) })
		switch {
		case !ok:
			l.faults.Add(term.Location, "waive holds rule ids, which are strings")
		case i < 0:
			l.faults.Add(term.Location, "waives %v, which is not a built-in rule (the nearest is %q)", id, nearest.Name(string(id), policy.RuleIDs()))
		case !policy.Waivable(string(id)):
			l.faults.Add(term.Location, "the rule %v cannot be waived", id)
		case l.builtin[i].Entry != entry:
			l.faults.Add(term.Location, "a waiver of %v belongs in package %s", id, strings.TrimPrefix(string(l.builtin[i].Entry), "data."))
		}
	}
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

// checkData finds references to data that nothing provides, which silently
// keep a rule from firing.
func (l *linter) checkData(module *ast.Module, compiler *ast.Compiler) {
	for _, rule := range module.Rules {
		ast.WalkTerms(rule, func(term *ast.Term) bool {
			ref, ok := term.Value.(ast.Ref)
			if !ok || !ref.HasPrefix(ast.DefaultRootRef) {
				return false
			}
			ref = ref.GroundPrefix()
			if _, err := l.layer.Data.Find(ref[1:]); err != nil && len(compiler.GetRules(ref)) == 0 {
				at := term.Location
				if at == nil {
					at = rule.Location
				}
				l.faults.Add(at, "no rule and no data.json or data.yaml defines %v", ref)
			}
			return false
		})
	}
}
