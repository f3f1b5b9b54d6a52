package approval_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
)

// belongsTo lists alice, bob and carol, and ties the machine's key to a person.
func (m *machine) belongsTo(person, settings string) {
	key := sshkey.Of(must(identity.RequesterKey(m.config())))
	m.write(configFile, settings+listing("alice", "bob", "carol")+fmt.Sprintf("[[requesters]]\nname = 'laptop'\nkey = %q\nperson = %q\n", key, person))
}

func (m *machine) needs(id string) string {
	var needs []string
	for _, requirement := range m.entry(id).Request.Requirements {
		needs = append(needs, requirement.String())
	}
	slices.Sort(needs)
	return strings.Join(needs, "; ")
}

func TestOwnerIsThePersonWhomTheListsTieToTheKey(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	const askOwner = "[approvals]\nask_owner = true\n"
	for i, test := range []struct{ person, settings, fields, want string }{
		{"alice", "", `, "approvers": ["owner"]`, "1 person from alice"},
		{"alice", "", `, "approvers": ["Owner", "bob"]`, "1 person from alice or bob"},
		{"alice", "", `, "approvers": ["owner", "sre"], "quorum": 2`, "1 person from alice or sre; 2 people from alice or sre"},
		{"", "", `, "approvers": ["owner", "bob"]`, "1 person; 1 person from bob"},
		{"alice", "", "", "1 person"},
		{"alice", askOwner, "", "1 person from alice"},
		{"", askOwner, "", "1 person"},
		{"alice", askOwner, `, "approvers": ["bob"]`, "1 person; 1 person from bob"},
	} {
		m.belongsTo(test.person, test.settings)
		m.rule("ask", "git", test.fields)
		request := command(fmt.Sprint("git push origin topic", i))
		request.Agent = "carol"
		if got := m.needs(m.pending(request)); got != test.want {
			t.Errorf("%+v: needs %s", test, got)
		}
	}

	m.rule("ask", "git", `, "approvers": ["owner"]`)
	push := command("git push origin topic")
	for person, why := range map[string]string{"": "ties the requester's key to a person", "dave": "not a listed approver"} {
		m.belongsTo(person, "")
		m.expect(m.try(push), guardexec.StatusPending, "", why, "--person NAME")
	}
	m.belongsTo("alice", "")
	id := m.pending(push)
	if _, err := m.client().Vote(t.Context(), id, m.entry(id).Deny("no").Sign(keyOf("bob"))); !wire.Refused(err, wire.Ineligible) {
		t.Errorf("another person's vote gets %v", err)
	}
	must(m.client().Vote(t.Context(), id, must(m.entry(id).AllowAlways(time.Hour)).Sign(keyOf("alice"))))
	eventually(t, "the owner's grant held", func() bool { return m.grantsInForce() == 1 })
	m.expect(m.try(push), guardexec.StatusAuthorized, "granted")
	// Neither her approval nor her grant holds once the machine is another's.
	m.belongsTo("bob", "")
	if got := m.needs(m.pending(push)); got != "1 person from bob" {
		t.Errorf("it needs %s", got)
	}

	m.write(configFile, "")
	if got := m.needs(m.pending(command("git push origin alone"))); got != "1 person from "+identity.Account() {
		t.Errorf("with no team, it needs %s", got)
	}
}

func (m *machine) grantsInForce() int {
	held, _ := m.requests().Grants().List()
	return len(held)
}

func TestNobodyCanBeNamedOwner(t *testing.T) {
	t.Parallel()
	for _, text := range []string{listing("Owner"), "[[approvers]]\nname = 'alice'\ngroups = ['owner']"} {
		if err := config.CheckPeople("people", text, nil); err == nil || !strings.Contains(err.Error(), "choose another name") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestOnlyThoseWhoCanAnswerSeeARequestOrCountAsPresent(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	m.belongsTo("alice", "")
	m.rule("ask", "git", `, "approvers": ["owner"]`)
	personal, open := m.pending(command("git push")), m.pending(command("deploy"))
	elsewhere := m.config()
	elsewhere.Dirs.State = t.TempDir()
	asker := must(service.Connect(t.Context(), m.config(), service.Requester))
	defer asker.Close()
	for person, want := range map[string][]string{"alice": {personal, open}, "bob": {open}, "a bot": {open}} {
		conn := must(service.Connect(t.Context(), m.config(), service.Approver))
		client := broker.NewClient(conn).Only(identity.Concern(elsewhere, sshkey.Of(keyOf(person))))
		ctx, stop := context.WithCancel(t.Context())
		var got []string
		must(0, client.Watch(ctx, func(update broker.Update) {
			for _, entry := range update.Queue {
				got = append(got, entry.Request.ID)
			}
			if update.Change == broker.Listed {
				stop()
			}
		}))
		if stop(); !slices.Equal(got, want) {
			t.Errorf("%s sees %v, want %v", person, got, want)
		}

		// Answers come in order, so the first shows whether the personal request was passed over.
		must(client.Attend())
		answers := must(asker.SubscribeSync(wire.Present + "*"))
		must(0, conn.Flush())
		must(0, asker.PublishRequest(wire.Presence, wire.Present+personal, m.entry(personal).Signed.Bytes))
		must(0, asker.PublishRequest(wire.Presence, wire.Present+open, nil))
		for _, id := range want {
			if got := must(answers.NextMsg(time.Minute)).Subject; got != wire.Present+id {
				t.Errorf("%s is present for %s", person, got)
			}
		}
		must(0, answers.Unsubscribe())
		conn.Close()
	}
}

func TestARemovedApproversVotesAndGrantsStopCounting(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice", "bob", "carol"))
	m.rule("ask", "deploy", `, "quorum": 2`)
	push := command("git push origin topic")
	granted := m.pending(push)
	must(m.client().Vote(t.Context(), granted, must(m.entry(granted).AllowAlways(time.Hour)).Sign(keyOf("alice"))))
	eventually(t, "the grant held", func() bool { return m.grantsInForce() == 1 })
	id := m.pending(command("deploy"))
	m.approve(id, "alice")

	// One file's mark outweighs another's entry without it.
	m.write(configFile, listing("alice", "bob", "carol", "alice")+"removed = "+time.Now().Format(time.RFC3339Nano))
	m.approve(id, "bob")
	m.expect(m.try(command("deploy")), guardexec.StatusPending, "pending")
	if result := m.try(push); result.Status != guardexec.StatusPending {
		t.Errorf("her grant gives %s", result.Status)
	}
	if former := identity.Roster(m.config()).Former; len(former) != 1 || former[0].Name != "alice" {
		t.Errorf("the former approvers are %+v", former)
	}
}
