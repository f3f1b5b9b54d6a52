package identity

import (
	"slices"

	"github.com/guardexec/guardexec/internal/config"
)

// Person returns the person behind a requester whose key has been verified, and their
// groups. With no requester it is this machine, whose key is the one that it holds.
func Person(cfg *config.Config, requester string) (name string, groups []string) {
	groups = []string{}
	own := ""
	if requester == "" && len(cfg.Requesters) > 0 {
		own, _ = PublicKey(RequesterKeyPath(cfg)) // without one, it is nobody's
		requester, _ = Enrolled(cfg, own)
	}
	if cfg.Team != nil && requester != "" && requester != cfg.Team.Self.Name {
		cfg = cfg.WithPeople()
	}
	for _, entry := range cfg.Requesters {
		if entry.Name == requester && entry.Person != "" && (own == "" || entry.Key == own) {
			name = entry.Person
		}
	}
	for _, approver := range config.Current(cfg.Approvers) {
		if approver.Name == name && !slices.Contains(cfg.Approvals.RevokedKeys, approver.Key) {
			groups = append(groups, approver.Groups...)
		}
	}
	slices.Sort(groups)
	return name, slices.Compact(groups)
}
