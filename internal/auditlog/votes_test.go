package auditlog

import (
	"crypto/ed25519"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
)

func approvedBy(votes ...broker.Vote) *audit.Record {
	record := &audit.Record{Event: audit.ApprovalResolved, State: "approved", Digest: "ab"}
	for _, vote := range votes {
		encoded, _ := json.Marshal(vote)
		record.Votes = append(record.Votes, encoded)
	}
	return record
}

func TestAnApprovalVerifiesOnlyWithValidVotesForIt(t *testing.T) {
	t.Parallel()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	valid := broker.Vote{Digest: "ab", Decision: broker.AllowOnce}.Sign(key)
	altered := valid
	altered.Time++
	var lenient VoteChecker
	if err := lenient.Check(approvedBy(valid)); err != nil || len(lenient.Doubts()) != 1 {
		t.Errorf("got %v, with the doubts %v", err, lenient.Doubts())
	}
	for want, record := range map[string]*audit.Record{
		"grant.created, but holds no vote": {Event: audit.GrantCreated},
		"denied, but holds no vote":        {Event: audit.ApprovalResolved, State: "denied"},
		"no vote":                          approvedBy(),
		"signature is not valid":           approvedBy(altered),
		"another request":                  approvedBy(broker.Vote{Digest: "cd", Decision: broker.AllowOnce}.Sign(key)),
		"is deny":                          approvedBy(broker.Vote{Digest: "ab", Decision: broker.Deny}.Sign(key)),
		"listed approver":                  approvedBy(valid),
	} {
		if err := (&VoteChecker{Strict: true}).Check(record); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAQuorumIsCountedAgain(t *testing.T) {
	t.Parallel()
	var roster broker.Roster
	vote := func(name, group string) broker.Vote {
		seed := make([]byte, ed25519.SeedSize)
		seed[0] = byte(len(roster.Approvers))
		signed := broker.Vote{Digest: "ab", Decision: broker.AllowOnce}.Sign(ed25519.NewKeyFromSeed(seed))
		roster.Approvers = append(roster.Approvers, broker.Member{Name: name, Key: signed.Key, Groups: []string{group}})
		return signed
	}
	alice, aliceAgain, bob, carol, asker := vote("alice", "sre"), vote("alice", "sre"), vote("bob", "sre"), vote("carol", "web"), vote("asker", "sre")
	for name, test := range map[string]struct {
		votes           []broker.Vote
		lenient, strict bool
	}{
		"two people":             {[]broker.Vote{alice, bob}, true, true},
		"one vote":               {[]broker.Vote{alice}, false, false},
		"one vote twice":         {[]broker.Vote{alice, alice}, false, false},
		"two keys of one person": {[]broker.Vote{alice, aliceAgain}, true, false},
		"another group":          {[]broker.Vote{alice, carol}, true, false},
		"the requester":          {[]broker.Vote{alice, asker}, true, false},
	} {
		record := approvedBy(test.votes...)
		record.Requirements = []audit.Requirement{{Quorum: 2, Approvers: []string{"sre"}, Excluded: []string{"asker"}}}
		lenient, strict := (&VoteChecker{Roster: roster}).Check(record), (&VoteChecker{Roster: roster, Strict: true}).Check(record)
		if (lenient == nil) != test.lenient || (strict == nil) != test.strict {
			t.Errorf("%s: got %v, and strictly %v", name, lenient, strict)
		}
	}
}

func TestAFormerApproversVotesVerifyUpToTheirRemoval(t *testing.T) {
	t.Parallel()
	removed := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	// The vote's own time is early in both records, as a former approver would make it.
	vote := broker.Vote{Digest: "ab", Decision: broker.AllowOnce, Time: removed.Unix() - 60}.Sign(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	former := broker.Former{Member: broker.Member{Name: "alice", Key: vote.Key, Groups: []string{"sre"}}, Removed: removed}
	checker := VoteChecker{Roster: broker.Roster{Former: []broker.Former{former}}, Strict: true}
	record := approvedBy(vote)
	record.Time, record.Requirements = removed.Add(-time.Second), []audit.Requirement{{Quorum: 1, Approvers: []string{"sre"}}}
	if err := checker.Check(record); err != nil {
		t.Errorf("before the removal: %v", err)
	}
	record.Time = removed.Add(time.Second)
	if err := checker.Check(record); err == nil || !strings.Contains(err.Error(), "alice, who had been removed at 2026-03-01") {
		t.Errorf("after the removal: %v", err)
	}
}
