// Package brief shortens the fields of a result, which a model has to read. The
// audit log and the approver get them whole.
package brief

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/guardexec/guardexec/policy"
)

const (
	maxName     = 200
	maxText     = 1000
	maxWords    = 50
	maxLines    = 60
	maxFindings = 12
)

// Name keeps enough of a text to recognise it.
func Name(text string) string { return cut(text, maxName) }

// Text keeps the start of a long text, and says how much is missing.
func Text(text string) string { return cut(text, maxText) }

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit - len("… (1000000 more bytes)") // so that cutting again changes nothing
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return fmt.Sprintf("%s… (%d more bytes)", text[:end], len(text)-end)
}

// Words shortens a list, such as a command's arguments. The result is never nil.
func Words(words []string) []string { return list(words, Name) }

// List shortens a list of messages. The result is never nil.
func List(messages []string) []string { return list(messages, Text) }

func list(words []string, shorten func(string) string) []string {
	kept := []string{}
	for _, word := range words[:min(len(words), maxWords)] {
		kept = append(kept, shorten(word))
	}
	if more := len(words) - maxWords; more > 0 {
		kept = append(kept, fmt.Sprintf("… (%d more)", more))
	}
	return kept
}

// Lines shortens a message. It keeps both ends, which say why and what to do next.
func Lines(message string) string {
	lines := strings.Split(message, "\n")
	if more := len(lines) - maxLines; more > 0 {
		tail := lines[len(lines)-maxLines/2:]
		lines = append(append(lines[:maxLines/2], fmt.Sprintf("… (%d more lines)", more)), tail...)
	}
	for i, line := range lines {
		lines[i] = Text(line)
	}
	return strings.Join(lines, "\n")
}

// Decision shortens the lists of findings, and the texts in them.
func Decision(decision policy.Decision) policy.Decision {
	decision.Findings, decision.Warnings, decision.Shadow = findings(decision.Findings), findings(decision.Warnings), findings(decision.Shadow)
	decision.Allowed, decision.Marks = nil, decision.Marks[:min(len(decision.Marks), maxFindings)]
	decision.Waived = slices.Clone(decision.Waived[:min(len(decision.Waived), maxFindings)])
	for i := range decision.Waived {
		decision.Waived[i].Reason = Text(decision.Waived[i].Reason)
	}
	return decision
}

// findings keeps their order. Each rule's first comes before any rule's second
// in the competition for room, so that a wide glob crowds out no other cause.
func findings(all []policy.Finding) []policy.Finding {
	rules := map[string]bool{}
	for _, finding := range all {
		rules[finding.Rule] = true
	}
	spare := maxFindings - len(rules)
	kept := all[:0:0]
	for _, finding := range all {
		if len(kept) == maxFindings {
			break
		}
		if first := rules[finding.Rule]; !first {
			if spare--; spare < 0 {
				continue
			}
		}
		rules[finding.Rule] = false
		finding.Text, finding.Reason, finding.Hint = Text(finding.Text), Text(finding.Reason), Text(finding.Hint)
		kept = append(kept, finding)
	}
	return kept
}
