package broker

import (
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/approval/sshkey"
)

func keyOf(name string) ed25519.PrivateKey {
	seed := sha256.Sum256([]byte(name))
	return ed25519.NewKeyFromSeed(seed[:])
}

func team() Roster {
	member := func(name, key string, groups ...string) Member { return Member{name, sshkey.Of(keyOf(key)), groups} }
	return Roster{
		Approvers: []Member{
			member("alice", "alice", "sre"), member("alice", "alice-phone"), member("bob", "bob", "sre", "dba"),
			member("carol", "carol", "dba"), {Name: "dan", Groups: []string{"sre"}},
		},
		Delegates: []Member{member("bot", "bot", "sre")},
	}
}

func entryNeeding(requirements ...Requirement) Entry {
	request := Request{ID: "0123abcd", Command: "deploy", Expires: time.Now().Add(time.Hour), Requirements: requirements}
	signed := must(request.Sign(keyOf("requester")))
	return Entry{Signed: signed, Request: must(signed.Open())}
}

func TestEveryRequirementNeedsItsOwnPeople(t *testing.T) {
	anyone, two := Requirement{Quorum: 1}, Requirement{Quorum: 2}
	sre, dba := Requirement{Quorum: 1, Approvers: []string{"sre"}}, Requirement{Quorum: 1, Approvers: []string{"dba"}}
	notAlice := Requirement{Quorum: 2, Excluded: []string{"alice"}}
	inPerson := Requirement{Quorum: 1, NoDelegates: true}
	for _, test := range []struct {
		fact  string
		needs []Requirement
		// A vote is KEY, or KEY:PERSON for a relayed one; ! makes it a denial.
		votes string
		want  State
	}{
		{"no vote approves nothing", []Requirement{anyone}, "", Pending},
		{"any approver will do", []Requirement{anyone}, "carol", Approved},
		{"an unlisted key does not count", []Requirement{anyone}, "mallory !mallory", Pending},
		{"one vote twice counts once", []Requirement{two}, "alice alice", Pending},
		{"two keys of one person count once", []Requirement{two}, "alice alice-phone", Pending},
		{"a key and a delegate count once", []Requirement{two}, "alice bot:alice", Pending},
		{"two people make a quorum", []Requirement{two}, "alice-phone bob", Approved},
		{"groups belong to the person", []Requirement{sre}, "alice-phone", Approved},
		{"a person can be named", []Requirement{{Quorum: 1, Approvers: []string{"carol"}}}, "carol", Approved},
		{"another group can neither approve nor deny", []Requirement{sre}, "carol !carol", Pending},
		{"each finding needs its group", []Requirement{sre, dba}, "alice", Pending},
		{"two people meet two findings", []Requirement{sre, dba}, "alice carol", Approved},
		{"one person meets two findings", []Requirement{sre, dba}, "bob", Approved},
		{"a denial for one finding ends it", []Requirement{sre, dba}, "alice !carol", Denied},
		{"a denial beats a quorum", []Requirement{two}, "alice bob !carol", Denied},
		{"the requester's person is left out", []Requirement{notAlice}, "alice bot:alice bob", Pending},
		{"the requester's person may deny", []Requirement{notAlice}, "!alice", Denied},
		{"a delegate speaks for its group", []Requirement{sre}, "bot:dan", Approved},
		{"a delegate has no other group", []Requirement{dba}, "bot:bob bot:carol", Pending},
		{"a delegate cannot invent people", []Requirement{anyone}, "bot bot:eve bot:bot", Pending},
		{"a finding can forbid delegates", []Requirement{inPerson}, "bot:alice !bot:alice", Pending},
		{"a relayed vote can be confirmed in person", []Requirement{sre, inPerson}, "bot:alice alice", Approved},
		{"an approver is no delegate", []Requirement{two}, "alice alice:bob", Pending},
	} {
		entry := entryNeeding(test.needs...)
		var votes []Vote
		for word := range strings.FieldsSeq(test.votes) {
			vote := entry.Allow()
			if strings.HasPrefix(word, "!") {
				vote = entry.Deny("no")
			}
			var key string
			key, vote.Person, _ = strings.Cut(strings.TrimPrefix(word, "!"), ":")
			votes = append(votes, vote.Sign(keyOf(key)))
		}
		if tally := team().Tally(entry, votes, time.Now()); tally.State != test.want {
			t.Errorf("%s: got %s (%v)", test.fact, tally.State, tally.Rejected)
		}
	}
}

func TestAVoteCountsUntilAMinuteAfterItExpires(t *testing.T) {
	entry := entryNeeding(Requirement{Quorum: 1})
	votes := []Vote{entry.Allow().Sign(keyOf("alice"))}
	for late, want := range map[time.Duration]State{59 * time.Second: Approved, 62 * time.Second: Pending} {
		if tally := team().Tally(entry, votes, entry.Request.Expires.Add(late)); tally.State != want {
			t.Errorf("%s late: got %s", late, tally.State)
		}
	}
}

func TestAVoteCannotGrantWhatWasNotOffered(t *testing.T) {
	entry := entryNeeding(Requirement{Quorum: 1})
	vote := entry.Allow()
	vote.Decision, vote.Scope, vote.Until = AllowAlways, `{"v":1}`, time.Now().Add(time.Hour).Unix()
	tally := team().Tally(entry, []Vote{vote.Sign(keyOf("alice"))}, time.Now())
	if tally.State != Pending || !strings.Contains(fmt.Sprint(errors.Join(tally.Rejected...)), "does not offer") {
		t.Errorf("got %s (%v)", tally.State, tally.Rejected)
	}
}
