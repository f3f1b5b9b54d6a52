package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/team"
	"github.com/guardexec/guardexec/internal/team/admin"
	"github.com/guardexec/guardexec/internal/team/follow"
	"github.com/guardexec/guardexec/internal/team/join"
	"github.com/guardexec/guardexec/internal/team/keeper"
)

func teamCommands(a *app) []*cobra.Command {
	cmd := &cobra.Command{
		Use:   "team",
		Short: "Set up a team, invite and remove members, and give it a policy",
		Example: `  guardexec team init --listen approvals.example.com:4222; guardexec serve
  guardexec team invite alice --group sre     prints a token
  guardexec join TOKEN                        on the other machine`,
	}
	cmd.AddCommand(teamInitCommand(a), teamInviteCommand(a), teamRemoveCommand(a), teamListCommand(a), teamPolicyCommand(a), teamNATSCommand(a), teamLeaveCommand(a))
	return []*cobra.Command{cmd, joinCommand(a)}
}

// freshConfig loads the configuration with the team's newest list of people, if that can be had.
func (a *app) freshConfig() (*config.Config, error) {
	settings, err := a.config()
	if err != nil {
		return nil, err
	}
	settings, _ = follow.Refresh(context.Background(), settings) // whatever goes on to use NATS says what is wrong
	return settings, nil
}

// asAdmin runs a command that only the team's admin may give, in person.
func (a *app) asAdmin(run func(context.Context, *config.Config, []string) error) func(*cobra.Command, []string) error {
	return a.changingTeam(func(ctx context.Context, dirs config.Dirs, args []string) error {
		settings, err := config.Load(dirs)
		if err != nil {
			return err
		}
		if err := admin.Check(settings.Team); err != nil {
			return err
		}
		return run(ctx, settings, args)
	})
}

func teamInitCommand(a *app) *cobra.Command {
	var founding admin.Founding
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Set up a team with this machine as its admin, or move it",
		Long: `Found a team with this machine as its admin, who also asks and approves. Its NATS is
the one in this machine's service, with TLS, unless nats.url names another.

Run it again to move the team: it then prints a token for the members to follow with.

That token is no secret. Members then ship their logs and submit their pending requests again.
With --listen 0.0.0.0:PORT, tokens hold this machine's host name, unless you give --advertise.
Other NATS clients verify the embedded server with team/server.crt from the state directory.`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().StringVar(&founding.Listen, "listen", "", "`HOST:PORT` to listen on (default: a free port on loopback)")
	cmd.Flags().StringVar(&founding.Advertise, "advertise", "", "`HOST:PORT` at which members reach it, if that differs")
	cmd.Flags().StringVar(&founding.Name, "name", "", "your `name` in the team (default: admin)")
	cmd.Flags().StringSliceVar(&founding.Groups, "group", nil, "a `group` that you approve for (repeatable)")
	cmd.RunE = a.changingTeam(func(ctx context.Context, dirs config.Dirs, _ []string) error {
		m, moved, err := admin.Init(ctx, dirs, founding)
		if err != nil {
			return err
		}
		if _, err := a.awaitService(ctx); err != nil {
			return err
		}
		a.say("the team is at %s; back up %s, which has its key", m.Document.Server.URL, dirs.TeamDir())
		if host, _, _ := net.SplitHostPort(m.Listen); net.ParseIP(host).IsLoopback() && founding.Advertise == "" {
			a.say("only this machine can reach that address; `guardexec team init --listen HOST:PORT` opens it to others")
		}
		if !m.Document.Server.Embedded() {
			a.say("its servers need the settings that `guardexec team nats` prints")
		}
		if !moved {
			a.say("next: `guardexec serve`, and `guardexec team invite NAME`")
			return nil
		}
		a.say("invite again whoever has yet to join; each member follows with `guardexec join` and this token, which is no secret:")
		_, err = fmt.Fprintln(a.stdout, team.Token{Server: m.Document.Server, Key: m.Key}.Encode())
		return err
	})
	return cmd
}

