package broker

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/approval/sshkey"
)

// Roster lists the keys that one machine trusts. The zero value trusts nobody.
// Keys are written "ssh-ed25519 AAAA…", without a comment.
type Roster struct {
	// Approvers has an entry for each key of each person.
	Approvers []Member
	// Delegates relay the votes of approvers who are in one of their groups.
	Delegates []Member
	// Reviewers are programs, which may approve only what [Request.NeedsPerson] lets them.
	Reviewers []Member
	// Requesters maps a key to its name.
	Requesters map[string]string
	// Former lists those whose votes count only in [Roster.At].
	Former []Former
}

// Member is a name with one key.
type Member struct {
	Name   string
	Key    string
	Groups []string
}

// Voter is the person behind a vote.
type Voter struct {
	Name string
	// Groups are those that the vote counts for.
	Groups []string
	// Delegate names the delegate that signed for the person, if one did.
	Delegate string
	// Machine is set for an automatic reviewer, behind which there is no person.
	Machine bool
}

func (v Voter) String() string {
	if v.Machine {
		return v.Name + " (automatic reviewer)"
	}
	if v.Delegate != "" {
		return v.Name + " via " + v.Delegate
	}
	return v.Name
}

// Requester returns the name under which the request's signer is enrolled. If
// it is not, all that the request says about who asks is a claim.
func (r Roster) Requester(request *Request) (name string, enrolled bool) {
	name, enrolled = r.Requesters[request.Requester.Key]
	return name, enrolled
}

// Voter says who stands behind a vote's key. It does not check the signature.
func (r Roster) Voter(vote Vote) (Voter, error) {
	if voter, applies, err := r.reviewer(vote); applies {
		return voter, err
	}
	holds := func(member Member) bool { return member.Key != "" && member.Key == vote.Key }
	if i := slices.IndexFunc(r.Approvers, holds); i >= 0 {
		name := r.Approvers[i].Name
		if vote.Person != "" && !strings.EqualFold(vote.Person, name) {
			return Voter{}, fmt.Errorf("%s is not a delegate and cannot vote for another person", name)
		}
		return Voter{Name: name, Groups: groupsOf(r.Approvers, name)}, nil
	}
	i := slices.IndexFunc(r.Delegates, holds)
	if i < 0 {
		return Voter{}, fmt.Errorf("the key %s is not that of a listed approver", sshkey.Fingerprint(vote.Key))
	}
	delegate := r.Delegates[i]
	person := vote.Person
	if i := slices.IndexFunc(r.Approvers, func(member Member) bool { return strings.EqualFold(member.Name, person) }); i >= 0 {
		person = r.Approvers[i].Name // one spelling, so that nobody counts twice
	}
	shared := slices.DeleteFunc(groupsOf(r.Approvers, person), func(group string) bool {
		return !slices.Contains(delegate.Groups, group)
	})
	if len(shared) == 0 {
		return Voter{}, fmt.Errorf("the delegate %s must name a listed approver in %s", delegate.Name, strings.Join(delegate.Groups, " or "))
	}
	return Voter{Name: person, Groups: shared, Delegate: delegate.Name}, nil
}

func groupsOf(members []Member, name string) (groups []string) {
	for _, member := range members {
		if member.Name == name {
			groups = append(groups, member.Groups...)
		}
	}
	return groups
}

// Counts reports whether the voter's approval counts towards the requirement.
func (r Requirement) Counts(voter Voter) bool {
	return r.addresses(voter) && !slices.ContainsFunc(r.Excluded, func(name string) bool { return strings.EqualFold(name, voter.Name) })
}

// addresses reports whether the voter may answer at all. The person behind
// the requester cannot approve in a quorum, but may deny.
func (r Requirement) addresses(voter Voter) bool {
	if voter.Machine {
		return r.anyoneWillDo()
	}
	named := func(name string) bool {
		return slices.ContainsFunc(append([]string{voter.Name}, voter.Groups...), func(own string) bool { return strings.EqualFold(own, name) })
	}
	return (voter.Delegate == "" || !r.NoDelegates) && (len(r.Approvers) == 0 || slices.ContainsFunc(r.Approvers, named))
}

