package approval

import (
	"context"

	"github.com/guardexec/guardexec/internal/approval/identity"
)

// GrantsFor returns the ids of the grants that would answer a case, if any. It changes nothing.
func GrantsFor(ctx context.Context, judged Case) []string {
	rs := Requests{Config: judged.Config}
	// Making a claim would make the key, and without one no grant is for this machine.
	if exists, _ := identity.Protected(identity.RequesterKeyPath(judged.Config)); !exists || !rs.Grants().Any() {
		return nil
	}
	c, err := newClaim(ctx, judged)
	if err != nil {
		return nil // a run would not be granted either
	}
	outcome, _ := rs.granted(c)
	return outcome.GrantIDs()
}
