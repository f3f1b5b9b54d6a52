package broker

import (
	"errors"
	"fmt"
	"slices"
)

// Review prepares an automatic reviewer's vote, which can only let the command run once.
func (e Entry) Review(reason string) Vote {
	vote := e.Allow()
	vote.Machine, vote.Reason = true, reason
	return vote
}

// ByMachine reports whether any of the votes is an automatic reviewer's.
func ByMachine(votes []Vote) bool {
	return slices.ContainsFunc(votes, func(vote Vote) bool { return vote.Machine })
}

// NeedsPerson says why no automatic reviewer can approve the request. It is nil if one can.
func (r *Request) NeedsPerson() error {
	switch {
	case len(r.Secrets) > 0:
		return errors.New("it uses secrets")
	case r.Refused != nil:
		return errors.New("a person has refused something like it")
	case slices.ContainsFunc(r.Requirements, func(needed Requirement) bool { return !needed.anyoneWillDo() }):
		return errors.New("a rule asks for a quorum, or for particular people")
	case r.hidesContent():
		return errors.New("not all of its scripts, input and variables can be shown")
	case !r.Reviewable:
		return errors.New("the machine that asks does not open it to a reviewer")
	}
	return nil
}

func (r Requirement) anyoneWillDo() bool {
	return r.Quorum <= 1 && len(r.Approvers) == 0 && !r.NoDelegates
}

func (r *Request) hidesContent() bool {
	return r.Stdin != nil && r.Stdin.Note != "" ||
		slices.ContainsFunc(r.Env, func(v Variable) bool { return v.Value.Note != "" }) ||
		slices.ContainsFunc(r.Files, func(f File) bool { return f.Role == "script" && f.Content.Note != "" })
}

// reviewer is [Roster.Voter] for a vote that is marked as a machine's, or has a reviewer's key.
// The mark and the list must agree, so that neither kind of voter can pass for the other.
func (r Roster) reviewer(vote Vote) (_ Voter, applies bool, _ error) {
	holds := func(member Member) bool { return member.Key != "" && member.Key == vote.Key }
	at := slices.IndexFunc(r.Reviewers, holds)
	switch listed := at >= 0 && !slices.ContainsFunc(r.Approvers, holds); {
	case listed && vote.Machine:
		return Voter{Name: r.Reviewers[at].Name, Machine: true}, true, nil
	case listed:
		return Voter{}, true, fmt.Errorf("%s is an automatic reviewer, and cannot vote as a person", r.Reviewers[at].Name)
	case vote.Machine:
		return Voter{}, true, errors.New("the key is not that of a listed reviewer")
	}
	return Voter{}, false, nil
}
