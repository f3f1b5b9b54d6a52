package identity

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/config"
)

// Owner returns the approver whom "owner" stands for, or says why there is none.
// The person is the one that [Person] found for the request's verified requester.
func Owner(cfg *config.Config, person, agent string) (string, error) {
	if Alone(cfg) {
		return Account(), nil
	}
	roster := Roster(cfg)
	if person == "" && !cfg.NATS.External() && !cfg.TeamApprovers && len(RequestersOf(cfg, agent)) == 0 {
		person, _ = KeptName(cfg)
		own, _ := PublicKey(ApproverKeyPath(cfg)) // an account need not have one
		if voter, err := roster.Voter(broker.Vote{Key: own}); err == nil {
			person = voter.Name
		}
	}
	isPerson := func(name string) bool { return strings.EqualFold(name, person) }
	switch {
	case person == "":
		return "", errors.New("no entry of [[requesters]] ties the requester's key to a person")
	case !slices.ContainsFunc(roster.Approvers, func(member broker.Member) bool { return isPerson(member.Name) }):
		return "", fmt.Errorf("the requester belongs to %s, who is not a listed approver", person)
	case slices.ContainsFunc(roster.Approvers, func(member broker.Member) bool {
		return !isPerson(member.Name) && slices.ContainsFunc(member.Groups, isPerson)
	}):
		return "", fmt.Errorf("the requester belongs to %s, which is also the name of a group of other people", person)
	}
	return person, nil
}
