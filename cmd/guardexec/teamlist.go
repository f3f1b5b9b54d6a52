package main

import (
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/team"
	"github.com/guardexec/guardexec/internal/team/admin"
	"github.com/guardexec/guardexec/internal/team/follow"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// listedMember is an element of team list --json.
type listedMember struct {
	team.Seat
	// State is admin, member, invited or removed.
	State   string    `json:"state"`
	Joined  time.Time `json:"joined,omitzero"`
	Removed time.Time `json:"removed,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
}

func teamListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the team's members and open invitations", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	all := cmd.Flags().Bool("all", false, "also list those who were removed")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := a.config()
		if err != nil {
			return err
		}
		if settings.Team == nil {
			return admin.Check(nil)
		}
		if settings, err = follow.Insist(cmd.Context(), settings); errors.Is(err, service.ErrRefused) {
			return a.reportOutage(err)
		} else if err != nil {
			a.say("this is the last list that arrived: %v", err)
		}
		listed := listMembers(settings.Team.Document, *all)
		if *asJSON {
			return a.printJSON(listed)
		}
		table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "NAME\tPERSON\tROLES\tGROUPS\tSTATE")
		for _, m := range listed {
			when := " since " + m.Joined.Local().Format(time.DateOnly)
			if !m.Removed.IsZero() {
				when = " at " + m.Removed.Local().Format(time.DateTime)
			} else if !m.Expires.IsZero() {
				when = " until " + m.Expires.Local().Format(time.DateTime)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n",
				safetext.Line(m.Name), safetext.Line(m.Person), safetext.Line(m.RoleNames()), safetext.Line(strings.Join(m.Groups, ", ")), m.State+when)
		}
		return table.Flush()
	}
	return cmd
}

func listMembers(document *team.Document, all bool) (listed []listedMember) {
	for i, member := range document.Members {
		state := "member"
		if i == 0 {
			state = "admin"
		} else if !member.Active() {
			state = "removed"
		}
		if all || member.Active() {
			listed = append(listed, listedMember{Seat: member.Seat, State: state, Joined: member.Joined, Removed: member.Removed})
		}
	}
	for _, invitation := range document.Invitations {
		if invitation.Open() {
			listed = append(listed, listedMember{Seat: invitation.Seat, State: "invited", Expires: invitation.Expires})
		}
	}
	return listed
}
