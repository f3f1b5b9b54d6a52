package grant

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/internal/text/shellquote"
)

// Describe says, a line at a time, all that a scope covers. The lines are
// escaped, and those that belong to the line before are indented.
func Describe(scope *broker.Scope) []string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, safetext.Line(fmt.Sprintf(format, args...))) }
	workspace := cmp.Or(scope.Workspace, "(none)")
	if scope.Waives != "" {
		add("the rule %s is waived in workspace %s", scope.Waives, workspace)
		return lines
	}
	for _, sentence := range Sentences(scope) {
		add("%s", sentence)
	}
	for _, command := range scope.Commands {
		if command.Program == "" {
			add("an agent's tool, or a bare redirect or assignment")
		} else {
			add("%s", shellquote.Join(append([]string{command.Program}, command.Args...)))
		}
		add("  for the rule %s", strings.Join(command.Rules, ", "))
		add("  in %s", command.Dir)
		for _, condition := range command.Conditions {
			add("  %s", shortenDigest(condition))
		}
	}
	agent := "agent " + scope.Agent
	if scope.AnyAgent {
		agent = "any agent"
	} else if scope.Agent == "" {
		agent = "callers that name no agent"
	}
	add("for %s, workspace %s, target %s", agent, workspace, strings.TrimSpace(scope.Target+" "+scope.Node))
	if scope.Session != "" {
		add("only in the session %s", scope.Session)
	}
	if scope.Elevated {
		add("outside the sandbox")
	}
	if len(scope.Secrets) > 0 {
		add("with the secrets %s", strings.Join(scope.Secrets, ", "))
	}
	for _, variable := range scope.Env {
		add("with %s", shortenDigest(variable))
	}
	return lines
}

const isUnchanged = " is unchanged ("

// unchanged is the condition that something keeps its state, which is mostly a digest.
func unchanged(what, state string) string { return what + isUnchanged + state + ")" }

// shortenDigest abbreviates the digest that a condition may end in.
func shortenDigest(condition string) string {
	const digits, shown = 64, 12
	start := len(condition) - digits - len(")")
	if start < 0 || strings.TrimLeft(condition[start:], "0123456789abcdef") != ")" {
		return condition
	}
	if before := condition[:start]; strings.HasSuffix(before, isUnchanged+"sha256:") || strings.HasSuffix(before, isUnchanged+"hmac:") {
		return condition[:start+shown] + "…)"
	}
	return condition
}
