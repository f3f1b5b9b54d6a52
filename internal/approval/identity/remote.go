package identity

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/config"
)

// Enrolled returns the name of the requester that holds a key, unless the key is revoked.
func Enrolled(cfg *config.Config, key string) (name string, enrolled bool) {
	if name, enrolled = listed(cfg, key); enrolled {
		return name, true
	}
	return listed(cfg.WithPeople(), key)
}

func listed(cfg *config.Config, key string) (name string, enrolled bool) {
	at := slices.IndexFunc(cfg.Requesters, func(requester config.Requester) bool { return requester.Key == key })
	if at < 0 || slices.Contains(cfg.Approvals.RevokedKeys, key) {
		return "", false
	}
	return cfg.Requesters[at].Name, true
}

// Qualify is what a node calls an agent or session of a requester's. No name
// holds a colon, so no requester can make up another's.
func Qualify(requester, label string) string {
	if label == "" {
		return requester
	}
	return requester + ":" + label
}

// Qualifier returns the requester that Qualify was given.
func Qualifier(qualified string) string {
	requester, _, _ := strings.Cut(qualified, ":")
	return requester
}

// RequestersOf returns the entries of the requester that an agent belongs to, if
// any. A local agent can choose such a name, so this may only ever restrict.
func RequestersOf(cfg *config.Config, agent string) []config.Requester {
	return slices.DeleteFunc(slices.Clone(cfg.WithPeople().Requesters), func(requester config.Requester) bool { return requester.Name != Qualifier(agent) })
}
