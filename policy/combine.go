package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/tokenmask"
)

// Tighten adds another view's objections to a decision. A grant is made from
// the first view's facts, so it cannot cover them unless the commands line up.
func (d Decision) Tighten(other Decision, sameCommands bool) Decision {
	if other.Verdict != Allow && d.Verdict != Deny {
		d.Verdict = other.Verdict
	}
	d.Findings = slices.Clone(d.Findings)
	for _, finding := range other.Findings {
		if !sameCommands {
			finding.Command, finding.Grantable = -1, false
		}
		if !slices.ContainsFunc(d.Findings, finding.impliedBy) {
			d.Findings = append(d.Findings, finding)
		}
	}
	own := slices.Clip(d.Marks)
	d.Marks = own
	for _, mark := range other.Marks {
		// A layer that both views have must not count twice.
		if !slices.ContainsFunc(own, func(m Mark) bool { return m.Layer == mark.Layer && m.Dir == mark.Dir && m.Name == mark.Name }) {
			d.Marks = append(d.Marks, mark)
		}
	}
	// "deny" sorts after "ask", and denials come first.
	slices.SortStableFunc(d.Findings, func(a, b Finding) int { return strings.Compare(string(b.Verdict), string(a.Verdict)) })
	return d
}

// Answers reports whether leave to go ahead under d is also leave under a later decision on the same request.
func (d Decision) Answers(later Decision) bool {
	return later.Verdict == Allow || later.Verdict == Ask && !slices.ContainsFunc(later.Findings, func(f Finding) bool {
		return !slices.ContainsFunc(d.Findings, f.impliedBy)
	})
}

// impliedBy reports whether other is the same objection, on terms at least as strict.
func (f Finding) impliedBy(other Finding) bool {
	same := f.Verdict == other.Verdict && f.Rule == other.Rule && f.Span == other.Span && f.Text == other.Text
	return same && other.Quorum >= f.Quorum && slices.Equal(other.Approvers, f.Approvers) &&
		(f.Grantable || !other.Grantable) && (f.SelfApproval || !other.SelfApproval) && (other.NoDelegates || !f.NoDelegates) &&
		(f.Reviewable || !other.Reviewable)
}

// Reworded returns the decision with the words of each finding passed through change.
func (d Decision) Reworded(change func(string) string) Decision {
	for _, findings := range []*[]Finding{&d.Findings, &d.Warnings, &d.Shadow} {
		*findings = slices.Clone(*findings)
		for i := range *findings {
			finding := &(*findings)[i]
			finding.Reason, finding.Hint, finding.Text = change(finding.Reason), change(finding.Hint), change(finding.Text)
			finding.Metadata = tokenmask.Object(finding.Metadata, change)
		}
	}
	d.Waived = slices.Clone(d.Waived)
	for i := range d.Waived {
		d.Waived[i].Reason = change(d.Waived[i].Reason)
	}
	return d
}

// WarningTexts puts each warning into a sentence.
func (d Decision) WarningTexts() (texts []string) {
	for _, finding := range d.Warnings {
		text := finding.Reason
		if finding.Hint != "" {
			text = strings.TrimSuffix(text, ".") + ". " + finding.Hint
		}
		texts = append(texts, fmt.Sprintf("%s [%s]", text, finding.Rule))
	}
	return texts
}
