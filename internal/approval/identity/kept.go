package identity

import (
	"crypto/ed25519"
	"slices"

	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/config"
)

// KeptName returns the approver whom this user's own, unlisted key counts as: the one whose
// private key lies in approvals.keep_own_key_with. This account can vote as them already,
// so the list gains no person and no power. It never counts beside a team's list.
func KeptName(cfg *config.Config) (name string, keeps bool) {
	if cfg.Approvals.KeepOwnKeyWith == "" || cfg.TeamApprovers || cfg.NATS.External() {
		return "", false
	}
	own, _ := PublicKey(ApproverKeyPath(cfg)) // it may be yet to be made
	holds := func(member config.Member) bool { return own != "" && member.Key == own }
	if slices.ContainsFunc(slices.Concat(cfg.Approvers, cfg.Delegates, cfg.Reviewers), holds) {
		return "", false
	}
	key, usable := usableKey(string(cfg.Approvals.KeepOwnKeyWith))
	if !usable || slices.Contains(cfg.Approvals.RevokedKeys, key) {
		return "", false
	}
	for _, approver := range config.Current(cfg.Approvers) {
		if approver.Key == key {
			return approver.Name, true
		}
	}
	return "", false
}

// usableKey returns the public half of a private key that signs with no passphrase.
func usableKey(path string) (key string, usable bool) {
	private, err := Load(path, unattended)
	if err != nil {
		return "", false
	}
	// The public half that a file states could be anyone's.
	return sshkey.Of(ed25519.NewKeyFromSeed(private.Seed())), true
}

// kept returns the entry that KeptName stands for, if there is one.
func kept(cfg *config.Config) []config.Member {
	name, keeps := KeptName(cfg)
	if !keeps {
		return nil
	}
	own, err := PublicKey(ApproverKeyPath(cfg))
	if err != nil {
		return nil
	}
	return []config.Member{{Name: name, Key: own}}
}
