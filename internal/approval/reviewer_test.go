package approval_test

import (
	"encoding/json"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

const pushesAreReviewable = "package guardexec.command\n\nreviewable contains \"git.push\"\n"

func withReviewer() string {
	return listing("alice") + fmt.Sprintf("\n[[reviewers]]\nname = 'triage'\nkey = %q\n", sshkey.Of(keyOf("triage")))
}

func TestAReviewerIsHeldToItsLimitsWhateverTheBrokerSays(t *testing.T) {
	t.Parallel()
	url := testnats.Start(t, "").URL
	var current atomic.Pointer[lie]
	mockBroker(t, url, &current)
	m := newMachine(t, fmt.Sprintf("[nats]\nurl = %q\n[service]\nbroker = false\n", url)+withReviewer())
	under := func(text, key string, edit func(*broker.Vote)) guardexec.Result {
		current.Store(new(lie(func(entry broker.Entry) []broker.Vote {
			vote := entry.Review("routine")
			edit(&vote)
			return []broker.Vote{vote.Sign(keyOf(key))}
		})))
		return m.try(command(text))
	}
	refused := func(text, key, says string, edit func(*broker.Vote)) {
		t.Helper()
		m.expect(under(text, key, edit), guardexec.StatusPending, "unverified", says)
	}
	unchanged := func(*broker.Vote) {}
	refused("git push origin a", "triage", "does not open it", unchanged)

	m.write(policyFile, pushesAreReviewable)
	if got := m.expect(under("git push origin b", "triage", unchanged), guardexec.StatusAuthorized, "approved").Approval; !got.Machine || got.By[0] != "triage (automatic reviewer)" {
		t.Errorf("got %+v", got)
	}
	refused("git push origin c; deploy", "triage", "does not open it", unchanged)
	refused("git push https://me:hunter2hunter2@example.com/r.git c", "triage", "does not open it", unchanged)
	refused(`git push -o "$DEPLOY_TOKEN" origin c`, "triage", "does not open it", unchanged)
	refused("git push origin d", "triage", "cannot vote as a person", func(v *broker.Vote) { v.Machine = false })
	refused("git push origin e", "triage", "only allow once", func(v *broker.Vote) { v.Decision = broker.Deny })
	refused("git push origin f", "alice", "not that of a listed reviewer", unchanged)

	m.expect(under("git push origin g", "alice", func(v *broker.Vote) { v.Decision, v.Machine = broker.Deny, false }), guardexec.StatusDenied, "denied")
	m.expect(under("git  push origin g", "triage", unchanged), guardexec.StatusDenied, "denied")
	refused("git push origin h", "triage", "a person has refused", unchanged)
	m.expect(m.try(guardexec.Request{Command: "git push origin g", Agent: "another"}), guardexec.StatusPending, "unverified", "does not open it")
}

func TestAReviewersApprovalIsJudgedAgain(t *testing.T) {
	t.Parallel()
	m := newMachine(t, withReviewer())
	reviewed := func(text string) broker.Vote {
		entry := m.entry(m.pending(command(text)))
		vote := entry.Review("routine").Sign(keyOf("triage"))
		status, _, err := m.requests().Cast(t.Context(), m.client(), entry, vote, keyOf("triage"))
		if err != nil || !status.Machine {
			t.Fatalf("got %+v, %v", status, err)
		}
		conforms(t, "status", must(json.Marshal(status)))
		conforms(t, "vote", must(json.Marshal(vote)))
		conforms(t, "request", entry.Signed.Bytes)
		return vote
	}
	m.write(policyFile, pushesAreReviewable)
	vote := reviewed("git push origin a")
	m.write(policyFile, "package guardexec.command\n")
	m.expect(m.try(command("git push origin a")), guardexec.StatusPending, "stale", "took it away")

	m.write(policyFile, pushesAreReviewable)
	reviewed("git push origin b")
	other := m.entry(m.pending(command("git push origin c")))
	if _, _, err := m.requests().Cast(t.Context(), m.client(), other, other.Deny("no pushes"), keyOf("alice")); err != nil {
		t.Fatal(err)
	}
	m.expect(m.try(command("git push origin b")), guardexec.StatusPending, "stale", "a person refused")

	for _, test := range []struct {
		machine, sound bool
		approvers      []string
	}{{true, true, nil}, {false, false, nil}, {true, false, []string{"sre"}}} {
		record := audit.Record{
			State: "approved", Digest: vote.Digest, Votes: []json.RawMessage{must(json.Marshal(vote))},
			Machine: test.machine, Requirements: []audit.Requirement{{Quorum: 1, Approvers: test.approvers}},
		}
		if err := new(auditlog.VoteChecker).Check(&record); (err == nil) != test.sound {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
