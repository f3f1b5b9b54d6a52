package approval

import (
	"slices"

	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/policy"
)

// reviewable reports whether the policy opens every finding to an automatic reviewer. A command
// with a token in it is never open: the reviewer would see a mask where something runs. Nor is
// one that takes a token from the environment.
func (c *claim) reviewable() bool {
	findings, command := c.Decision.Findings, c.Input.Request.Command
	return len(findings) > 0 && !slices.ContainsFunc(findings, func(f policy.Finding) bool { return !f.Reviewable }) &&
		!c.Input.Facts.ExpandsCredential && tokenmask.Inherited(c.Input.Facts.Inherited).Hider()(tokenmask.Text(command)) == command
}

// needsPerson says why a reviewer's approval no longer does for a claim that was judged again, or returns "".
func (c *claim) needsPerson() string {
	if c.Decision.Verdict != policy.Ask {
		return ""
	}
	if !c.reviewable() {
		return "the policy took it away from the automatic reviewer"
	}
	if c.deed = c.newDeed(); c.likeARefusal() {
		return "a person refused something like it"
	}
	return ""
}

// likeARefusal looks further than the note on a card does: a caller can pick another agent's name, or narrow its workspace.
func (c *claim) likeARefusal() bool {
	return slices.ContainsFunc(Requests{Config: c.Config}.denials(), func(t *ticket) bool {
		return c.deed.Repeats(t.Deed.Act) || c.deed.Resembles(t.Deed.Act)
	})
}
