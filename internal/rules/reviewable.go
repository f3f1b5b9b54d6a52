package rules

import (
	"slices"

	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/policy"
)

// openToReview marks the asks that an automatic reviewer may answer, given the rule ids that trusted layers name for them.
func (e *evaluation) openToReview(findings []policy.Finding, named []ruleset.Member) {
	if request := e.input.Request; len(named) == 0 || len(request.SecretRefs) > 0 || request.Ask == askAlways || request.Ask == askOff {
		return
	}
	for i, f := range findings {
		findings[i].Reviewable = f.Verdict == policy.Ask && f.Quorum <= 1 && len(f.Approvers) == 0 && !f.NoDelegates &&
			slices.ContainsFunc(named, func(id ruleset.Member) bool { return id.Name == f.Rule }) &&
			(f.Layer != builtinLayer || ruleset.CanBeReviewed(f.Rule))
	}
}

func objectsBeyondReview(f policy.Finding) bool { return f.Verdict != policy.Warn && !f.Reviewable }
