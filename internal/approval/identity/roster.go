package identity

import (
	"cmp"
	"slices"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
)

// Alone reports whether this user is their own approver, which is so only
// while no approver is listed and no NATS is shared.
func Alone(cfg *config.Config) bool {
	return len(cfg.Approvers) == 0 && !cfg.NATS.External() && cfg.Team == nil
}

// Account is the name of this user's account.
func Account() string { return environ.Account() }

// Roster returns the keys that count on this machine. A key of this user's
// own that is missing or cannot be read is simply not in it.
func Roster(cfg *config.Config) broker.Roster {
	cfg = cfg.WithPeople()
	valid := func(key string) bool { return !slices.Contains(cfg.Approvals.RevokedKeys, key) }
	members := func(entries []config.Member) (members []broker.Member) {
		for _, entry := range config.Current(entries) {
			if valid(entry.Key) {
				members = append(members, memberOf(entry))
			}
		}
		return members
	}
	roster := broker.Roster{Approvers: members(cfg.Approvers), Delegates: members(cfg.Delegates), Requesters: map[string]string{}, Former: former(cfg)}
	roster.Reviewers = members(cfg.Reviewers)
	if Alone(cfg) {
		if own, err := PublicKey(ApproverKeyPath(cfg)); err == nil {
			roster.Approvers = members([]config.Member{{Name: Account(), Key: own}})
		}
	}
	roster.Approvers = append(roster.Approvers, members(kept(cfg))...)
	if own, err := PublicKey(RequesterKeyPath(cfg)); err == nil && valid(own) {
		roster.Requesters[own] = "this machine"
	}
	for _, requester := range cfg.Requesters {
		if valid(requester.Key) {
			roster.Requesters[requester.Key] = requester.Name
		}
	}
	return roster
}

// Behind names the people behind this machine's requests, whom a quorum leaves
// out: the requester's configured person, the approver whose key lies on this
// account, and the approver who has the account's name. On a node, it adds the
// person behind the requester that the agent belongs to.
func Behind(cfg *config.Config, requesterKey, agent string) []string {
	cfg = cfg.WithPeople()
	people := []string{}
	for _, requester := range RequestersOf(cfg, agent) {
		people = append(people, cmp.Or(requester.Person, requester.Name))
	}
	for _, requester := range cfg.Requesters {
		if requester.Key == requesterKey && requester.Person != "" {
			people = append(people, requester.Person)
		}
	}
	own, _ := PublicKey(ApproverKeyPath(cfg)) // an account need not have one
	for _, approver := range cfg.Approvers {
		if approver.Name == Account() || own != "" && approver.Key == own {
			people = append(people, approver.Name)
		}
	}
	if Alone(cfg) {
		people = append(people, Account())
	}
	if name, keeps := KeptName(cfg); keeps {
		people = append(people, name)
	}
	slices.Sort(people)
	return slices.Compact(people)
}
