package auditlog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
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
	// Strict refuses what does not count by the Roster. Otherwise that is only
	// noted, since a log outlives its approvers and is read on other machines.
	Strict bool

	doubts []string
}

// maxDoubts keeps the memory of a long history's check bounded.
const maxDoubts = 100

// Doubts returns the first things that Strict would have refused.
func (c *VoteChecker) Doubts() []string { return c.doubts }

// Check returns what is wrong with the votes of a record.
func (c *VoteChecker) Check(record *audit.Record) error {
	decisions := decisionsBehind(record)
	if len(decisions) > 0 && len(record.Votes) == 0 {
		return fmt.Errorf("it says %s, but holds no vote", claimOf(record))
	}
	votes := make([]broker.Vote, len(record.Votes))
	for i, recorded := range record.Votes {
		vote, err := OpenVote(recorded, record.Digest)
		if err != nil {
			return fmt.Errorf("vote %d: %w", i+1, err)
		}
		if len(decisions) > 0 && !slices.Contains(decisions, vote.Decision) {
			return fmt.Errorf("vote %d is %s, but the record says %s", i+1, vote.Decision, claimOf(record))
		}
		votes[i] = vote
	}
	var needed []audit.Requirement
	if record.State == string(broker.Approved) {
		needed = record.Requirements
	}
	if err := checkMachine(record, votes); err != nil {
		return err
	}
	if err := countSigners(needed, votes); err != nil {
		return err
	}
	return c.doubt(c.countPeople(record, needed, votes))
}

// decisionsBehind returns the votes that can lead to a record, or nil if it needs none.
func decisionsBehind(record *audit.Record) []broker.Decision {
	switch {
	case record.Event == audit.GrantCreated:
		return []broker.Decision{broker.AllowAlways, broker.AllowSimilar}
	case record.State == string(broker.Approved):
		return []broker.Decision{broker.AllowOnce, broker.AllowAlways, broker.AllowSimilar}
	case record.State == string(broker.Denied):
		return []broker.Decision{broker.Deny}
	}
	return nil
}

func claimOf(record *audit.Record) string { return cmp.Or(record.State, string(record.Event)) }

// checkMachine needs no list of reviewers, since such a vote is signed as a machine's.
func checkMachine(record *audit.Record, votes []broker.Vote) error {
	if record.Machine != broker.ByMachine(votes) {
		return errors.New("the record and its votes disagree on whether an automatic reviewer approved")
	}
	for _, recorded := range record.Requirements {
		if needed := broker.Requirement(recorded); record.Machine && !needed.Counts(broker.Voter{Machine: true}) {
			return fmt.Errorf("an automatic reviewer approved what needed %s", needed)
		}
	}
	return nil
}

// countSigners makes the check that no list of approvers could change.
func countSigners(needed []audit.Requirement, votes []broker.Vote) error {
	signers := map[[2]string]bool{}
	for _, vote := range votes {
		signers[[2]string{vote.Key, vote.Person}] = true
	}
	for _, requirement := range needed {
		if len(signers) < requirement.Quorum {
			return fmt.Errorf("it says approved, but needed %s and has the votes of %d", broker.Requirement(requirement), len(signers))
		}
	}
	return nil
}

// countPeople goes by today's Roster, and those who were removed after the record. The time
// in a vote is its signer's word, so a former approver gains nothing by giving an early one.
func (c *VoteChecker) countPeople(record *audit.Record, needed []audit.Requirement, votes []broker.Vote) error {
	roster := c.Roster.At(record.Time)
	voters := make([]broker.Voter, len(votes))
	for i, vote := range votes {
		var err error
		if voters[i], err = roster.Voter(vote); err != nil {
			return c.explain(vote, record.Time, err)
		}
	}
	for _, recorded := range needed {
		requirement, people := broker.Requirement(recorded), map[string]bool{}
		for _, voter := range voters {
			if requirement.Counts(voter) {
				people[voter.Name] = true
			}
		}
		if len(people) < requirement.Quorum {
			return fmt.Errorf("approval %s needed %s, and has %d by the approvers listed here", record.ApprovalID, requirement, len(people))
		}
	}
	return nil
}

// explain says so if a vote does not count because its signer had been removed.
func (c *VoteChecker) explain(vote broker.Vote, then time.Time, err error) error {
	for _, former := range slices.Backward(c.Roster.Former) {
		if former.Key == vote.Key && !then.Before(former.Removed) {
			return fmt.Errorf("it counts a vote of %s, who had been removed at %s", former.Name, former.Removed.UTC().Format(time.RFC3339))
		}
	}
	return err
}

func (c *VoteChecker) doubt(err error) error {
	if err == nil || c.Strict {
		return err
	}
	if len(c.doubts) < maxDoubts && !slices.Contains(c.doubts, err.Error()) {
		c.doubts = append(c.doubts, err.Error())
	}
	return nil
}
