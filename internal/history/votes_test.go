package history

import (
	"crypto/ed25519"
	"encoding/json"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
)

func TestAnApprovalVerifiesOnlyWithValidVotesForIt(t *testing.T) {
	t.Parallel()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	valid := broker.Vote{Digest: "ab", Decision: broker.AllowOnce}.Sign(key)
	altered := valid
	altered.Time++
	approvedBy := func(votes ...broker.Vote) *audit.Record {
		record := &audit.Record{Event: audit.ApprovalResolved, State: "approved", Digest: "ab"}
		for _, vote := range votes {
			encoded, _ := json.Marshal(vote)
			record.Votes = append(record.Votes, encoded)
		}
		return record
	}
	var lenient VoteChecker
	if err := lenient.Check(approvedBy(valid)); err != nil || len(lenient.Unlisted()) != 1 {
		t.Errorf("got %v, with the unlisted keys %v", err, lenient.Unlisted())
	}
	for want, record := range map[string]*audit.Record{
		"no vote":                approvedBy(),
		"signature is not valid": approvedBy(altered),
		"another request":        approvedBy(broker.Vote{Digest: "cd", Decision: broker.AllowOnce}.Sign(key)),
		"is a denial":            approvedBy(broker.Vote{Digest: "ab", Decision: broker.Deny}.Sign(key)),
		"listed approver":        approvedBy(valid),
	} {
		if err := (&VoteChecker{Strict: true}).Check(record); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