// String says whose approval is needed, as in "2 people from sre, not alice".
func (r Requirement) String() string {
	text := "1 person"
	if r.Quorum > 1 {
		text = fmt.Sprintf("%d people", r.Quorum)
	}
	if len(r.Approvers) > 0 {
		text += " from " + strings.Join(r.Approvers, " or ")
	}
	if len(r.Excluded) > 0 {
		text += ", not " + strings.Join(r.Excluded, " or ")
	}
	if r.NoDelegates {
		text += ", with their own key"
	}
	return text
}

// Tally is the result of counting votes.
type Tally struct {
	// State is Pending, Approved or Denied.
	State State
	// Votes are those that counted, and By their people. For Denied that is the denial alone.
	Votes []Vote
	By    []string
	// Missing says how many more people each of the request's requirements needs.
	Missing []int
	// Progress says who counts towards each of them. It is nil for Denied.
	Progress []Progress
	// Rejected says, for each vote that did not count, why.
	Rejected []error
}

// Tally counts votes on an opened entry, whatever its Status says. A vote
// counts if it is for this request, validly signed, unexpired at now, and from
// a person whom a requirement asks for.
func (r Roster) Tally(entry Entry, votes []Vote, now time.Time) Tally {
	digest, requirements := entry.Signed.Digest(), entry.Request.Requirements
	tally := Tally{State: Pending, Votes: []Vote{}, By: []string{}, Missing: make([]int, len(requirements))}
	people := make([][]string, len(requirements))
	for _, vote := range votes {
		voter, err := r.admit(entry.Request, digest, vote, now)
		if err == nil && vote.Decision == Deny {
			return Tally{State: Denied, Votes: []Vote{vote}, By: []string{voter.String()}, Missing: tally.Missing}
		}
		if err == nil {
			err = count(requirements, people, voter)
		}
		if err != nil {
			tally.Rejected = append(tally.Rejected, err)
			continue
		}
		tally.Votes, tally.By = append(tally.Votes, vote), append(tally.By, voter.String())
	}
	tally.Progress = entry.Request.Progress(people)
	for i, progress := range tally.Progress {
		tally.Missing[i] = progress.Missing
	}
	if len(requirements) > 0 && slices.Max(tally.Missing) == 0 {
		tally.State = Approved
	}
	return tally
}

func (r Roster) admit(request *Request, digest string, vote Vote, now time.Time) (Voter, error) {
	if err := vote.Verify(digest); err != nil {
		return Voter{}, err
	}
	if vote.Expires < now.Add(-clockSkew).Unix() {
		return Voter{}, errors.New("the vote has expired")
	}
	if !request.offers(vote) {
		return Voter{}, errors.New("the vote grants a scope that the request does not offer")
	}
	voter, err := r.Voter(vote)
	if err == nil {
		err = r.Lapsed(vote)
	}
	if err != nil {
		return Voter{}, err
	}
	if err := request.NeedsPerson(); voter.Machine && err != nil {
		return Voter{}, fmt.Errorf("the vote of %s does not count: %w", voter, err)
	}
	var needs []string
	for _, requirement := range request.Requirements {
		if requirement.Counts(voter) || vote.Decision == Deny && requirement.addresses(voter) {
			return voter, nil
		}
		needs = append(needs, requirement.String())
	}
	return Voter{}, fmt.Errorf("the vote of %s does not count: the request needs %s", voter, strings.Join(needs, "; and "))
}

// count adds a voter to each requirement that asks for them and lacks them.
func count(requirements []Requirement, people [][]string, voter Voter) error {
	if voter.Machine {
		voter.Name = voter.String() // so that no UI shows it as a person
	}
	err := fmt.Errorf("%s has already approved, and counts once", voter.Name)
	for i, requirement := range requirements {
		if requirement.Counts(voter) && !slices.Contains(people[i], voter.Name) {
			people[i], err = append(people[i], voter.Name), nil
		}
	}
	return err
}
