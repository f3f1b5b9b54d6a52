package main

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules/bundle"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/team"
	"github.com/guardexec/guardexec/internal/team/fleet"
	"github.com/guardexec/guardexec/internal/team/join"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

func joinCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "join TOKEN",
		Short: "Join a team, with the token that its admin gave you",
		Long:  "Join a team, with the token that `guardexec team invite` printed; - reads it from stdin.\nIf it is cut off, run it again.",
		Args:  cobra.MinimumNArgs(1),
		RunE: a.changingTeam(func(ctx context.Context, dirs config.Dirs, args []string) error {
			text := strings.Join(args, " ") // a mail may have broken it up
			if text == "-" {
				const limit = 64 << 10
				data, err := io.ReadAll(io.LimitReader(a.stdin, limit))
				if err != nil {
					return err
				}
				text = string(textfile.Clean(data))
			}
			token, err := team.ParseToken(text)
			if err != nil {
				return err
			}
			membership, err := join.Join(ctx, dirs, token)
			if err != nil {
				return err
			}
			a.say("this machine is in the team at %s, as %s", membership.Document.Server.URL, membership.Self.Describe())
			settings, err := a.awaitService(ctx)
			if err != nil {
				return err
			}
			if membership.Self.Has(team.Broker) && !membership.Document.Server.Embedded() {
				a.say("the servers must now list this broker, as `guardexec team nats` prints; then run `guardexec serve`")
			}
			if settings.Policy.Follow {
				if _, err := (bundle.Updater{Config: settings}).Fetch(ctx); err != nil {
					a.say("the team's policy has not arrived, and commands are refused until it does: %v", err)
				}
			}
			_ = fleet.Introduce(ctx, settings) // else its service does
			return nil
		}),
	}
}

// changingTeam runs a command that only a person may give, and that must work
// while the team and the configuration are at odds.
func (a *app) changingTeam(run func(context.Context, config.Dirs, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.refuseIfGuarded(); err != nil {
			return err
		}
		dirs, err := a.dirs()
		if err != nil {
			return err
		}
		return run(cmd.Context(), dirs, args)
	}
}

// awaitService returns the configuration after a change of team, once a running service has it too.
func (a *app) awaitService(ctx context.Context) (*config.Config, error) {
	settings, err := a.config()
	if err != nil {
		return nil, err
	}
	for _, ignored := range settings.Ignored {
		a.say("%s", ignored)
	}
	if err := service.AwaitTeam(ctx, settings); err != nil {
		a.sayError(err)
	}
	return settings, nil
}
