package service

import (
	"slices"

	"github.com/guardexec/guardexec/internal/config"
)

// FirstConfigured picks a role for work that any of several may do. If this machine
// has a login for none of them, it returns the first, and false.
func FirstConfigured(settings config.NATS, roles ...Role) (role Role, found bool) {
	at := slices.IndexFunc(roles, func(role Role) bool { return role.Configured(settings) })
	return roles[max(0, at)], at >= 0
}
