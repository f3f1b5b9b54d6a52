package node

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/config"
)

const memberIDLength = 8

// Member is one machine of a node's pool, in its own words.
type Member struct {
	Name string `json:"name"`
	// ID tells the members of a pool apart, and stays the same across a restart.
	ID      string `json:"member"`
	Host    string `json:"host"`
	Key     string `json:"key"`
	Version string `json:"version"`
	// Policy is the digest of its policy. It is empty if that cannot be read.
	Policy string `json:"policy"`
}

func (m Member) is(other Member) bool { return m.Name == other.Name && m.ID == other.ID }

// greeting is a member's reply to a survey or a dial.
type greeting struct {
	Member
	Protocol int `json:"v"`
	// KeepsMarks is set by a member that takes [Run.Marks]. Any other refuses an order that has them.
	KeepsMarks bool `json:"keepsMarks,omitempty"`
	// Link is the member's end of the link that was dialled. Refusal says why there is none.
	Link    string `json:"link,omitempty"`
	Refusal string `json:"refusal,omitempty"`
}

// signedGreeting is a greeting as it travels.
type signedGreeting struct {
	Greeting  json.RawMessage `json:"greeting"`
	Signature []byte          `json:"signature"`
}

// greetingBytes ties a greeting to the one-time subject that it answers on.
func greetingBytes(reply string, body []byte) []byte {
	return append([]byte("guardexec-node-v1\n"+reply+"\n"), body...)
}

func (g greeting) sign(reply string, key ed25519.PrivateKey) []byte {
	body, _ := json.Marshal(g) // strings and numbers always encode
	signed, _ := json.Marshal(signedGreeting{Greeting: body, Signature: ed25519.Sign(key, greetingBytes(reply, body))})
	return signed
}

func openGreeting(reply string, data []byte) (g greeting, err error) {
	const maxSize = 4 << 10
	var signed signedGreeting
	switch {
	case len(data) > maxSize || json.Unmarshal(data, &signed) != nil || json.Unmarshal(signed.Greeting, &g) != nil:
		return g, errors.New("its answer cannot be read")
	case !sshkey.Verify(g.Key, greetingBytes(reply, signed.Greeting), signed.Signature):
		return g, errors.New("its answer is not signed by the key that it names")
	case config.CheckNodeName(g.Name) != nil || len(g.ID) != memberIDLength || strings.Trim(g.ID, "0123456789abcdef") != "":
		return g, errors.New("its answer has no valid name")
	}
	return g, nil
}

// Standing is what a caller's configuration makes of a member's key.
type Standing string

// The standings. Only a member that is Refused gets no orders.
const (
	// Listed means that [[nodes]] gives this key for this name.
	Listed Standing = "listed"
	// Unchecked means that no node is listed at all, so only NATS vouches for it.
	Unchecked Standing = "unchecked"
	Refused   Standing = "refused"
)

func standingOf(cfg *config.Config, member Member) Standing {
	cfg = cfg.WithPeople()
	switch {
	case slices.Contains(cfg.Approvals.RevokedKeys, member.Key):
		return Refused
	case len(cfg.Nodes) == 0:
		return Unchecked
	case slices.Contains(cfg.Nodes, config.Node{Name: member.Name, Key: member.Key}):
		return Listed
	}
	return Refused
}

// usable says why a greeting cannot lead to a session with the named node.
func (g greeting) usable(cfg *config.Config, name string) error {
	switch {
	case g.Name != name:
		return fmt.Errorf("node %s answered in its place", g.Name)
	case standingOf(cfg, g.Member) == Refused:
		return fmt.Errorf("it answered with the key %s, which is revoked or which [[nodes]] does not list for it", sshkey.Fingerprint(g.Key))
	case g.Protocol != version:
		return fmt.Errorf("it speaks version %d of the protocol and this build version %d: upgrade the older", g.Protocol, version)
	case g.Refusal != "":
		return errors.New(g.Refusal)
	case !strings.HasPrefix(g.Link, "guardexec.node."+name+".link."):
		return errors.New("its answer has no link")
	}
	return nil
}

// Contact is a member as this machine last heard from it.
type Contact struct {
	Member
	LastContact time.Time `json:"lastContact"`
}
