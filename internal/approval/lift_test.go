package approval_test

import (
	"testing"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func TestAPersonLiftsADenialThroughTheBroker(t *testing.T) {
	t.Parallel()
	m := newMachine(t, withReviewer())
	client, id := m.client(), m.pending(command("git push"))
	if err := client.Lift(t.Context(), m.entry(id), "", keyOf("alice")); err == nil || m.entry(id).Status.State != broker.Pending {
		t.Fatalf("a lift of a pending request: %v", err)
	}
	m.deny(id)
	for _, key := range []string{"mallory", "triage"} {
		if client.Lift(t.Context(), m.entry(id), "", keyOf(key)) == nil {
			t.Errorf("%s has lifted it", key)
		}
	}
	m.expect(m.try(command("git push")), guardexec.StatusDenied, "denied")
	if err := client.Lift(t.Context(), m.entry(id), "", keyOf("alice")); err != nil {
		t.Fatal(err)
	}
	eventually(t, "it asked again", func() bool { return m.try(command("git push")).Status == guardexec.StatusPending })
}

func TestTheStoryEndsWhenTheCallerIsKilled(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	user.Write(t, "bin/linger", "#!/bin/sh\necho lingering\nexec sleep 120\n")
	cmd := user.Command("run", "--wait", "5m", "-c", "linger")
	run := testbin.Start(t, cmd)
	id := run.Await(t, `guardexec approve ([0-9a-f]{8})`)
	watch := testbin.Start(t, user.Command("approvals", "--watch", "--json"))
	watch.Await(t, id)
	user.Must(t, "approve", id)
	run.Await(t, "lingering")
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	watch.Await(t, `"fate":"ran".*was killed`)
}
