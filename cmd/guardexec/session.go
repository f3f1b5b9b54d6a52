package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/session"
)

func sessionCommands(a *app) []*cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "session",
		Short: "Show or clear what the policy remembers of an agent's session",
		Long: `Show or clear what policy rules have marked a session with. ID is the operator's or
the host's id for the session. Where they give none, it is AGENT@WORKSPACE.`,
	}
	withStore := func(do func(*cobra.Command, session.Store, []string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			settings, err := a.config()
			if err != nil {
				return err
			}
			return do(cmd, session.Store{Config: settings}, args)
		}
	}
	list := &cobra.Command{
		Use: "list", Short: "List the sessions that a policy rule has marked", Args: cobra.NoArgs,
		RunE: withStore(func(_ *cobra.Command, store session.Store, _ []string) error { return a.listSessions(store, asJSON) }),
	}
	show := &cobra.Command{
		Use: "show ID", Short: "Show a session's marks", Args: cobra.ExactArgs(1),
		RunE: withStore(func(_ *cobra.Command, store session.Store, args []string) error {
			return a.showSession(store, args[0], asJSON)
		}),
	}
	for _, shows := range []*cobra.Command{list, show} {
		shows.Flags().BoolVar(&asJSON, "json", false, "print JSON, with the time of each mark")
	}
	cmd.AddCommand(list, show, &cobra.Command{
		Use: "clear ID", Short: "Remove a session's marks", Args: cobra.ExactArgs(1),
		RunE: withStore(func(cmd *cobra.Command, store session.Store, args []string) error {
			if err := a.refuseIfGuarded(); err != nil {
				return err
			}
			record := audit.Record{Event: audit.SessionCleared, Session: args[0], By: []string{identity.Account()}}
			err := store.Clear(cmd.Context(), args[0], func() error { return auditlog.Append(cmd.Context(), store.Config, record) })
			if err == nil {
				a.printLine("Cleared the marks of %s.", args[0])
			}
			return err
		}),
	})
	return []*cobra.Command{cmd}
}

func (a *app) listSessions(store session.Store, asJSON bool) error {
	sessions, problems := store.List()
	for _, problem := range problems {
		a.say("warning: %v", problem)
	}
	if asJSON {
		return a.printJSON(append([]*session.Session{}, sessions...))
	}
	if len(sessions) == 0 {
		a.say("no session has marks")
	}
	for _, marked := range sessions {
		a.printSession(marked)
	}
	return nil
}

func (a *app) showSession(store session.Store, id string, asJSON bool) error {
	marked, err := store.Load(id)
	switch {
	case err != nil:
		return err
	case asJSON:
		return a.printJSON(marked)
	case len(marked.Layers) == 0:
		a.say("that session has no marks; `guardexec session list` names those that have")
	default:
		a.printSession(marked)
	}
	return nil
}

func (a *app) printSession(marked *session.Session) {
	a.printLine("%s", marked.ID)
	for _, layer := range marked.Layers {
		for _, name := range slices.Sorted(maps.Keys(layer.Marks)) {
			times := layer.Marks[name]
			a.printLine("  %s: %d, last at %s (%s)", name, len(times), times[len(times)-1], strings.TrimSpace(layer.Name+" "+layer.Dir))
		}
	}
}
