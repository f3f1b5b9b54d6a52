package hosts

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/guardexec/guardexec/internal/text/safetext"
)

// Exit statuses of a hook. Hosts go on after any but statusBlock.
const (
	statusWarn  = 1
	statusBlock = 2
)

const maxReasonBytes = 8000

// Reply is what the hook's process gives the host. The zero value leaves the
// call to the host's own rules.
type Reply struct {
	Stdout, Stderr string
	Status         int
}

// Effect is what a host makes of a reply.
type Effect int

// The effects.
const (
	GoesOn Effect = iota // the host runs the command or applies its own rules
	Denied               // guardexec refused
	Failed               // guardexec could not decide, and the call is blocked
)

// failedPrefix starts the message of every failure.
const failedPrefix = "guardexec: the call is blocked, because it could not be checked: "

// Failure blocks a call in the one way that every host honours, so it serves
// even when the host is not known.
func Failure(err error) Reply {
	cause := Shorten(safetext.Block(err.Error(), "  "), maxReasonBytes)
	return Reply{Status: statusBlock, Stderr: failedPrefix + cause + "\nTell the user, and do not work around it. They can run: guardexec doctor\n"}
}

// Warning reports a failure after the tool has run. Blocking would only hide
// its output.
func Warning(err error) Reply {
	return Reply{Status: statusWarn, Stderr: "guardexec: " + safetext.Block(err.Error(), "  ") + "\n"}
}

// Shorten cuts the middle out of long text, since what to do next comes last.
func Shorten(text string, limit int) string {
	text = strings.ReplaceAll(text, "\x00", "")
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s [%d bytes left out] %s", text[:limit/2], len(text)-limit, text[len(text)-limit/2:]), "")
}

func signed(reason string) string { return "guardexec: " + Shorten(reason, maxReasonBytes) }

func answer(value any) Reply {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return Failure(err)
	}
	return Reply{Stdout: line.String()}
}

// decision is an answer in JSON.
type decision interface {
	denial() (reason string, denies bool)
}

// effectOf reads a reply for a host that takes answers of the type T, and exit 2 with a message.
func effectOf[T decision](r Reply) (Effect, string) {
	if reason := strings.TrimSpace(r.Stderr); r.Status == statusBlock && reason != "" {
		return Failed, reason
	}
	var read T
	if r.Status == 0 && json.Unmarshal([]byte(r.Stdout), &read) == nil {
		if reason, denies := read.denial(); denies {
			return blockedFor(reason)
		}
	}
	return GoesOn, ""
}

// blockedFor tells a refusal from a failure by its text.
func blockedFor(text string) (Effect, string) {
	if strings.HasPrefix(text, signed("")) && !strings.HasPrefix(text, failedPrefix) && text != crashed {
		return Denied, text
	}
	return Failed, text
}

// plainDecision is the answer of Gemini CLI, which says deny, and of Hermes, which says block.
type plainDecision struct {
	Decision string `json:"decision"`
	Reason   string `json:"reason"`
}

func (d plainDecision) denial() (string, bool) { return d.Reason, d.Decision != "" }

// permission is the answer that Claude Code began and others copied.
type permission struct {
	Output struct {
		Event    string `json:"hookEventName"`
		Decision string `json:"permissionDecision"`
		Reason   string `json:"permissionDecisionReason"`
	} `json:"hookSpecificOutput"`
}

func (p permission) denial() (string, bool) { return p.Output.Reason, p.Output.Decision == "deny" }

// deciding returns a function that gives a permission with this decision.
func deciding(decision string) func(reason string) Reply {
	return func(reason string) Reply {
		var p permission
		p.Output.Event, p.Output.Decision, p.Output.Reason = "PreToolUse", decision, signed(reason)
		return answer(p)
	}
}
