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
	"github.com/guardexec/guardexec/internal/team/admin"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

func teamPolicyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "policy DIR", Short: "Test and sign a policy, and have every member enforce it", Args: cobra.ExactArgs(1)}
	people := cmd.Flags().String("people", "", "TOML `file` with a bundle's further people and settings (default: those of the last)")
	cmd.RunE = a.asAdmin(func(ctx context.Context, settings *config.Config, args []string) error {
		if !slices.Contains(settings.Policy.Keys, config.Path(settings.Dirs.TeamDir().PublicKey())) {
			return errors.New("this machine takes another bundle, so it cannot keep the team's; remove policy.bundle and policy.follow")
		}
		revision := max(settings.Team.Document.Policy+1, uint64(time.Now().UnixMilli()))
		packed, err := a.signTeamPolicy(ctx, settings, args[0], *people, revision)
		if err != nil {
			return fmt.Errorf("nothing was signed: %w", err)
		}
		if err := publishTeamPolicy(ctx, settings, packed, revision); err != nil {
			return err
		}
		a.printLine("Published revision %d.", revision)
		return nil
	})
	return cmd
}

func (a *app) signTeamPolicy(ctx context.Context, settings *config.Config, dir, peopleFile string, revision uint64) ([]byte, error) {
	key, err := bundle.ReadPrivateKey(settings.Dirs.TeamDir().SigningKey())
	if err != nil {
		return nil, err
	}
	content := bundle.Bundle{Revision: revision}
	if content.Files, err = readWorkingPolicy(dir); err != nil {
		return nil, err
	}
	if peopleFile != "" {
		text, err := textfile.Read(peopleFile, rulefiles.MaxBytes)
		if err != nil {
			return nil, err
		}
		content.People, content.NoPeople = string(text), len(text) == 0
	} else if last, err := bundle.ReadFile(settings.Dirs.TeamDir().Policy()); err == nil {
		content.People = bundle.PeopleIn(last)
	}
	if err := a.vetPolicy(ctx, dir, settings); err != nil {
		return nil, err
	}
	return content.Build(key)
}

func publishTeamPolicy(ctx context.Context, settings *config.Config, packed []byte, revision uint64) error {
	if err := admin.Apply(ctx, settings); err != nil {
		return err
	}
	// The bundle goes first, since a member that is told of one refuses every command without it.
	if err := bundle.Publish(ctx, settings, packed); err != nil {
		return err
	}
	if err := statefile.Replace(settings.Dirs.TeamDir().Policy(), packed, 0o600); err != nil {
		return err
	}
	if _, err := (bundle.Updater{Config: settings}).Fetch(ctx); err != nil {
		return err
	}
	if err := admin.SetPolicy(ctx, settings, revision); err != nil {
		return err
	}
	return admin.Apply(ctx, settings)
}
