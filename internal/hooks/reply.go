package hooks

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/guardexec/guardexec/internal/hosts"
	"github.com/guardexec/guardexec/internal/safetext"
)

// Exit statuses of a hook. Hosts go on after any but statusBlock.
const (
	statusWarn  = 1
	statusBlock = 2
)

const (
	maxReasonBytes      = 8000
	maxDescriptionBytes = 2000
)

// Reply is what the hook's process gives the host. The zero value leaves the
// call to the host's own rules.
type Reply struct {
	Stdout, Stderr string
	Status         int
}

// failedPrefix starts the message of every failure.
const failedPrefix = "guardexec: the call is blocked, because it could not be checked: "

// Failure blocks a call in the one way that every host heeds, so it serves
// even when the host is not known.
func Failure(err error) Reply {
	cause := shorten(safetext.Block(err.Error(), "  "), maxReasonBytes)
	return Reply{Status: statusBlock, Stderr: failedPrefix + cause + "\nTell the user, and do not work around it. They can run: guardexec doctor\n"}
}

// warning reports a failure after the tool has run. Blocking would only hide
// its output.
func warning(err error) Reply {
	return Reply{Status: statusWarn, Stderr: "guardexec: " + safetext.Block(err.Error(), "  ") + "\n"}
}

// permission is the answer that Claude Code and Codex read.
type permission struct {
	Output struct {
		Event    string `json:"hookEventName"`
		Decision string `json:"permissionDecision"`
		Reason   string `json:"permissionDecisionReason"`
	} `json:"hookSpecificOutput"`
}

// geminiDecision is the answer that Gemini CLI reads.
type geminiDecision struct {
	Decision string `json:"decision"`
	Reason   string `json:"reason"`
}

func deny(host hosts.Host, reason string) Reply {
	switch host.Name {
	case hosts.OpenCode:
		return Reply{Status: statusBlock, Stderr: signed(reason) + "\n"}
	case hosts.GeminiCLI:
		return answer(geminiDecision{Decision: "deny", Reason: signed(reason)})
	}
	return decide(host, "deny", reason)
}

// decide gives any of Claude Code's answers. Codex takes only "deny": it
// counts the others as a failure of the hook, and runs the command.
func decide(host hosts.Host, decision, reason string) Reply {
	var p permission
	p.Output.Event, p.Output.Decision, p.Output.Reason = host.Before, decision, signed(reason)
	return answer(p)
}

func signed(reason string) string { return "guardexec: " + shorten(reason, maxReasonBytes) }

func answer(value any) Reply {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return Failure(err)
	}
	return Reply{Stdout: line.String()}
}

// shorten cuts the middle out of long text, since what to do next comes last.
func shorten(text string, limit int) string {
	text = strings.ReplaceAll(text, "\x00", "")
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s [%d bytes left out] %s", text[:limit/2], len(text)-limit, text[len(text)-limit/2:]), "")
}

// Effect is what a host makes of a reply.
type Effect int

// The effects.
const (
	GoesOn Effect = iota // the host runs the command or applies its own rules
	Denied               // guardexec refused
	Failed               // guardexec could not decide, and the call is blocked
)

// Effect reads a reply as the host would, and returns the reason with it.
func (r Reply) Effect(host hosts.Host) (Effect, string) {
	if reason := strings.TrimSpace(r.Stderr); host.Name == hosts.OpenCode && r.Status != 0 || r.Status == statusBlock && reason != "" {
		if host.Name == hosts.OpenCode && strings.HasPrefix(reason, signed("")) && !strings.HasPrefix(reason, failedPrefix) {
			return Denied, reason
		}
		return Failed, reason
	}
	var read struct {
		permission
		geminiDecision
	}
	switch {
	case r.Status != 0 || json.Unmarshal([]byte(r.Stdout), &read) != nil:
	case host.Name == hosts.GeminiCLI && read.Decision == "deny":
		return Denied, read.Reason
	case host.Name != hosts.GeminiCLI && read.Output.Decision == "deny":
		return Denied, read.Output.Reason
	}
	return GoesOn, ""
}
