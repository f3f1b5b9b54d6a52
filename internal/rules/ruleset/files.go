// Package ruleset loads, checks and queries one layer of Rego.
//
// Enforcement, the tests and the linter all load a layer through it, so they
// cannot disagree about what a directory holds.
package ruleset

import (
	"errors"

	"github.com/guardexec/guardexec/internal/rules/rulefiles"
)

type (
	// File is a Rego or data file of a layer.
	File = rulefiles.File
	// Files is the content of a layer.
	Files = rulefiles.Files
	// Problem is a fault at one place in a policy.
	Problem = rulefiles.Problem
)

// Builtin returns the files of the built-in layer, tests included.
func Builtin() Files { return rulefiles.Builtin() }

// Read is [rulefiles.Read], and reports a misplaced file as it does any other fault in a layer.
func Read(dir string, confined bool) (Files, error) {
	files, err := rulefiles.Read(dir, confined)
	if problem, found := errors.AsType[Problem](err); found {
		return files, Problems{problem}
	}
	return files, err
}
