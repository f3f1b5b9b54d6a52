package rego_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/cover"

	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/rules/rulefiles"
	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/internal/rules/workbench"
)

// withLibrary is the built-in layer with the helper library and all their tests.
func withLibrary(t *testing.T) *ruleset.Layer {
	t.Helper()
	tests, err := os.ReadFile("lib/lib_test.rego")
	if err != nil {
		t.Fatal(err)
	}
	files := ruleset.Builtin().Map()
	files["lib/lib_test.rego"] = string(tests)
	layer, problems := ruleset.Parse(rulefiles.FromMap("", files), true)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return layer
}

// Enforcement skips these checks for the built-in layer, to start faster.
func TestRegoPassesStrictAndSchemaChecks(t *testing.T) {
	t.Parallel()
	if problems := withLibrary(t).Check(ruleset.NewCompiler().WithStrict(true)); len(problems) > 0 {
		t.Fatal(problems)
	}
}

func TestRegoHasNoLintFaults(t *testing.T) {
	t.Parallel()
	faults, _, err := workbench.Lint(rules.Layer{Files: ruleset.Builtin().Map(), Trusted: true})
	// Only the built-in layer has this set read by the engine.
	faults = slices.DeleteFunc(faults, func(p ruleset.Problem) bool { return strings.Contains(p.Message, "the set "+ruleset.Unallowed) })
	if err != nil || len(faults) > 0 {
		t.Fatal(faults, err)
	}
}

// The precompiled form of the built-in layer has no place for these.
func TestRegoUsesNothingThatPrecompilingLeavesOut(t *testing.T) {
	t.Parallel()
	for name, module := range withLibrary(t).Modules {
		if strings.HasSuffix(name, "_test.rego") {
			continue
		}
		ast.NewGenericVisitor(func(node any) bool {
			switch node := node.(type) {
			case *ast.With, *ast.TemplateString:
				t.Errorf("%s uses %v", name, node)
			case ast.Ref:
				if text := node.String(); text == "print" || strings.HasPrefix(text, "rego.metadata") {
					t.Errorf("%s uses %v", name, node)
				}
			}
			return false
		}).Walk(module)
	}
}

func TestRegoUnitTestsPass(t *testing.T) {
	t.Parallel()
	results, err := workbench.RunUnitTests(t.Context(), withLibrary(t), cover.New())
	report(t, results, err)
}

// The tables beside the rules are model-labelled. Those in testdata are the
// faults reported against other guards, and text that bash and the parser read differently.
func TestTablesGetTheirVerdicts(t *testing.T) {
	t.Parallel()
	source, err := rules.Read(nil)
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := source.Compile(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	results, err := workbench.RunTables(t.Context(), ".", compiled, nil)
	report(t, results, err)
}

func TestEveryRuleIsDocumentedAndInATableBesideIt(t *testing.T) {
	t.Parallel()
	for _, rule := range ruleset.Rules(ruleset.Builtin()) {
		if rule.Description == "" || rule.Hint == "" {
			t.Errorf("%s needs a description and a custom.hint in its METADATA", rule.ID)
		}
		table, _ := os.ReadFile(strings.TrimSuffix(rule.File, ".rego") + "_test.jsonl")
		if !strings.Contains(string(table), fmt.Sprintf(`"rule": %q`, rule.ID)) {
			t.Errorf("no line of the table beside %s wants %s", rule.File, rule.ID)
		}
	}
}

func report(t *testing.T, results []workbench.Result, err error) {
	t.Helper()
	if err != nil || len(results) == 0 {
		t.Fatalf("%d tests ran: %v", len(results), err)
	}
	for _, result := range results {
		if result.Failure != "" {
			t.Errorf("%s:%d: %q: %s", result.File, result.Line, result.Name, result.Failure)
		}
	}
}
