package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/sshkey"
)

// OpenVote returns a recorded vote if the key that it names signed it for the
// request with this digest. Whose key that is, [broker.Roster.Voter] says.
func OpenVote(recorded json.RawMessage, digest string) (vote broker.Vote, err error) {
	if err := json.Unmarshal(recorded, &vote); err != nil {
		return vote, fmt.Errorf("the vote cannot be read: %w", err)
	}
	return vote, vote.Verify(digest)
}

// VoteChecker checks the votes in records, without a network or a clock.
type VoteChecker struct {
	Roster broker.Roster
	// Strict refuses a vote whose key the Roster lacks. Otherwise that key is
	// only noted, since a log outlives its approvers and is read on other machines.
	Strict bool

	unlisted map[string]bool
}

// Check returns what is wrong with the votes of a record.
func (c *VoteChecker) Check(record *audit.Record) error {
	approved := record.Event == audit.ApprovalResolved && record.State == string(broker.Approved)
	if approved && len(record.Votes) == 0 {
		return errors.New("it says approved, but holds no vote")
	}
	for i, recorded := range record.Votes {
		vote, err := OpenVote(recorded, record.Digest)
		if err == nil && approved && vote.Decision == broker.Deny {
			err = errors.New("it is a denial, but the record says approved")
		}
		if err == nil {
			err = c.checkVoter(vote)
		}
		if err != nil {
			return fmt.Errorf("vote %d: %w", i+1, err)
		}
	}
	return nil
}

func (c *VoteChecker) checkVoter(vote broker.Vote) error {
	if _, err := c.Roster.Voter(vote); err == nil || c.Strict {
		return err
	}
	if c.unlisted == nil {
		c.unlisted = map[string]bool{}
	}
	c.unlisted[sshkey.Fingerprint(vote.Key)] = true
	return nil
}

// Unlisted returns the fingerprints of the voters' keys that the Roster lacks.
func (c *VoteChecker) Unlisted() []string { return slices.Sorted(maps.Keys(c.unlisted)) }
