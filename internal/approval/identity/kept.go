package identity

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/config"
)

// keptName returns the name under which this user's own, unlisted key counts
// beside the approvers that they enrolled. It never does beside a team's.
func keptName(cfg *config.Config) (name string, keeps bool) {
	if !cfg.Approvals.KeepOwnKey || cfg.TeamApprovers || cfg.NATS.External() || Alone(cfg) {
		return "", false
	}
	own, _ := PublicKey(ApproverKeyPath(cfg)) // it may be yet to be made
	holds := func(member config.Member) bool { return own != "" && member.Key == own }
	if slices.ContainsFunc(slices.Concat(cfg.Approvers, cfg.Delegates, cfg.Reviewers), holds) {
		return "", false
	}
	name = Account()
	for _, approver := range cfg.Approvers {
		if !strings.EqualFold(approver.Name, name) {
			continue
		}
		if len(approver.Groups) > 0 {
			return Account() + "@local", true // under their name it would gain their groups
		}
		name = approver.Name
	}
	return name, true
}

// kept returns the entry that keptName stands for, if there is one.
func kept(cfg *config.Config) []config.Member {
	name, keeps := keptName(cfg)
	if !keeps {
		return nil
	}
	own, err := PublicKey(ApproverKeyPath(cfg))
	if err != nil {
		return nil
	}
	return []config.Member{{Name: name, Key: own}}
}
