// Package workbench tests, lints and replays policies before they are enforced.
package workbench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/cover"
	"github.com/open-policy-agent/opa/v1/tester"

	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/internal/session"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

const unitTestDeadline = 30 * time.Second

// Result is the outcome of one unit test or one line of a table.
type Result struct {
	File string
	Line int
	// Name is the test's name, or the command.
	Name string
	// Failure is empty if the test passed or was skipped.
	Failure string
	// Printed holds what the rules printed meanwhile.
	Printed  []string
	Skipped  bool
	Duration time.Duration
}

// Report is the outcome of a directory's tests.
type Report struct {
	Results []Result
	// Coverage has an entry for each file of rules.
	Coverage []Coverage
}

// Coverage says which lines of a file the unit tests and tables reached.
type Coverage struct {
	File    string
	Covered int
	Missed  []int
}

// Failures counts the tests that failed.
func (r Report) Failures() (count int) {
	for _, result := range r.Results {
		if result.Failure != "" {
			count++
		}
	}
	return count
}

// Percent is the share of all lines of rules that were reached.
func (r Report) Percent() float64 {
	var covered, missed int
	for _, file := range r.Coverage {
		covered, missed = covered+file.Covered, missed+len(file.Missed)
	}
	return percent(covered, covered+missed)
}

func percent(part, whole int) float64 {
	if whole == 0 {
		return 0
	}
	return 100 * float64(part) / float64(whole)
}

// Test runs the unit tests and the tables in dir, with its rules as a trusted
// layer above the built-in one. A layer that does not load is a ruleset.Problems.
func Test(ctx context.Context, dir string, specs *parse.Specs) (Report, error) {
	files, err := ruleset.Read(dir, false)
	if err != nil {
		return Report{}, err
	}
	layer, problems := ruleset.Parse(files, true)
	if len(problems) > 0 {
		return Report{}, problems.Sorted()
	}
	compiled, err := compile(ctx, rules.Layer{Name: "tested", Dir: dir, Files: files.Map(), Trusted: true})
	if err != nil {
		return Report{}, err
	}
	tracer := cover.New()
	units, err := RunUnitTests(ctx, layer, tracer)
	if err != nil {
		return Report{}, err
	}
	tables, err := RunTables(ruleset.WithTracer(ctx, tracer), dir, compiled, specs)
	return Report{Results: slices.Concat(units, tables), Coverage: coverage(layer, tracer)}, err
}

func compile(ctx context.Context, layers ...rules.Layer) (*rules.Policy, error) {
	source, err := rules.Read(layers)
	if err != nil {
		return nil, err
	}
	return source.Compile(ctx)
}

// RunUnitTests runs a layer's test_ rules with the compiler and the strictness
// of enforcement.
func RunUnitTests(ctx context.Context, layer *ruleset.Layer, tracer *cover.Cover) ([]Result, error) {
	store := layer.Store()
	txn, err := store.NewTransaction(ctx)
	if err != nil {
		return nil, err
	}
	defer store.Abort(ctx, txn)
	outcomes, err := tester.NewRunner().SetCompiler(ruleset.NewCompiler()).SetStore(store).SetModules(layer.Modules).
		StrictBuiltinErrors(true).CapturePrintOutput(true).SetTimeout(unitTestDeadline).SetCoverageQueryTracer(tracer).RunTests(ctx, txn)
	if err != nil {
		var problems ruleset.Problems
		problems.AddError(layer.Files.Dir, err)
		return nil, problems.Sorted()
	}
	var results []Result
	for outcome := range outcomes {
		result := Result{
			File: outcome.Location.File, Line: outcome.Location.Row, Name: outcome.Name,
			Skipped: outcome.Skip, Duration: outcome.Duration,
		}
		for line := range strings.Lines(string(outcome.Output)) {
			result.Printed = append(result.Printed, strings.TrimSuffix(line, "\n"))
		}
		if outcome.Error != nil {
			result.Failure = outcome.Error.Error()
		} else if outcome.Fail {
			result.Failure = "the test is false or undefined" + failedCases(outcome.SubResults)
		}
		results = append(results, result)
	}
	slices.SortFunc(results, func(a, b Result) int {
		if a.File != b.File {
			return strings.Compare(a.File, b.File)
		}
		return a.Line - b.Line
	})
	return results, nil
}

// failedCases names the failing cases of a parameterised test.
func failedCases(cases tester.SubResultMap) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		if cases[name].Fail {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " for " + strings.Join(names, ", ")
}

// RunTables judges the lines of every .jsonl file below dir, through the real parser.
func RunTables(ctx context.Context, dir string, compiled *rules.Policy, specs *parse.Specs) (_ []Result, err error) {
	rows, err := readTables(dir)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	machine, err := NewMachine()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, machine.Close()) }()
	machine.Specs = specs
	results := make([]Result, len(rows))
	sessions := map[[2]string]*session.Session{}
	for i, row := range rows {
		key := [2]string{row.file, row.Session}
		if sessions[key] == nil || row.Session == "" {
			sessions[key] = &session.Session{ID: row.Session}
		}
		var printed Printed
		start := time.Now()
		failure := machine.try(ruleset.WithPrinter(ctx, printed.Add), compiled, row, sessions[key])
		results[i] = Result{File: row.file, Line: row.line, Name: row.Command, Failure: failure, Printed: printed.Lines(), Duration: time.Since(start)}
	}
	return results, nil
}

// try returns why a row fails, or nothing. What asks is taken to be approved, and so marks the session.
func (m *Machine) try(ctx context.Context, compiled *rules.Policy, row row, marks *session.Session) string {
	if row.err != nil {
		return row.err.Error()
	}
	input, err := m.Input(ctx, row.Case)
	if err != nil {
		return err.Error()
	}
	input.Memory = &policy.Memory{ID: marks.ID, Layers: map[string]policy.Marks{}}
	for _, layer := range marks.Layers {
		input.Memory.Layers[layer.Name] = layer.Marks
	}
	decision, err := compiled.Evaluate(ctx, input)
	if err == nil && decision.Verdict != policy.Deny {
		err = marks.Add(session.Batch{Time: input.Request.Time, Marks: decision.Marks})
	}
	if err != nil {
		return err.Error()
	}
	if mismatch := row.mismatch(decision); mismatch != "" && row.Why != "" {
		return fmt.Sprintf("%s (%s)", mismatch, row.Why)
	}
	return row.mismatch(decision)
}

func coverage(layer *ruleset.Layer, tracer *cover.Cover) []Coverage {
	rules := map[string]*ast.Module{}
	for _, file := range layer.Files.List {
		if path := layer.Files.Path(file); file.IsRego() && !file.IsTest() && !ruleset.IsLibrary(layer.Modules[path]) {
			rules[path] = layer.Modules[path]
		}
	}
	report := tracer.Report(rules)
	var files []Coverage
	for _, path := range slices.Sorted(maps.Keys(rules)) {
		missed := lines(report.Files[path].NotCovered)
		reached := slices.DeleteFunc(lines(report.Files[path].Covered), func(line int) bool { return slices.Contains(missed, line) })
		files = append(files, Coverage{File: path, Covered: len(reached), Missed: missed})
	}
	return files
}

func lines(ranges []cover.Range) []int {
	var rows []int
	for _, r := range ranges {
		for row := r.Start.Row; row <= r.End.Row; row++ {
			rows = append(rows, row)
		}
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}
