package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/rules/layers/local"
	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/internal/rules/trust"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/policy/rego"
)

// exitFailed is the status of a test or lint run that found a fault.
const exitFailed = exitStatus(1)

func policyCommands(a *app) []*cobra.Command {
	cmd := &cobra.Command{Use: "policy", Short: "Inspect, test, trust and distribute policies, written in Rego"}
	cmd.AddCommand(
		policyInputCommand(a), policySchemaCommand(a), policyRulesCommand(a), policyTestCommand(a), policyLintCommand(a),
		policyReplayCommand(a), policyTrustCommand(a), policyBundleCommand(a),
	)
	return []*cobra.Command{cmd}
}

func policyInputCommand(a *app) *cobra.Command {
	var index int
	var all bool
	var options guardexec.CheckOptions
	cmd := &cobra.Command{
		Use:   "input [flags] (-c TEXT | -- PROGRAM ARG... | --request FILE)",
		Short: "Print what Rego sees for a command",
		Long: `Print the input that Rego sees, as JSON. Nothing runs.

guardexec.command is evaluated once for each of input.commands, with that one as
input.command. This prints the input for the first, unless --index picks another.
The same document serves guardexec.request. It shows the stored marks of all
layers together.`,
		Example: "  guardexec policy input -c 'git push' | opa eval -I -d POLICY_DIR data.guardexec.command",
	}
	cmd.Flags().IntVar(&index, "index", 0, "which of input.commands to give as input.command, from `0`")
	cmd.Flags().BoolVar(&all, "all", false, "print the input for every command, one a line")
	cmd.Flags().BoolVar(&options.Enforced, "enforced", false, "describe the request as run would, with the exec gate and the sandbox")
	flags := a.addRequestFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("index", "all")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request, err := flags.request(args)
		if err != nil {
			return err
		}
		guard, err := a.guard()
		if err != nil {
			return err
		}
		explanation, err := guard.Explain(cmd.Context(), request, options)
		if err != nil {
			return err
		}
		count := len(explanation.Input.Facts.Commands)
		if all {
			return a.printInputs(explanation.Input)
		}
		if index < 0 || index >= max(count, 1) {
			return fmt.Errorf("--index is %d, and the request has %d commands, counted from 0", index, count)
		}
		if count > 1 && !cmd.Flags().Changed("index") {
			a.say("this is the input for the first of %d commands; see --index and --all", count)
		}
		document, err := inputDocument(explanation.Input, min(index, count-1))
		if err != nil {
			return err
		}
		return a.printIndented(document)
	}
	return cmd
}

// inputDocument is what Rego sees of one command, less the credentials that came from scripts on disk.
func inputDocument(input policy.Input, index int) (json.RawMessage, error) {
	document, err := rules.Document(input, index)
	if err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	err = safetext.WriteJSON(&encoded, document, "")
	return tokenmask.Inherited(input.Facts.Inherited).OnlyTokens().Facts(encoded.Bytes()), err
}

func (a *app) printInputs(input policy.Input) error {
	for i := range input.Facts.Commands {
		document, err := inputDocument(input, i)
		if err == nil {
			err = a.printJSON(document)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *app) printIndented(value any) error { return safetext.WriteJSON(a.stdout, value, "  ") }

// printLine writes one line for people on stdout, escaping whatever it quotes.
func (a *app) printLine(format string, args ...any) {
	fmt.Fprintln(a.stdout, safetext.Line(fmt.Sprintf(format, args...)))
}

func policySchemaCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of what Rego sees",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprint(a.stdout, rego.Schema)
			return err
		},
	}
}

func policyRulesCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "rules [FILE]",
		Short: "List the built-in rules, or print one of their files",
		Example: `  guardexec policy rules
  guardexec policy rules git.rego
  guardexec policy rules lib.rego     the helper library`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				for _, rule := range ruleset.Rules(ruleset.Builtin()) {
					a.printLine("%-24s %-4s  %-26s %s", rule.ID, rule.Verdict(), fmt.Sprintf("%s:%d", rule.File, rule.Line), rule.Description)
				}
				return nil
			}
			files := ruleset.Builtin().Map()
			files["lib.rego"] = rego.Library
			name, _, _ := strings.Cut(args[0], ":")
			if files[name] == "" {
				return fmt.Errorf("no built-in file is named %q; `guardexec policy rules` lists them", name)
			}
			_, err := fmt.Fprint(a.stdout, files[name])
			return err
		},
	}
}

func policyTrustCommand(a *app) *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust [--revoke]",
		Short: "Trust this workspace's policy, which otherwise can only tighten",
		Long: `Let the policy in .guardexec/policy allow and waive, as it is now. Until then, and
after any change to its files, it can only tighten. Read the files first.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.refuseIfGuarded(); err != nil {
				return err
			}
			return a.trustProject(cmd, revoke)
		},
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "withdraw the trust")
	a.addWorkspaceFlag(cmd)
	return cmd
}

func (a *app) addWorkspaceFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.operator.Workspace, "workspace", "", "the project's `directory` (default: the git root, else here)")
}

func (a *app) trustProject(cmd *cobra.Command, revoke bool) error {
	settings, root, err := a.project()
	if err != nil {
		return err
	}
	if root == "" {
		return errors.New("there is no workspace here; go to the project, or name it with --workspace")
	}
	record := audit.Record{Event: audit.PolicyChanged, Workspace: root, Reason: "the project's policy is no longer trusted"}
	if !revoke {
		if record.Policy, err = a.reviewProject(cmd, settings, root); err != nil {
			return err
		}
		record.Reason = "the project's policy is trusted"
	}
	if err := auditlog.Append(cmd.Context(), settings, record); err != nil {
		return err
	}
	if revoke {
		a.printLine("The policy of %s can only tighten.", root)
		return trust.Revoke(settings.Dirs.State, root)
	}
	if err := trust.Trust(settings.Dirs.State, root, record.Policy); err != nil {
		return err
	}
	a.printLine("Trusted %s. It can allow and waive until one of its files changes.", record.Policy)
	return nil
}

// reviewProject lists the files of a project layer that works, and returns their digest.
func (a *app) reviewProject(cmd *cobra.Command, settings *config.Config, root string) (string, error) {
	if settings.Locked {
		return "", fmt.Errorf("%s sets locked = true, so a project's policy can only tighten", settings.Dirs.SystemFile())
	}
	dir := local.ProjectPolicy(root)
	files, err := ruleset.Read(dir, true)
	if err != nil {
		return "", err
	}
	if len(files.List) == 0 {
		return "", fmt.Errorf("%s holds no policy to trust", dir)
	}
	source, err := rules.Read([]rules.Layer{{Name: "project", Dir: dir, Files: files.Map()}})
	if err == nil {
		_, err = source.Compile(cmd.Context())
	}
	if err != nil {
		return "", err
	}
	for _, file := range files.List {
		a.printLine("%s", files.Path(file))
	}
	return files.Digest(), nil
}

// project returns the configuration and the workspace's root, if there is one.
func (a *app) project() (*config.Config, string, error) {
	settings, err := a.config()
	if err != nil {
		return nil, "", err
	}
	found, err := a.workspace(settings)
	return settings, found.Root, err
}

// policyDir refuses a name that is no directory, which would pass for an empty policy.
func policyDir(name string) (string, error) {
	if info, err := os.Stat(name); err != nil {
		return "", err
	} else if !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory; name the one that holds the policy", name)
	}
	return filepath.Clean(name), nil
}
