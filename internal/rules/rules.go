package rules

import "github.com/guardexec/guardexec/internal/rules/ruleset"

// RuleIDs lists the ids of the built-in rules, sorted.
func RuleIDs() []string { return ruleset.BuiltinIDs() }

// Waivable reports whether a waiver can suspend the built-in rule with this
// id. A few hold whatever any layer or person says.
func Waivable(id string) bool { return ruleset.Waivable(id) }
