package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/rules/bundle"
	"github.com/guardexec/guardexec/internal/rules/rulefiles"
	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

type bundleFlags struct {
	key, output, people, shadow string
	revision                    uint64
	noPeople                    bool
}

func policyBundleCommand(a *app) *cobra.Command {
	var flags bundleFlags
	cmd := &cobra.Command{
		Use:   "bundle DIR --key FILE",
		Short: "Build a signed OPA bundle of a policy, for other machines",
		Long: `Build a signed OPA bundle of the rules and data in DIR. Tests are left out.

Nothing is signed if the rules or the shadow rules have a lint error, fail one of
their tests, or fail with an error on any of about 25 everyday commands. Their
approvers are checked against --people.

The file of --people is written like the configuration, and is added to each
machine's. It can hold only [[approvers]], [[delegates]], [[reviewers]],
[[requesters]], [[nodes]], and under [approvals] revoked_keys, ask_owner, max_term
and forbidden_grants. Of two terms, the shorter holds. People and shadow rules travel
in the signed manifest's metadata.

A bundle without people replaces one with people only if it was built with
--no-people. Otherwise every machine refuses it, and so does the build, if it would
overwrite one with people or one is in force here. The build names each approver of
that bundle whom it removes.`,
		Example: `  guardexec policy bundle keygen signing.key
  guardexec policy bundle ./policy --key signing.key --people people.toml -o bundle.tar.gz
  guardexec policy bundle publish bundle.tar.gz`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || flags.key == "" {
				return errors.New("name the policy's directory and --key; `guardexec policy bundle keygen FILE` makes a key")
			}
			if !cmd.Flags().Changed("revision") {
				flags.revision = uint64(time.Now().UnixMilli())
			}
			return a.buildBundle(cmd.Context(), args[0], flags)
		},
	}
	cmd.Flags().StringVar(&flags.key, "key", "", "PEM `file` of the private key that signs")
	cmd.Flags().StringVarP(&flags.output, "output", "o", "bundle.tar.gz", "`file` to write")
	cmd.Flags().Uint64Var(&flags.revision, "revision", 0, "a `number` higher than that of any earlier bundle (default: the time in milliseconds)")
	cmd.Flags().StringVar(&flags.people, "people", "", "TOML `file` with approvers, delegates, requesters and revoked keys")
	cmd.Flags().StringVar(&flags.shadow, "shadow", "", "`directory` of further rules, to be audited and not enforced")
	cmd.Flags().BoolVar(&flags.noPeople, "no-people", false, "remove the people that an earlier bundle brought")
	cmd.MarkFlagsMutuallyExclusive("people", "no-people")
	cmd.AddCommand(&cobra.Command{
		Use:   "keygen FILE",
		Short: "Make a key pair for signing bundles",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := bundle.GenerateKey(args[0]); err != nil {
				return err
			}
			a.printLine("Sign with %s, and keep it off the guarded machines. List %[1]s.pub in their policy.keys.", args[0])
			return nil
		},
	}, &cobra.Command{
		Use:   "publish FILE",
		Short: "Send a bundle to the machines that follow NATS",
		Long: `Send a bundle to the machines that follow NATS. This needs an approver's or a
broker's login, and a running broker whose own configuration has policy.keys. The
broker verifies the bundle and keeps it in the JetStream bucket GUARDEXEC_POLICY.
The exit status is 0 once it is there.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.publishBundle(cmd.Context(), args[0]) },
	}, &cobra.Command{
		Use:   "status",
		Short: "Look for a newer bundle now, and show the one in force",
		Long:  "Look for a newer bundle now, and show the one in force. The exit status is 1 if there is\nnone, or if a source is out of reach or its bundle was refused.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.bundleStatus(cmd.Context()) },
	})
	return cmd
}

func (a *app) buildBundle(ctx context.Context, dir string, flags bundleFlags) error {
	key, err := bundle.ReadPrivateKey(flags.key)
	if err != nil {
		return err
	}
	content := bundle.Bundle{Revision: flags.revision, NoPeople: flags.noPeople}
	if content.Files, err = readWorkingPolicy(dir); err != nil {
		return err
	}
	if flags.shadow != "" {
		if content.Shadow, err = readWorkingPolicy(flags.shadow); err != nil {
			return err
		}
	}
	if flags.people != "" {
		text, err := textfile.Read(flags.people, rulefiles.MaxBytes)
		if err != nil {
			return err
		}
		content.People = string(text)
	}
	people, err := config.People(flags.people, content.People)
	if err != nil {
		return err
	}
	if err := a.vetPeople(&content, people, flags.output); err != nil {
		return err
	}
	for _, tested := range slices.DeleteFunc([]string{dir, flags.shadow}, func(name string) bool { return name == "" }) {
		if err := a.vetPolicy(ctx, tested, people); err != nil {
			return fmt.Errorf("nothing was signed: %w", err)
		}
	}
	packed, err := content.Build(key)
	if err != nil {
		return err
	}
	if err := statefile.Replace(flags.output, packed, 0o644); err != nil {
		return err
	}
	a.printLine("Wrote %s, revision %d.", flags.output, content.Revision)
	return nil
}

// readWorkingPolicy returns the files of a policy that compiles.
func readWorkingPolicy(name string) (map[string]string, error) {
	dir, err := policyDir(name)
	if err != nil {
		return nil, err
	}
	files, err := ruleset.Read(dir, false)
	if err == nil {
		_, err = ruleset.Compile(files)
	}
	if err != nil {
		return nil, fmt.Errorf("the policy is broken: %w", err)
	}
	return files.Map(), nil
}

func (a *app) publishBundle(ctx context.Context, path string) error {
	if err := a.refuseIfGuarded(); err != nil {
		return err
	}
	settings, err := a.config()
	if err != nil {
		return err
	}
	packed, err := bundle.ReadFile(path)
	if err != nil {
		return err
	}
	if err := bundle.Publish(ctx, settings, packed); err != nil {
		return err
	}
	a.printLine("Published %s.", path)
	if !settings.Policy.Follow {
		return nil
	}
	// The fleet has it whatever this machine makes of it, so that is no failure.
	_, troubles, err := bundle.Updater{Config: settings}.Status(ctx)
	if err != nil {
		troubles = append(troubles, err.Error())
	}
	for _, trouble := range troubles {
		a.say("warning: on this machine, %s", trouble)
	}
	return nil
}

func (a *app) bundleStatus(ctx context.Context) error {
	settings, err := a.freshConfig()
	if err != nil {
		return err
	}
	if !settings.Policy.Bundled() {
		a.printLine("This machine takes no bundle: neither policy.bundle nor policy.follow is set.")
		return nil
	}
	state, troubles, err := bundle.Updater{Config: settings}.Status(ctx)
	if err != nil {
		return err
	}
	if b := state.Bundle; b != nil {
		a.printLine("revision  %d", b.Revision)
		a.printLine("digest    %s", b.Digest())
		a.printLine("signer    %s", b.Signer)
	} else {
		troubles = append(troubles, "no bundle is in force, so every command is refused")
	}
	for _, trouble := range troubles {
		a.say("%s", trouble)
	}
	if len(troubles) > 0 {
		return exitFailed
	}
	return nil
}
