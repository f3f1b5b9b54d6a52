// Package explain puts decisions into words, for people and for agents.
// All untrusted text in its output is escaped.
package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/policy"
)

// maxListed keeps a refusal of thousands of commands readable.
const maxListed = 12

// Refusal says why a request cannot run as it stands. For each finding behind
// the verdict it names the rule, the part of the command and what to do next.
func Refusal(decision policy.Decision) string {
	heading := "denied by policy"
	if decision.Verdict == policy.Ask {
		heading = "approval is required"
	}
	decisive := slices.DeleteFunc(slices.Clone(decision.Findings), func(f policy.Finding) bool {
		return f.Verdict != decision.Verdict
	})
	return heading + "\n" + Findings(decisive)
}

// Findings lists findings, indented, with no line break at the end.
func Findings(findings []policy.Finding) string {
	findings = folded(findings)
	var lines []string
	for _, finding := range findings[:min(len(findings), maxListed)] {
		lines = append(lines, fmt.Sprintf("  %s: %s", safetext.Line(finding.Rule), safetext.Line(finding.Reason)))
		lines = append(lines, details(finding)...)
	}
	if more := len(findings) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more; guardexec check --json lists them all", more))
	}
	return strings.Join(lines, "\n")
}

// folded makes one finding of those that differ only in their reason, as a
// wildcard's many matches do, so that they do not crowd out another rule.
func folded(findings []policy.Finding) []policy.Finding {
	const maxReasons = 5
	type kind struct{ verdict, rule, text, hint string }
	kindOf := func(f policy.Finding) kind { return kind{string(f.Verdict), f.Rule, f.Text, f.Hint} }
	var firsts []policy.Finding
	reasons := map[kind][]string{}
	for _, finding := range findings {
		known := reasons[kindOf(finding)]
		if known == nil {
			firsts = append(firsts, finding)
		}
		reasons[kindOf(finding)] = append(known, finding.Reason)
	}
	for i, first := range firsts {
		all := slices.Compact(reasons[kindOf(first)])
		if more := len(all) - maxReasons; more > 0 {
			all = append(all[:maxReasons], fmt.Sprintf("and %d more", more))
		}
		firsts[i].Reason = strings.Join(all, "; ")
	}
	return firsts
}

func details(finding policy.Finding) []string {
	var lines []string
	if finding.Text != "" {
		lines = append(lines, "    part: "+safetext.Block(finding.Text, "        | "))
	}
	hint := finding.Hint
	switch {
	case hint != "":
	case finding.Verdict == policy.Deny:
		hint = "Do the task without this part, or ask the owner of the rule to change it."
	case finding.Verdict == policy.Ask:
		hint = "Have a person approve it."
	default:
		return lines
	}
	return append(lines, "    hint: "+safetext.Line(hint))
}
