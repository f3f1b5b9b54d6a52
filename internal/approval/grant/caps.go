package grant

import (
	"fmt"
	"slices"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/config"
)

// clockSkew is how far ahead the clock of an approver's machine may be.
const clockSkew = time.Minute

// withinTerm reports whether a vote is young enough. One that is dated ahead would outlast the cap.
func (s Store) withinTerm(vote broker.Vote) bool {
	age, longest := time.Since(time.Unix(vote.Time, 0)), time.Duration(s.Config.Approvals.MaxTerm)
	return longest == 0 || -clockSkew <= age && age < longest
}

// Capped returns a grant that says when it ends on this machine. Its vote stays as it was signed.
func (s Store) Capped(grant Grant) Grant {
	grant.longest = time.Duration(s.Config.Approvals.MaxTerm)
	return grant
}

// Forbids says why no grant of a scope counts on this machine, or returns nil.
func (s Store) Forbids(scope *broker.Scope) error {
	return s.forbids(kindOf(scope))
}

// Permitted returns similar as this machine may offer it.
func (s Store) Permitted(similar Similar) Similar {
	similar.forbidden = s.forbids(config.GrantSimilar)
	return similar
}

func (s Store) forbids(kind string) error {
	if slices.Contains(s.Config.Approvals.ForbiddenGrants, kind) {
		return fmt.Errorf("approvals.forbidden_grants lists %s", kind)
	}
	return nil
}

func kindOf(scope *broker.Scope) string {
	if scope.Waives != "" {
		return config.GrantWaiver
	}
	if len(scope.Kinds) > 0 {
		return config.GrantSimilar
	}
	return config.GrantAlways
}
