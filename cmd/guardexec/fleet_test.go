package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/team/fleet"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func TestAJoinedTeamHasOwnersAFleetAndFormerApprovers(t *testing.T) {
	t.Parallel()
	admin := testbin.NewUser(t)
	admin.Must(t, "team", "init")
	admin.Write(t, "rules/team.rego", "package guardexec.command\n\nallow if input.command.program == \"acme\"\n")
	admin.Write(t, "people.toml", "approvals.ask_owner = true\n")
	admin.Must(t, "team", "policy", admin.Home+"/rules", "--people", admin.Home+"/people.toml")
	join := func(seat ...string) *testbin.User {
		token, err := admin.Command(append([]string{"team", "invite"}, seat...)...).Output()
		if err != nil {
			t.Fatal(err)
		}
		member := testbin.NewUser(t)
		member.Must(t, "join", strings.TrimSpace(string(token)))
		return member
	}
	alice, build, auditor := join("alice"), join("build", "--role", "node"), join("audit", "--role", "auditor")

	run, id := alice.Ask(t, "-c", "deploy")
	if shown := admin.Must(t, "approvals"); strings.Contains(shown, id) || !strings.Contains(admin.Must(t, "approvals", "--all"), id) {
		t.Errorf("the admin is shown:\n%s", shown)
	}
	if vote := testbin.Start(t, admin.Command("approve", id)); vote.Wait() == 0 || !strings.Contains(vote.String(), "1 person from alice") {
		t.Errorf("the admin's vote: %s", vote)
	}
	if alice.Must(t, "approve", id); run.Wait() != 0 {
		t.Errorf("the approved run: %s", run)
	}

	// Through a node, the owner is the caller's person.
	testbin.Start(t, build.Command("serve", "--node", "build", "--workspace", build.Project))
	for deadline := time.Now().Add(time.Minute); !strings.Contains(alice.Must(t, "nodes"), "online") && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
	alice.Write(t, ".config/guardexec/config.toml", "[[rules]]\ncommand = 'release'\nverdict = 'allow'\n")
	remote := testbin.Start(t, alice.Command("run", "--target", "node", "--node", "build", "--wait", "0", "-c", "release"))
	if remote.Wait() != 75 || !strings.Contains(remote.String(), "needs 1 person from alice") {
		t.Errorf("the run on the node: %s", remote)
	}

	alice.Must(t, "audit", "flush", "--wait", "2m")
	admin.Must(t, "team", "remove", "alice")
	auditor.Must(t, "audit", "verify", "--fleet", "--strict-votes")
	var machines []fleet.Machine
	if err := json.Unmarshal([]byte(auditor.Must(t, "fleet", "--json")), &machines); err != nil {
		t.Fatal(err)
	}
	got := ""
	for _, machine := range machines {
		got += fmt.Sprintln(machine.Name, machine.State, machine.Listed && machine.Bundle > 0)
	}
	// The admin's service took the bundle after it started, and may be yet to say so.
	if !regexp.MustCompile(`^admin active \w+\nalice removed true\naudit active true\nbuild active true\n$`).MatchString(got) {
		t.Errorf("the fleet is:\n%s", got)
	}
	if table := admin.Must(t, "fleet"); !regexp.MustCompile(`\naudit +unreported `).MatchString(table) {
		t.Errorf("the admin sees:\n%s", table)
	}
}
