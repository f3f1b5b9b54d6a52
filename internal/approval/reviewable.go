package approval

import (
	"slices"

	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/policy"
)

// reviewable reports whether the policy opens every finding to an automatic reviewer. A command
// with a token in it is never open: the reviewer would see a mask where something runs.
func (c *claim) reviewable() bool {
	findings, command := c.Decision.Findings, c.Input.Request.Command
	return len(findings) > 0 && !slices.ContainsFunc(findings, func(f policy.Finding) bool { return !f.Reviewable }) &&
		tokenmask.Inherited(c.Input.Facts.Inherited).Hider()(tokenmask.Text(command)) == command
}

// needsPerson says why a reviewer's approval no longer does for a claim that was judged again, or returns "".
func (rs Requests) needsPerson(c *claim) string {
	if c.Decision.Verdict != policy.Ask {
		return ""
	}
	if !c.reviewable() {
		return "the policy took it away from the automatic reviewer"
	}
	c.deed = c.newDeed()
	if denied, near := rs.refusal(c); denied != nil || near != nil {
		return "a person refused something like it"
	}
	return ""
}
