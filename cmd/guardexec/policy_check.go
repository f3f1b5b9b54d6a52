package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/rules/bundle"
	"github.com/guardexec/guardexec/internal/rules/layers"
	"github.com/guardexec/guardexec/internal/rules/layers/local"
	"github.com/guardexec/guardexec/internal/rules/rulefiles"
	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/internal/rules/workbench"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/text/textfile"
	"github.com/guardexec/guardexec/parse"
)

type policyTestFlags struct {
	verbose, coverage bool
	junit             string
	threshold         float64
}

func policyTestCommand(a *app) *cobra.Command {
	var flags policyTestFlags
	cmd := &cobra.Command{
		Use:   "test [DIR]",
		Short: "Run a policy's unit tests and tables",
		Long: `Run the Rego unit tests (*_test.rego) and the tables (*.jsonl) in DIR. The default
is the project's policy directory if there is one, else the user's.

A line of a table is like {"command": "git push", "want": "ask", "rule": "git.push"}.
It is parsed, never run, in a throw-away project, and judged by the built-in rules
and those in DIR, as a trusted layer. The exit status is 1 if a test fails, the
policy is broken or there is no test.

A line gives the command:
  command, argv  the text, or the words; one of them is required
  tool           makes it a write by that tool of an agent's, to the path in command
what is wanted:
  want           allow (the default), ask, deny, not-allow or not-deny
  rule           an id that must be among the findings or warnings
  finding        fields that one of those, of rule if given, must have, as
                 check --json shows them; its metadata may have more keys
  reason, hint, text, span, quorum, approvers, noDelegates, selfApproval
                 short for the same in finding
  marks, waived  exactly the marks that are set, and the rules that are waived
  grantable      whether an allow-always must be on offer
and the circumstances:
  branch         the branch that is checked out; the default is main
  files          content by path, in the project (~/project) or below ~/
  guard          paths in the project that count as guardexec's own
  cwd, env, stdin, secretRefs, pty, background, target, node, elevated, agent,
  session, description, metadata
                 as in a request
  profile, ask, secretPrograms, secretHosts, enforced, intercepted, undo, parents,
  time, user, person, groups, host
                 as in input.request
  kind, why, source
                 notes for the reader`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.testPolicy(cmd, args, flags) },
	}
	cmd.Flags().BoolVarP(&flags.verbose, "verbose", "v", false, "list the tests that pass too")
	cmd.Flags().BoolVar(&flags.coverage, "coverage", false, "list the lines that no test reaches")
	cmd.Flags().Float64Var(&flags.threshold, "threshold", 0, "fail if the coverage is below this `percentage`")
	cmd.Flags().StringVar(&flags.junit, "junit", "", "also write JUnit XML to this `file`")
	a.addWorkspaceFlag(cmd)
	return cmd
}

func (a *app) testPolicy(cmd *cobra.Command, args []string, flags policyTestFlags) error {
	settings, root, err := a.project()
	if err != nil {
		return err
	}
	if len(args) == 0 {
		args = []string{filepath.Join(settings.Dirs.User, "policy")}
		if _, err := os.Stat(local.ProjectPolicy(root)); root != "" && err == nil {
			args[0] = local.ProjectPolicy(root)
		} else if _, err := os.Stat(args[0]); errors.Is(err, fs.ErrNotExist) {
			a.say("there are no tests, since neither the project nor %s holds a policy; name its directory", args[0])
			return exitFailed
		}
	}
	dir, err := policyDir(args[0])
	if err != nil {
		return err
	}
	specs, err := parse.LoadSpecs(scope.SpecDirs(settings)...)
	if err != nil {
		return err
	}
	report, err := workbench.Test(cmd.Context(), dir, specs)
	if problems, broken := errors.AsType[ruleset.Problems](err); broken {
		for _, problem := range problems {
			report.Results = append(report.Results, workbench.Result{File: problem.File, Line: problem.Line, Name: "the policy loads", Failure: problem.Message})
		}
	} else if err != nil {
		return err
	}
	if err := writeJUnit(flags.junit, report); err != nil {
		return err
	}
	return a.printTestReport(dir, report, flags)
}

func writeJUnit(path string, report workbench.Report) error {
	if path == "" {
		return nil
	}
	text, err := report.JUnit()
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}

