package identity

import (
	"slices"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/config"
)

// former returns the removed approvers and delegates. A revoked key may have
// been in other hands, so its earlier votes prove nothing.
func former(cfg *config.Config) (removed []broker.Former) {
	add := func(entries []config.Member, delegate bool) {
		for _, entry := range entries {
			if !entry.Removed.IsZero() && !slices.Contains(cfg.Approvals.RevokedKeys, entry.Key) {
				removed = append(removed, broker.Former{Member: memberOf(entry), Delegate: delegate, Removed: entry.Removed})
			}
		}
	}
	add(cfg.Approvers, false)
	add(cfg.Delegates, true)
	return removed
}

func memberOf(entry config.Member) broker.Member {
	return broker.Member{Name: entry.Name, Key: entry.Key, Groups: entry.Groups}
}
