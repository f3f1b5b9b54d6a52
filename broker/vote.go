package broker

import (
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/approval/wire"
)

// Decision is an approver's answer.
type Decision string

// The decisions.
const (
	AllowOnce   Decision = "allow-once"
	AllowAlways Decision = "allow-always"
	// AllowSimilar is AllowOnce with a grant of the request's kinds of action.
	AllowSimilar Decision = "allow-similar"
	Deny         Decision = "deny"
)

const (
	// DefaultTerm is how long a grant lasts unless the approver says otherwise.
	DefaultTerm = 30 * 24 * time.Hour
	// MaxReasonBytes bounds the reason for a denial.
	MaxReasonBytes = 4096
	// clockSkew is how far a voter's clock may lag the verifier's.
	clockSkew = 60 * time.Second
)

// Vote is a signed answer to one request. Its times are Unix seconds.
type Vote struct {
	Version int `json:"v"`
	// Digest is that of the request.
	Digest   string   `json:"digest"`
	Decision Decision `json:"decision"`
	Time     int64    `json:"time"`
	// Expires is when the vote stops counting towards its request.
	Expires int64 `json:"expires"`
	// Person is set by a delegate, to name whose vote it relays.
	Person string `json:"person,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Machine is set by an automatic reviewer, and by nobody else.
	Machine bool `json:"machine,omitempty"`
	// Scope and Until are set with AllowAlways and AllowSimilar: a scope of the
	// request's, unchanged, and the end of the grant.
	Scope     string `json:"scope,omitempty"`
	Until     int64  `json:"until,omitempty"`
	Key       string `json:"key"`
	Signature []byte `json:"signature"`
}

// Sign returns the vote with its version, key and signature set.
func (v Vote) Sign(key ed25519.PrivateKey) Vote {
	v.Version, v.Key = wire.Version, sshkey.Of(key)
	v.Signature = ed25519.Sign(key, v.SignedBytes())
	return v
}

// SignedBytes returns what the signature covers, which is every other field.
func (v Vote) SignedBytes() []byte {
	signed := fmt.Appendf(nil, "guardexec-vote-v1\ndigest:%s\ndecision:%s\ntime:%d\nexpires:%d\nperson:%s\nreason:%s\nscope:%s\nuntil:%d\nkey:%s\n",
		v.Digest, v.Decision, v.Time, v.Expires, v.Person, hexDigest([]byte(v.Reason)), hexDigest([]byte(v.Scope)), v.Until, v.Key)
	if v.Machine {
		signed = append(signed, "machine:true\n"...)
	}
	return signed
}

// Verify checks that the vote is well formed, is for the request with this
// digest, and was signed by the key that it names. It needs no clock and no
// network, so it serves for votes in an audit log. Whether that key may vote
// is for a [Roster] to say.
func (v Vote) Verify(digest string) error {
	if err := checkVersion(v.Version); err != nil {
		return fmt.Errorf("the vote cannot be read: %w", err)
	}
	_, notHex := hex.DecodeString(v.Digest)
	grants := v.Decision.Grants()
	switch {
	case v.Decision != AllowOnce && !grants && v.Decision != Deny:
		return fmt.Errorf("the decision is %.40q; it must be allow-once, allow-always, allow-similar or deny", v.Decision)
	case grants != (v.Scope != "") || grants != (v.Until != 0):
		return errors.New("a vote has a scope and a term if, and only if, it is allow-always or allow-similar")
	case v.Machine && (v.Decision != AllowOnce || v.Person != ""):
		return errors.New("an automatic reviewer can only allow once, and for no person")
	case len(v.Reason) > MaxReasonBytes || !utf8.ValidString(v.Reason):
		return fmt.Errorf("the reason must be UTF-8 of at most %d bytes", MaxReasonBytes)
	case strings.ContainsFunc(v.Person, unicode.IsControl):
		return errors.New("the person's name has a control character")
	case v.Digest != digest || digest == "" || notHex != nil:
		return errors.New("the vote is for another request")
	case !sshkey.Verify(v.Key, v.SignedBytes(), v.Signature):
		return errors.New("the vote's signature is not valid")
	}
	return nil
}
