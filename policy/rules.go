package policy

import (
	"slices"

	"github.com/guardexec/guardexec/internal/ruleset"
)

// RuleIDs lists the ids of the built-in rules, sorted.
func RuleIDs() []string {
	var ids []string
	for _, rule := range ruleset.Rules(ruleset.Builtin()) {
		ids = append(ids, rule.ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Waivable reports whether a waiver can suspend the built-in rule with this
// id. A few hold whatever any layer or person says.
func Waivable(id string) bool {
	switch id {
	case "syntax.invalid", "syntax.ambiguous", "request.elevated", "ask.always":
		return false
	}
	return true
}
