package fleet

import (
	"crypto/ed25519"
	"os"
	"strings"

	"github.com/nats-io/nkeys"
	"golang.org/x/crypto/ssh"

	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/team"
)

// signingKey is the key that this machine signs requests with. The team's list has none
// for a member that makes no requests, so that one signs with its login, also an Ed25519 key.
func signingKey(cfg *config.Config) (ed25519.PrivateKey, error) {
	if cfg.Team == nil || cfg.Team.Self.RequestKey != "" {
		return identity.RequesterKey(cfg)
	}
	text, err := os.ReadFile(cfg.Dirs.TeamDir().Login(cfg.Team.Invitation))
	if err != nil {
		return nil, err
	}
	_, seed, err := nkeys.DecodeSeed([]byte(strings.TrimSpace(string(text))))
	if err != nil {
		return nil, err
	}
	if len(seed) != ed25519.SeedSize {
		return nil, nkeys.ErrInvalidSeed
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

// ownKey is the public half of signingKey, or empty if that is yet to be made.
func ownKey(cfg *config.Config) string {
	if cfg.Team != nil {
		return keyOfMember(cfg.Team.Self)
	}
	key, _ := identity.PublicKey(identity.RequesterKeyPath(cfg))
	return key
}

func keyOfMember(member team.Member) string {
	if member.RequestKey != "" {
		return member.RequestKey
	}
	raw, _ := nkeys.Decode(nkeys.PrefixByteUser, []byte(member.Login)) // what is no key is refused next
	public, err := ssh.NewPublicKey(ed25519.PublicKey(raw))
	if err != nil {
		return member.Login
	}
	key, _ := sshkey.Canonical(string(ssh.MarshalAuthorizedKey(public))) // it has just been encoded
	return key
}

// listed returns the machines that the configuration knows, by key.
func listed(cfg *config.Config) map[string]Machine {
	machines := map[string]Machine{}
	for _, node := range cfg.Nodes {
		machines[node.Key] = Machine{Name: node.Name, Listed: true}
	}
	for _, requester := range cfg.Requesters {
		machines[requester.Key] = Machine{Name: requester.Name, Listed: true, Person: requester.Person}
	}
	if cfg.Team == nil {
		return machines
	}
	// One that has joined again with the same key comes later, and takes the place.
	for _, member := range cfg.Team.Document.Members {
		machine := Machine{Name: member.Name, Listed: true, Person: member.Person}
		if !member.Active() {
			machine.State = Removed
		}
		machines[keyOfMember(member)] = machine
	}
	return machines
}
