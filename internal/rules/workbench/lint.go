package workbench

import (
	"errors"
	"strings"

	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/rules/rulefiles"
	"github.com/guardexec/guardexec/internal/rules/ruleset"
)

// Lint checks a layer. Faults are exactly what stops it loading; remarks are
// matters of style, and of its tests.
func Lint(source rules.Layer) (faults, remarks ruleset.Problems, err error) {
	files, err := filesOf(source)
	if err == nil {
		_, err = ruleset.Compile(files)
	}
	if err != nil && !errors.As(err, &faults) {
		return nil, nil, err
	}
	layer, _ := ruleset.Parse(files, true) // its problems are among the faults
	if len(faults) == 0 {
		remarks = layer.Check(ruleset.NewCompiler().WithStrict(true))
		for _, rule := range layer.Unused() {
			if _, inEntry := ruleset.EntryOf(rule.Module); inEntry {
				remarks.Add(rule.Location, "nothing uses the rule %s", ruleset.Name(rule))
			}
		}
	}
	if !source.Trusted && source.TrustedDigest != files.Digest() {
		remarks = append(remarks, needingTrust(layer)...)
	}
	return faults, remarks.Sorted(), nil
}

func filesOf(source rules.Layer) (ruleset.Files, error) {
	if source.Files != nil {
		return rulefiles.FromMap(source.Dir, source.Files), nil
	}
	return ruleset.Read(source.Dir, source.Name == "project")
}

func needingTrust(layer *ruleset.Layer) (remarks ruleset.Problems) {
	for path, module := range layer.Modules {
		if _, inEntry := ruleset.EntryOf(module); !inEntry || strings.HasSuffix(path, "_test.rego") {
			continue
		}
		for _, rule := range module.Rules {
			if name := ruleset.Name(rule); name == ruleset.Allow || name == ruleset.Waive || name == ruleset.Reviewable {
				remarks.Add(rule.Location, "%s has no effect while this layer is not trusted", name)
			}
		}
	}
	return remarks
}
