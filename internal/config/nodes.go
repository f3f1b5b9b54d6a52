package config

import (
	"fmt"
	"strings"

	"github.com/guardexec/guardexec/internal/approval/sshkey"
)

// Node is an entry of [[nodes]]: a key that may answer to a node's name. A pool
// has an entry for each member.
type Node struct {
	// Name is what requests call the node: ASCII letters, digits, hyphens and underscores.
	Name string `toml:"name"`
	// Key is the public key that `guardexec key show --requester` prints on the node.
	Key string `toml:"key"`
}

// CheckNodeName says what is wrong with a node's name, which is part of a NATS subject.
func CheckNodeName(name string) error {
	const maxLength = 64
	odd := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
	}
	if name == "" || len(name) > maxLength || strings.ContainsFunc(name, odd) {
		return fmt.Errorf("%.80q is not a node's name: use up to %d ASCII letters, digits, - and _", name, maxLength)
	}
	return nil
}

func (c *Config) validateNodes() (err error) {
	for i, node := range c.Nodes {
		if err := CheckNodeName(node.Name); err != nil {
			return invalid("nodes", "has a bad entry: %v", err)
		}
		if c.Nodes[i].Key, err = sshkey.Canonical(node.Key); err != nil {
			return invalid("nodes", "has a bad key for %q: %v", node.Name, err)
		}
	}
	return nil
}
