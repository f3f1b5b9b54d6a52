package approval_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

// lie gives the votes with which a mock broker calls a request approved.
type lie func(entry broker.Entry) []broker.Vote

func mockBroker(t *testing.T, url string, current *atomic.Pointer[lie]) {
	conn := must(nats.Connect(url, nats.Timeout(time.Minute)))
	t.Cleanup(conn.Close)
	must(conn.Subscribe(wire.Submit+"*", func(message *nats.Msg) {
		signed := broker.Signed{Bytes: message.Data, Signature: must(base64.StdEncoding.DecodeString(message.Header.Get(wire.SignatureHeader)))}
		entry := broker.Entry{Signed: signed, Request: must(signed.Open())}
		status := broker.Status{
			Version: wire.Version, ID: entry.Request.ID, Digest: signed.Digest(), State: broker.Approved,
			By: []string{"alice", "bob"}, Votes: (*current.Load())(entry),
		}
		_ = conn.Publish(wire.Resolved+status.ID, must(json.Marshal(status)))
		_ = message.Respond(must(json.Marshal(wire.Reply[broker.Status]{Version: wire.Version, OK: true, Result: status})))
	}))
	must(conn.RTT())
}

func TestALyingBrokerStartsNothing(t *testing.T) {
	t.Parallel()
	url := testnats.Start(t, "").URL
	var current atomic.Pointer[lie]
	mockBroker(t, url, &current)
	settings := fmt.Sprintf("[nats]\nurl = %q\n[service]\nbroker = false\n[approvals]\nrevoked_keys = [%q]\n", url, sshkey.Of(keyOf("eve")))
	m := newMachine(t, settings+listing("alice", "bob", "eve"))
	under := func(m *machine, told lie) guardexec.Result {
		current.Store(&told)
		return m.try(command("git push"))
	}
	signed := func(person string, edit func(*broker.Vote)) lie {
		return func(entry broker.Entry) []broker.Vote {
			vote := entry.Allow()
			edit(&vote)
			return []broker.Vote{vote.Sign(keyOf(person))}
		}
	}
	unchanged := func(*broker.Vote) {}
	var used broker.Vote
	m.expect(under(m, func(entry broker.Entry) []broker.Vote {
		vote := entry.Allow().Sign(keyOf("alice"))
		if used.Digest == "" {
			used = vote
		}
		return []broker.Vote{vote}
	}), guardexec.StatusAuthorized, "approved")

	tampered := func(vote broker.Vote, edit func(*broker.Vote)) []broker.Vote {
		edit(&vote)
		return []broker.Vote{vote}
	}
	for _, test := range []struct {
		name, says string
		lie        lie
	}{
		{"no vote", "do not bear that out", func(broker.Entry) []broker.Vote { return nil }},
		{"forged", "signature is not valid", func(entry broker.Entry) []broker.Vote {
			return tampered(entry.Allow().Sign(keyOf("mallory")), func(v *broker.Vote) { v.Key = used.Key })
		}},
		{"a denial turned around", "signature is not valid", func(entry broker.Entry) []broker.Vote {
			return tampered(entry.Deny("").Sign(keyOf("alice")), func(v *broker.Vote) { v.Decision = broker.AllowOnce })
		}},
		{"replayed", "for another request", func(broker.Entry) []broker.Vote { return []broker.Vote{used} }},
		{"replayed and relabelled", "signature is not valid", func(entry broker.Entry) []broker.Vote {
			return tampered(used, func(v *broker.Vote) { v.Digest = entry.Signed.Digest() })
		}},
		{"for a harmless twin", "for another request", func(entry broker.Entry) []broker.Vote {
			entry.Request.Command = "git status"
			entry.Signed = must(entry.Request.Sign(keyOf("mallory")))
			return []broker.Vote{entry.Allow().Sign(keyOf("alice"))}
		}},
		{"expired", "has expired", signed("alice", func(v *broker.Vote) { v.Expires = time.Now().Unix() - 62 })},
		{"unlisted", "not that of a listed approver", signed("mallory", unchanged)},
		{"revoked", "not that of a listed approver", signed("eve", unchanged)},
	} {
		t.Log(test.name)
		m.expect(under(m, test.lie), guardexec.StatusPending, "unverified", test.says)
	}

	m.rule("ask", "git", `, "quorum": 2`)
	m.expect(under(m, func(entry broker.Entry) []broker.Vote {
		return append(signed("alice", unchanged)(entry), signed("alice", func(v *broker.Vote) { v.Time++ })(entry)...)
	}), guardexec.StatusPending, "unverified", "counts once")

	nobody := newMachine(t, settings)
	nobody.expect(under(nobody, signed("alice", unchanged)), guardexec.StatusPending, "unverified")
}