func teamInviteCommand(a *app) *cobra.Command {
	var seat team.Seat
	var roles []string
	validity := config.Duration(24 * time.Hour)
	cmd := &cobra.Command{
		Use:   "invite NAME",
		Short: "Print a token with which one machine can join",
		Long: `Print a token with which one machine can join. It pins the server's TLS key and the team's
signing key. The machine makes its own keys, and sends only their public halves. It keeps its
settings, grants and log, and ships the whole log to the team.

With --person, it is a further machine of that person, who has the same groups on it and counts
once in a quorum. To change a member's roles, remove it and invite it again.`,
		Example: `  guardexec team invite alice --group sre
  guardexec team invite alice-desktop --person alice
  guardexec team invite ci --role requester
  guardexec team invite slack --role delegate --group sre`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringSliceVar(&seat.Groups, "group", nil, "a `group` of the approver, or that the delegate speaks for (repeatable)")
	cmd.Flags().StringSliceVar(&roles, "role", nil, "a `role`: "+team.Seat{Roles: team.Roles()}.RoleNames()+" (repeatable; default: the first two)")
	cmd.Flags().StringVar(&seat.Person, "person", "", "`name` of the person whose machine it is (default: NAME, for an approver)")
	cmd.Flags().Var(&validity, "for", "how long the token lasts: a `duration` like 1h or 7d")
	cmd.RunE = a.asAdmin(func(ctx context.Context, settings *config.Config, args []string) error {
		seat.Name = args[0]
		for _, role := range roles {
			seat.Roles = append(seat.Roles, team.Role(role))
		}
		token, err := admin.Invite(ctx, settings, seat, time.Duration(validity))
		if err != nil {
			return err
		}
		if err := admin.Apply(ctx, settings); err != nil {
			a.say("the token will not work until this is mended: %v", err)
		}
		if len(roles) == 0 {
			a.say("%s may ask, read the whole team's log, and approve anyone's requests, their own too, unless a rule says otherwise; --role requester only asks", seat.Name)
		}
		a.say("on %s's machine, run `guardexec join` with this token; it works once, until %s, for whoever has it", seat.Name, token.Expires.Local().Format(time.DateTime))
		_, err = fmt.Fprintln(a.stdout, token.Encode())
		return err
	})
	return cmd
}

func teamRemoveCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "remove NAME", Short: "Remove a member or an invitation, at once", Args: cobra.ExactArgs(1)}
	only := cmd.Flags().Bool("only", false, "keep the other machines of the person with that name")
	cmd.RunE = a.asAdmin(func(ctx context.Context, settings *config.Config, args []string) error {
		removed, err := admin.Remove(ctx, settings, args[0], *only)
		if err != nil {
			return err
		}
		if err := admin.Apply(ctx, settings); err != nil {
			return fmt.Errorf("the removal is saved, but may not be in force yet; the service keeps trying, and the same command tells when it is: %w", err)
		}
		if len(removed) == 0 {
			a.printLine("%s was removed before, and is shut out", args[0])
		}
		for _, seat := range removed {
			a.printLine("removed %s", seat.Name)
			if seat.Has(team.Broker) && !settings.Team.Document.Server.Embedded() {
				a.say("%s can let itself in until the servers drop its keys: give them what `guardexec team nats` now prints", seat.Name)
			}
		}
		return nil
	})
	return cmd
}

func teamNATSCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "nats",
		Short: "Print what the servers of an existing NATS need for this team",
		Long: `Print what the servers of an existing NATS need for this team: the account GUARDEXEC with
JetStream, an auth_callout through which the brokers admit members, and for each broker a user
in the system account, with which it disconnects removed members.

Each server names one broker as its issuer, so spread the servers over two or more brokers.
Users outside any account must be listed in auth_users to go on signing in.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			settings, err := a.config()
			if err != nil {
				return err
			}
			if settings.Team == nil || settings.Team.Document.Server.Embedded() {
				return errors.New("this machine has no team on an existing NATS; set nats.url and run `guardexec team init`")
			}
			_, err = fmt.Fprint(a.stdout, keeper.ServerSettings(settings.Team.Document))
			return err
		},
	}
}

func teamLeaveCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "leave",
		Short: "Leave the team, and go back to this machine's own settings",
		Args:  cobra.NoArgs,
		RunE: a.changingTeam(func(ctx context.Context, dirs config.Dirs, _ []string) error {
			if err := join.Leave(ctx, dirs); err != nil {
				return err
			}
			a.say("this machine is on its own again; the team lists it until its admin removes it")
			_, err := a.awaitService(ctx)
			return err
		}),
	}
}