func (a *app) printTestReport(dir string, report workbench.Report, flags policyTestFlags) error {
	skipped := 0
	for _, result := range report.Results {
		switch {
		case result.Failure != "":
			a.printLine("FAIL %s:%d: %s", result.File, result.Line, result.Name)
			a.printLine("     %s", result.Failure)
		case result.Skipped:
			skipped++
			a.printLine("skip %s:%d: %s", result.File, result.Line, result.Name)
		case flags.verbose || len(result.Printed) > 0:
			a.printLine("ok   %s:%d: %s", result.File, result.Line, result.Name)
		}
		for _, line := range result.Printed {
			a.printLine("     | %s", line)
		}
	}
	for _, file := range report.Coverage {
		if flags.coverage && len(file.Missed) > 0 {
			a.printLine("%s: no test reaches lines %s", file.File, strings.Trim(fmt.Sprint(file.Missed), "[]"))
		}
	}
	failed := report.Failures()
	summary := fmt.Sprintf("%d passed, %d failed", len(report.Results)-failed-skipped, failed)
	if len(report.Coverage) > 0 {
		summary += fmt.Sprintf("; coverage %.1f%% of lines", report.Percent())
	}
	a.printLine("%s", summary)
	switch {
	case len(report.Results) == skipped:
		a.say("%s has no tests; add a *_test.rego file or a *.jsonl table", dir)
	case report.Percent() < flags.threshold:
		a.say("the coverage is below %g%%", flags.threshold)
	case failed == 0:
		return nil
	}
	return exitFailed
}

func policyLintCommand(a *app) *cobra.Command {
	var people string
	cmd := &cobra.Command{
		Use:   "lint [DIR...]",
		Short: "Find mistakes in a policy",
		Long: `Find what stops a policy from loading: a mistyped input field or
value, a wrong package, a finding without a reason, a waiver of no rule, data
that nothing defines. Also find rules that the listed approvers could never
satisfy: an approver or group that is not listed, or too large a quorum. That goes
by --people, or else by this machine's approvers if it lists any, and only where a
rule writes them out or takes them straight from data. doctor checks it too.

The default is every layer that applies here. The exit status is 1 if there is an
error. Warnings do not change it. They are for unused rules, variables and imports,
a test that does not compile, and allow or waive in a layer that is not trusted.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			toLint, err := a.layersToLint(cmd.Context(), args)
			if err != nil {
				return err
			}
			settings, err := a.withPeople(people)
			if err != nil {
				return err
			}
			return a.lint(toLint, settings)
		},
	}
	cmd.Flags().StringVar(&people, "people", "", "check the rules' approvers against this TOML `file`, not this machine's")
	a.addWorkspaceFlag(cmd)
	return cmd
}

// withPeople returns settings that hold only the people in a file, or else this machine's.
func (a *app) withPeople(file string) (*config.Config, error) {
	if file == "" {
		return a.config()
	}
	text, err := textfile.Read(file, rulefiles.MaxBytes)
	if err != nil {
		return nil, err
	}
	return config.People(file, string(text))
}

func (a *app) layersToLint(ctx context.Context, dirs []string) ([]rules.Layer, error) {
	if len(dirs) == 0 {
		settings, root, err := a.project()
		if err != nil {
			return nil, err
		}
		if settings, err = bundle.LoadConfig(ctx, settings.Dirs); err != nil {
			return nil, err
		}
		return layers.InForce(settings, root)
	}
	var named []rules.Layer
	for _, name := range dirs {
		dir, err := policyDir(name)
		if err != nil {
			return nil, err
		}
		named = append(named, rules.Layer{Dir: dir, Trusted: true})
	}
	return named, nil
}

func (a *app) lint(toLint []rules.Layer, settings *config.Config) error {
	var errorCount, warningCount int
	for _, layer := range toLint {
		faults, remarks, err := workbench.Lint(layer)
		if err != nil {
			return err
		}
		faults = append(faults, workbench.Unanswerable(layer, settings)...)
		for _, fault := range faults {
			a.printLine("%s", fault)
		}
		for _, remark := range remarks {
			remark.Message = "warning: " + remark.Message
			a.printLine("%s", remark)
		}
		errorCount, warningCount = errorCount+len(faults), warningCount+len(remarks)
	}
	a.printLine("errors: %d, warnings: %d", errorCount, warningCount)
	if errorCount > 0 {
		return exitFailed
	}
	return nil
}
