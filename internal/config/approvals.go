package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// MaxExpiry is the longest that a request may stay pending.
const MaxExpiry = 7 * 24 * time.Hour

// The kinds of grant, named after what makes them.
const (
	GrantAlways  = "allow-always"
	GrantSimilar = "allow-similar"
	GrantWaiver  = "waive"
)

// Approvals is the [approvals] table.
type Approvals struct {
	// Expiry is how long a request can be answered and its approval used, at most "7d".
	Expiry Duration `toml:"expiry"`
	// RememberDenial is how long the same act gets a denial again, at most "7d".
	RememberDenial Duration `toml:"remember_denial"`
	// HowToAnswer tells a caller how a person answers, in place of the guardexec
	// commands. {id} stands for the request's id.
	HowToAnswer string `toml:"how_to_answer" user:"always"`
	// AskOwner sends what any one approver could answer to the person behind the request, if that is known.
	AskOwner bool `toml:"ask_owner"`
	// MaxTerm is the longest that a grant or waiver lasts here, whatever its vote says.
	MaxTerm Duration `toml:"max_term"`
	// ForbiddenGrants lists the kinds of grant that count for nothing here: "allow-similar", "waive", or "allow-always",
	// which covers `guardexec allow` too.
	ForbiddenGrants []string `toml:"forbidden_grants" merge:"append" user:"always"`
	// Key is the private key that this user votes with, by default keys/approver in the state directory.
	Key Path `toml:"key" user:"always"`
	// KeepOwnKeyWith is a listed approver's private key. While it lies there with no passphrase, this user's own key
	// counts as theirs.
	KeepOwnKeyWith Path `toml:"keep_own_key_with"`
	// RevokedKeys lists public keys that count for nothing, wherever they are listed.
	RevokedKeys []string `toml:"revoked_keys" merge:"append" user:"always"`
}

// Member is an entry of [[approvers]], [[delegates]] or [[reviewers]]. A person
// with several keys has an entry for each.
type Member struct {
	// Name is who votes. Entries with one name are one person.
	Name string `toml:"name"`
	// Key is an OpenSSH Ed25519 public key. It may be left out for a person who votes only through a delegate.
	Key string `toml:"key"`
	// Groups lists an approver's groups, or those that a delegate speaks for. A reviewer has none.
	Groups []string `toml:"groups"`
	// Removed is when the member left. The key counts no more, and its votes from before that time still verify.
	Removed time.Time `toml:"removed"`
}

// Requester is an entry of [[requesters]]: a machine or account that asks.
type Requester struct {
	// Name is what approvers see.
	Name string `toml:"name"`
	// Key is the public key that `guardexec key show --requester` prints there.
	Key string `toml:"key"`
	// Person is the approver behind it, who owns its requests and is left out of their quorums.
	Person string `toml:"person"`
}

func defaultApprovals() Approvals {
	return Approvals{Expiry: Duration(30 * time.Minute), RememberDenial: Duration(10 * time.Minute)}
}

func (a *Approvals) validate() (err error) {
	if a.Expiry <= 0 || time.Duration(a.Expiry) > MaxExpiry {
		return invalid("approvals.expiry", "must be longer than 0 and at most 7d")
	}
	if time.Duration(a.RememberDenial) > MaxExpiry {
		return invalid("approvals.remember_denial", "must be at most 7d")
	}
	for _, kind := range a.ForbiddenGrants {
		if !slices.Contains([]string{GrantAlways, GrantSimilar, GrantWaiver}, kind) {
			return invalid("approvals.forbidden_grants", "has %q; the kinds are %s, %s and %s", kind, GrantAlways, GrantSimilar, GrantWaiver)
		}
	}
	for i, key := range a.RevokedKeys {
		if a.RevokedKeys[i], err = sshkey.Canonical(key); err != nil {
			return invalid("approvals.revoked_keys", "has a bad entry %d: %v", i+1, err)
		}
	}
	return nil
}

// Owner stands in a finding's approvers for the person behind the request.
const Owner = "owner"

// IsOwner reports whether a name is [Owner]. Like all names, it is compared without case.
func IsOwner(name string) bool { return strings.EqualFold(name, Owner) }

// CheckName says what is wrong with the name of a person, group or requester.
func CheckName(name string) error {
	const maxLength = 128
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-@+/", r)
	}
	if name == "" || len(name) > maxLength || strings.ContainsFunc(name, odd) {
		return fmt.Errorf("%.140q is not a name: use up to %d letters, digits and . _ - @ + /", name, maxLength)
	}
	if IsOwner(name) {
		return fmt.Errorf("%q stands for the person behind a request; choose another name", name)
	}
	return nil
}

// roll checks the lists of people. One key under two names, or one name spelled
// in two ways, would let one person count twice in a quorum.
type roll struct{ owners, spellings map[string]string }

func (c *Config) validatePeople() error {
	people := roll{owners: map[string]string{}, spellings: map[string]string{}}
	for i := range c.Approvers {
		entry := &c.Approvers[i]
		if err := people.add("approvers", &entry.Key, entry.Name, entry.Groups...); err != nil {
			return err
		}
	}
	for i := range c.Delegates {
		entry := &c.Delegates[i]
		if entry.Key == "" || len(entry.Groups) == 0 {
			return invalid("delegates", "entry %q needs a key and at least one group", entry.Name)
		}
		if err := people.add("delegates", &entry.Key, entry.Name, entry.Groups...); err != nil {
			return err
		}
	}
	for i := range c.Reviewers {
		entry := &c.Reviewers[i]
		if entry.Key == "" || len(entry.Groups) > 0 {
			return invalid("reviewers", "entry %q needs a key, and can be in no group", entry.Name)
		}
		if err := people.add("reviewers", &entry.Key, entry.Name); err != nil {
			return err
		}
	}
	for i := range c.Requesters {
		entry := &c.Requesters[i]
		if entry.Key == "" {
			return invalid("requesters", "entry %q needs a key", entry.Name)
		}
		if err := people.add("requesters", &entry.Key, entry.Name, cmp.Or(entry.Person, entry.Name)); err != nil {
			return err
		}
	}
	return nil
}

func (r roll) add(list string, key *string, name string, otherNames ...string) (err error) {
	for _, name := range append([]string{name}, otherNames...) {
		if err := CheckName(name); err != nil {
			return invalid(list, "has a bad entry: %v", err)
		}
		if other, seen := r.spellings[strings.ToLower(name)]; seen && other != name {
			return invalid(list, "has %q, which is also spelled %q", name, other)
		}
		r.spellings[strings.ToLower(name)] = name
	}
	if *key == "" {
		return nil
	}
	if *key, err = sshkey.Canonical(*key); err != nil {
		return invalid(list, "has a bad key for %q: %v", name, err)
	}
	owner := fmt.Sprintf("%q in %s", name, list)
	if other, seen := r.owners[*key]; seen && other != owner {
		return invalid(list, "gives %q the key that already belongs to %s", name, other)
	}
	r.owners[*key] = owner
	return nil
}

// Preview is Load as it would be if the user's file held this text.
func Preview(dirs Dirs, userText string) (*Config, error) {
	config := defaults(dirs)
	if err := config.apply(dirs.SystemFile(), false); err != nil {
		return nil, err
	}
	if err := config.applyText(dirs.UserFile(), textfile.Clean([]byte(userText)), true); err != nil {
		return nil, err
	}
	return config, config.addShared()
}
