package ruleset

import (
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Entry is one of the two packages that are evaluated.
type Entry string

// The entry packages.
const (
	Request Entry = "data.guardexec.request"
	Command Entry = "data.guardexec.command"
)

// The rules of an entry package that the engine reads.
const (
	Deny  = "deny"
	Ask   = "ask"
	Warn  = "warn"
	Waive = "waive"
	Allow = "allow"
	// Reviewable holds the ids of the rules that an automatic reviewer may answer.
	Reviewable = "reviewable"
	// Mark holds what to remember of the session.
	Mark = "mark"
	// Network gives a command in the sandbox the network.
	Network = "allow_network"
	// Unallowed and Ungrantable are read from the built-in layer only.
	Unallowed   = "unallowed"
	Ungrantable = "ungrantable"
)

// EntryOf returns the entry package that a module belongs to, if any.
func EntryOf(module *ast.Module) (Entry, bool) {
	entry := Entry(module.Package.Path.String())
	return entry, entry == Request || entry == Command
}

// Name returns the first part of a rule's name.
func Name(rule *ast.Rule) string { return rule.Head.Ref()[0].Value.String() }

// IsOutput reports whether the engine reads the rules of that name.
func IsOutput(name string) bool { return isSet(name) || isFlag(name) }

func isSet(name string) bool {
	return holdsFindings(name) || name == Waive || name == Mark || name == Reviewable
}

func isFlag(name string) bool { return name == Allow || name == Network }

func holdsFindings(name string) bool { return name == Deny || name == Ask || name == Warn }

func checkModule(module *ast.Module, problems *Problems) {
	entry, ok := EntryOf(module)
	if !ok {
		if module.Package.Path.String() == "data."+root {
			problems.Add(module.Package.Location, "%s is reserved: %s", module.Package, whereRulesGo)
		}
		return
	}
	for _, rule := range module.Rules {
		checkRule(entry, rule, problems)
	}
	if entry == Request {
		ast.WalkTerms(module, func(term *ast.Term) bool {
			if ref, ok := term.Value.(ast.Ref); ok && ref.HasPrefix(ast.InputRootRef.Append(ast.StringTerm("command"))) {
				problems.Add(term.Location, "input.command exists only in package guardexec.command; here, use input.commands")
			}
			return false
		})
	}
}

const whereRulesGo = "rules belong in package guardexec.command or guardexec.request"

func checkRule(entry Entry, rule *ast.Rule, problems *Problems) {
	name, plain := Name(rule), len(rule.Head.Ref()) == 1 && len(rule.Head.Args) == 0
	switch {
	case strings.HasPrefix(name, locatedPrefix):
		problems.Add(rule.Location, "rule names that start with %s are reserved", locatedPrefix)
	case name == Allow && entry == Request:
		problems.Add(rule.Location, "allow exists only in package guardexec.command")
	case name == Allow && !plain:
		problems.Add(rule.Location, "allow is a plain rule: write `allow if { ... }`")
	case isFlag(name) || !IsOutput(name):
	case !plain || rule.Head.RuleKind() != ast.MultiValue:
		problems.Add(rule.Location, "%s is a set: write `%s contains ... if { ... }`", name, name)
	case name == Mark && ast.IsConstant(rule.Head.Key.Value):
		if _, err := markName(rule.Head.Key); err != nil {
			problems.Add(rule.Location, "%v", err)
		}
	case holdsFindings(name):
		if err := checkLiteralFinding(rule.Head.Key); err != nil {
			problems.Add(rule.Location, "%v", err)
		}
	}
}

func checkTestModule(module *ast.Module, problems *Problems) {
	for _, rule := range module.Rules {
		if _, ok := EntryOf(module); ok && IsOutput(Name(rule)) {
			problems.Add(rule.Location, "%s would never be enforced from a _test.rego file", Name(rule))
		}
	}
}

// checkPackagesAreUsed refuses a package that no entry package reaches, since
// its author believes that it is in force.
func checkPackagesAreUsed(modules map[string]*ast.Module, problems *Problems) {
	var reached, rest []*ast.Module
	for name, module := range modules {
		if _, ok := EntryOf(module); strings.HasSuffix(name, "_test.rego") || IsLibrary(module) {
			continue
		} else if ok {
			reached = append(reached, module)
		} else {
			rest = append(rest, module)
		}
	}
	for i := 0; i < len(reached) && len(rest) > 0; i++ {
		ast.WalkRefs(reached[i], func(ref ast.Ref) bool {
			if prefix := ref.GroundPrefix(); prefix.HasPrefix(ast.DefaultRootRef) && !ref.Equal(reached[i].Package.Path) {
				rest = slices.DeleteFunc(rest, func(module *ast.Module) bool {
					used := prefix.HasPrefix(module.Package.Path) || module.Package.Path.HasPrefix(prefix)
					if used {
						reached = append(reached, module)
					}
					return used
				})
			}
			return false
		})
	}
	for _, module := range rest {
		problems.Add(module.Package.Location, "%s would never be evaluated: %s, and a helper package must be imported from there",
			module.Package, whereRulesGo)
	}
}
