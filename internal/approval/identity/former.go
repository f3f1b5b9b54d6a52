package identity

import (
	"slices"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/team"
)

// former returns those who have been removed, from the files' lists or from the team.
func former(cfg *config.Config) (removed []broker.Former) {
	add := func(entries []config.Member, as broker.Former) {
		for _, entry := range entries {
			// A revoked key may have been in other hands, so its earlier votes prove nothing.
			if !entry.Removed.IsZero() && !slices.Contains(cfg.Approvals.RevokedKeys, entry.Key) {
				as.Member, as.Removed = memberOf(entry), entry.Removed
				removed = append(removed, as)
			}
		}
	}
	add(cfg.Approvers, broker.Former{})
	add(cfg.Delegates, broker.Former{Delegate: true})
	add(cfg.Reviewers, broker.Former{Reviewer: true})
	if cfg.Team == nil {
		return removed
	}
	members := cfg.Team.Document.Members
	for i, member := range members {
		if member.Active() {
			continue
		}
		var spell broker.Former
		sameKey := func(other team.Member) bool { return other.VoteKey == member.VoteKey }
		if slices.ContainsFunc(members[:i], sameKey) {
			spell.Since = member.Joined
		}
		if next := slices.IndexFunc(members[i+1:], sameKey); next >= 0 {
			spell.Back = members[i+1+next].Joined
		}
		entry := config.Member{Name: member.Person, Key: member.VoteKey, Groups: member.Groups, Removed: member.Removed}
		if member.Has(team.Approver) {
			add([]config.Member{entry}, spell)
		}
		if member.Has(team.Delegate) {
			entry.Name, spell.Delegate = member.Name, true
			add([]config.Member{entry}, spell)
		}
		if member.Has(team.Reviewer) {
			entry.Name, spell.Delegate, spell.Reviewer = member.Name, false, true
			add([]config.Member{entry}, spell)
		}
	}
	return removed
}

func memberOf(entry config.Member) broker.Member {
	return broker.Member{Name: entry.Name, Key: entry.Key, Groups: entry.Groups}
}
