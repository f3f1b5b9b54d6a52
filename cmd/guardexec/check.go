package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/internal/rules/workbench"
	"github.com/guardexec/guardexec/internal/text/explain"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/policy"
)

func checkCommands(a *app) []*cobra.Command {
	var asJSON, batch bool
	var options guardexec.CheckOptions
	cmd := &cobra.Command{
		Use:   "check [flags] (-c TEXT | -- PROGRAM ARG... | --request FILE | --batch)",
		Short: "Tell if a command is allowed, asks or is denied; nothing runs",
		Long: `Give the verdict on a command. Nothing runs, nobody is asked and nothing is recorded.

The exit status is 0 for allow, 75 for ask and 77 for deny.

It answers for a caller that will run the command itself. It names a grant that would cover the command,
without changing the verdict. With --batch the decisions come in order, and a bad or blank line gives
{"verdict": "deny", "error": ...}.`,
		Example: "  guardexec check -c 'git status && git push'",
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the decision as JSON")
	cmd.Flags().BoolVar(&batch, "batch", false, "read a JSON request a line from stdin and print a decision a line")
	cmd.Flags().BoolVar(&options.Enforced, "enforced", false, "answer as run would, counting on the exec gate and the sandbox")
	flags := a.addRequestFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if batch {
			if flags.sources(args) > 0 {
				return errors.New("--batch reads its requests from stdin and takes no command")
			}
			return a.checkBatch(cmd.Context(), flags, options)
		}
		request, err := flags.request(args)
		if err != nil {
			return err
		}
		return a.check(cmd.Context(), request, options, asJSON)
	}
	return []*cobra.Command{cmd}
}

func (a *app) check(ctx context.Context, request guardexec.Request, options guardexec.CheckOptions, asJSON bool) error {
	guard, err := a.guard()
	if err != nil {
		return err
	}
	var printed workbench.Printed
	explanation, err := guard.Explain(ruleset.WithPrinter(ctx, printed.Add), request, options)
	for _, line := range printed.Lines() {
		a.say("%s", tokenmask.Inherited(explanation.Input.Facts.Inherited).OnlyTokens().Hider()(line))
	}
	if err != nil {
		return err
	}
	if asJSON {
		err = a.printJSON(explanation.Decision)
	} else {
		for _, note := range explanation.Notes {
			a.say("warning: %s", note)
		}
		hide := tokenmask.Inherited(explanation.Input.Facts.Inherited).OnlyTokens().Hider()
		_, err = fmt.Fprint(a.stdout, hide(explain.Report(explanation.Input, explanation.Decision, a.colorful(a.stdout))))
	}
	switch {
	case err != nil:
		return err
	case explanation.Decision.Verdict == policy.Allow:
		return nil
	case explanation.Decision.Verdict == policy.Ask:
		return exitStatus(guardexec.ExitNeedsApproval)
	}
	return exitStatus(guardexec.ExitDenied)
}
