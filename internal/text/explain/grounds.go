package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/policy"
)

// wholeRequest stands for the request where a command's index would.
const wholeRequest = -1

// grounds says what let a command pass, and what it is remembered by.
func grounds(decision policy.Decision, command int) (lines []string) {
	place := func(layer, source string) string { return strings.TrimSpace(layer + " " + source) }
	for _, waiver := range decision.Waived {
		by := place(waiver.Layer, waiver.Source)
		if by == "" {
			by = "a person; see guardexec grants"
		}
		if waiver.Command == command {
			lines = append(lines, labelled("waived", fmt.Sprintf("%s: %s (by %s)", waiver.Rule, waiver.Reason, by)))
		}
	}
	for _, allowance := range decision.Allowed {
		label := "allowed"
		if allowance.Rule != "allow" {
			label = "network"
		}
		if slices.Contains(allowance.Commands, command) {
			lines = append(lines, labelled(label, fmt.Sprintf("%s (%s)", allowance.Reason, place(allowance.Layer, allowance.Source))))
		}
	}
	for _, mark := range decision.Marks {
		if mark.Command == command {
			lines = append(lines, labelled("marks", fmt.Sprintf("%s (%s)", mark.Name, place(mark.Layer, mark.Source))))
		}
	}
	if command == wholeRequest && len(decision.Granted) > 0 {
		lines = append(lines, labelled("granted", "it would run without a question, by grant "+strings.Join(decision.Granted, ", ")))
	}
	return lines
}

func labelled(label, text string) string {
	return fmt.Sprintf("      %-11s%s", label, safetext.Line(text))
}
