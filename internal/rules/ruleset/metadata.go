package ruleset

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Rule describes a rule id, from the METADATA block above its first definition.
type Rule struct {
	ID string
	// Set is Deny, Ask, Warn or Unallowed.
	Set         string
	Entry       Entry
	File        string
	Line        int
	Description string
	// Hint is custom.hint. It serves every finding that brings none.
	Hint string
	// Tools is custom.tools. Of the built-in rules, only those that have it judge an agent's other tools.
	Tools bool
}

// Verdict is "deny", "ask" or "warn".
func (r Rule) Verdict() string {
	if r.Set == Unallowed {
		return Ask
	}
	return r.Set
}

// Rules lists the rule ids that are written out in the files.
func Rules(files Files) []Rule {
	var rules []Rule
	for _, file := range files.List {
		if file.IsRego() && !file.IsTest() {
			rules = append(rules, rulesIn(file)...)
		}
	}
	return rules
}

// BuiltinIDs lists the ids of the built-in rules, sorted.
func BuiltinIDs() []string {
	var ids []string
	for _, rule := range Rules(Builtin()) {
		ids = append(ids, rule.ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Waivable reports whether a waiver can suspend the built-in rule with this id.
func Waivable(id string) bool {
	switch id {
	case "syntax.invalid", "syntax.ambiguous", "request.elevated", "ask.always":
		return false
	}
	return true
}

func rulesIn(file File) []Rule {
	module, err := parseModule(file.Name, file.Source())
	if err != nil {
		return nil // loading the layer reports it
	}
	entry, _ := EntryOf(module)
	var rules []Rule
	for _, definition := range module.Rules {
		id, set := literalID(definition), Name(definition)
		if id == "" || !holdsFindings(set) && set != Unallowed || slices.ContainsFunc(rules, func(r Rule) bool { return r.ID == id }) {
			continue
		}
		rule := Rule{ID: id, Set: set, Entry: entry, File: file.Name, Line: definition.Location.Row}
		for _, annotations := range definition.Annotations {
			rule.Description = annotations.Description
			rule.Hint, _ = annotations.Custom["hint"].(string)
			rule.Tools, _ = annotations.Custom["tools"].(bool)
		}
		rules = append(rules, rule)
	}
	return rules
}

func literalID(rule *ast.Rule) (id string) {
	ast.WalkTerms(rule, func(term *ast.Term) bool {
		if object, ok := term.Value.(ast.Object); ok && id == "" {
			if value := object.Get(ast.InternedTerm("rule")); value != nil {
				id, _ = asString(value)
			}
		}
		return id != ""
	})
	return id
}

// metadata reads a file's metadata when one of its rules first fires. Parsing the
// YAML of every rule would slow down the commands that pass.
func (s *Set) metadata(file File, id string) Rule {
	rules, ok := s.documented.Load(file.Name)
	if !ok {
		rules, _ = s.documented.LoadOrStore(file.Name, rulesIn(file))
	}
	for _, rule := range rules.([]Rule) {
		if rule.ID == id {
			return rule
		}
	}
	return Rule{}
}
