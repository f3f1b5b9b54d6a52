package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/guardexec/guardexec/internal/text/tomlfile"
)

// Policy is the [policy] table.
type Policy struct {
	// Shadow lists directories of rules that are audited and not enforced.
	Shadow []Path `toml:"shadow" merge:"append" user:"always"`
	// Keys lists the PEM files of the public keys that may sign a bundle: ECDSA P-256, Ed25519, or RSA of 2,048 bits or
	// more.
	Keys []Path `toml:"keys"`
	// Bundle is a file to take the bundle from. It is read for every request, and every 2 seconds by a running service.
	Bundle Path `toml:"bundle"`
	// Follow takes the bundle from NATS.
	Follow bool `toml:"follow"`
	// Refresh is how often a follower asks NATS for the bundle.
	Refresh Duration `toml:"refresh"`
	// KeepMarks is how long a session's mark lasts.
	KeepMarks Duration `toml:"keep_marks"`
}

func defaultPolicy() Policy {
	return Policy{Refresh: Duration(30 * time.Second), KeepMarks: Duration(7 * 24 * time.Hour)}
}

// Bundled reports whether a bundle is part of this machine's policy.
func (p Policy) Bundled() bool { return p.Bundle != "" || p.Follow }

func (p Policy) validate(dirs Dirs) error {
	if p.Bundled() && len(p.Keys) == 0 {
		return invalid("policy", "takes a bundle but has no keys; list the public keys that may sign it")
	}
	if p.Refresh <= 0 {
		return invalid("policy.refresh", "must be longer than 0")
	}
	if p.KeepMarks <= 0 {
		return invalid("policy.keep_marks", "must be longer than 0")
	}
	for _, dir := range []string{dirs.System, dirs.User} {
		if enforced := filepath.Join(dir, "policy"); slices.Contains(p.Shadow, Path(enforced)) {
			return invalid("policy.shadow", "lists %s, which is always enforced; move the files to another directory", enforced)
		}
	}
	return nil
}

// BundleFile is where the last good bundle is kept.
func (d Dirs) BundleFile() string { return filepath.Join(d.State, "bundle", "current.json") }

// addBundledPeople appends the people of the last good bundle.
func (c *Config) addBundledPeople() error {
	if !c.Policy.Bundled() {
		return nil
	}
	data, err := os.ReadFile(c.Dirs.BundleFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var stored struct {
		Bundle struct{ People string }
	}
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	if err != nil {
		return fmt.Errorf("reading %s (delete it to take the bundle afresh): %w", c.Dirs.BundleFile(), err)
	}
	return c.addPeople("the bundle's people", stored.Bundle.People)
}

// CheckPeople says what is wrong with a bundle's people, by themselves or,
// given dirs, together with those of this machine's files.
func CheckPeople(name, text string, dirs *Dirs) (err error) {
	config := defaults(Dirs{})
	if dirs != nil {
		if config, err = loadFiles(*dirs); err != nil {
			return err
		}
	}
	return config.addPeople(name, text)
}

// People returns the default settings with a bundle's people.
func People(name, text string) (*Config, error) {
	config := defaults(Dirs{})
	return config, config.addPeople(name, text)
}

// addPeople appends a bundle's people and its caps on their grants. It can set nothing else.
func (c *Config) addPeople(name, text string) error {
	if text == "" {
		return nil
	}
	var people struct {
		Approvals struct {
			RevokedKeys     []string `toml:"revoked_keys"`
			AskOwner        bool     `toml:"ask_owner"`
			MaxTerm         Duration `toml:"max_term"`
			ForbiddenGrants []string `toml:"forbidden_grants"`
		} `toml:"approvals"`
		Approvers  []Member    `toml:"approvers"`
		Delegates  []Member    `toml:"delegates"`
		Reviewers  []Member    `toml:"reviewers"`
		Requesters []Requester `toml:"requesters"`
		Nodes      []Node      `toml:"nodes"`
	}
	if _, err := tomlfile.Decode(name, []byte(text), &people); err != nil {
		return err
	}
	c.Approvals.RevokedKeys = append(c.Approvals.RevokedKeys, people.Approvals.RevokedKeys...)
	c.Approvals.AskOwner = c.Approvals.AskOwner || people.Approvals.AskOwner
	c.Approvals.ForbiddenGrants = append(c.Approvals.ForbiddenGrants, people.Approvals.ForbiddenGrants...)
	if term := people.Approvals.MaxTerm; term > 0 && (c.Approvals.MaxTerm == 0 || term < c.Approvals.MaxTerm) {
		c.Approvals.MaxTerm = term
	}
	c.TeamApprovers = c.TeamApprovers || len(people.Approvers) > 0
	c.Approvers = append(c.Approvers, people.Approvers...)
	c.Delegates = append(c.Delegates, people.Delegates...)
	c.Reviewers = append(c.Reviewers, people.Reviewers...)
	c.Requesters = append(c.Requesters, people.Requesters...)
	c.Nodes = append(c.Nodes, people.Nodes...)
	if err := firstError(c.Approvals.validate(), c.validatePeople(), c.validateNodes()); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
