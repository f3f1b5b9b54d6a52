package grant

import (
	"os"
	"slices"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/policy"
)

// Covering returns grants that together cover the whole of an offer, or nil.
func (s Store) Covering(offer Offer) (used []Held) {
	var clues []clue
	for _, command := range offer.Scope.Commands {
		clues = append(clues, clueOf(slices.Concat(command.Args, []string{command.Program, offer.Scope.Workspace})...))
	}
	// Damaged and untrusted grants cover nothing; List is where they are reported.
	found, _ := s.read("grant", func(scope *broker.Scope) bool {
		return slices.ContainsFunc(offer.Scope.Commands, func(command broker.ScopedCommand) bool { return covers(scope, offer.Scope, command) })
	}, clues...)
	held, _ := s.trusted(found)
	for i, command := range offer.Scope.Commands {
		for _, finding := range offer.findings[i] {
			at := slices.IndexFunc(held, func(grant Held) bool { return covers(grant.Scope, offer.Scope, command) && mayGrant(grant.By, finding) })
			if at < 0 {
				return nil
			}
			if !slices.ContainsFunc(used, func(grant Held) bool { return grant.hash == held[at].hash }) {
				used = append(used, held[at])
			}
		}
	}
	return used
}

// mayGrant goes by the finding as it is today, not as it was when the grant was made.
func mayGrant(voter broker.Voter, finding policy.Finding) bool {
	return broker.Requirement{Approvers: finding.Approvers, NoDelegates: finding.NoDelegates}.Counts(voter)
}

// Beyond returns a finding of the offer that the person may not approve, if there is one.
func (o Offer) Beyond(voter broker.Voter) (policy.Finding, bool) {
	for _, finding := range slices.Concat(o.findings...) {
		if !mayGrant(voter, finding) {
			return finding, true
		}
	}
	return policy.Finding{}, false
}

// Waived lists the built-in rules that are suspended in a workspace.
func (s Store) Waived(workspace string) []string {
	found, _ := s.read("waiver", func(scope *broker.Scope) bool { return scope.Workspace == workspace }, clueOf(workspace))
	held, _ := s.trusted(found)
	rules := []string{}
	for _, waiver := range held {
		rules = append(rules, waiver.Scope.Waives)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

// Within reports whether a grant of the other offer would cover this one.
func (o Offer) Within(other Offer) bool {
	return !slices.ContainsFunc(o.Scope.Commands, func(command broker.ScopedCommand) bool { return !covers(&other.Scope, o.Scope, command) })
}

// Overlapping returns the grants and waivers in force that let through some of what a scope does.
func (s Store) Overlapping(scope *broker.Scope) []Held {
	held, _ := s.List()
	return slices.DeleteFunc(held, func(other Held) bool {
		if scope.Waives != "" {
			return other.Scope.Waives != scope.Waives || other.Scope.Workspace != scope.Workspace
		}
		if holdsFor(other.Scope, *scope) && slices.ContainsFunc(scope.Kinds, func(one broker.Kind) bool { return slices.ContainsFunc(other.Scope.Kinds, one.Same) }) {
			return false
		}
		return !slices.ContainsFunc(scope.Commands, func(command broker.ScopedCommand) bool { return covers(other.Scope, *scope, command) })
	})
}

// Any reports whether a grant has been stored, in force or not.
func (s Store) Any() bool {
	entries, _ := os.ReadDir(s.dir("grant")) // most homes have none
	return len(entries) > 0
}
