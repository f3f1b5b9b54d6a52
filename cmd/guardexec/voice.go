package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/policy"
)

// say writes guardexec's own words to stderr, escaping whatever they quote.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stderr, "guardexec: "+safetext.Block(fmt.Sprintf(format, args...), "  "))
}

func (a *app) sayError(err error) { a.say("%v", err) }

func (a *app) sayWarning(warning string) {
	if !scope.IsRoutine(warning) {
		a.say("warning: %s", warning)
	}
}

// printJSON writes one value on one line of stdout.
func (a *app) printJSON(value any) error { return writeJSON(a.stdout, value) }

func writeJSON(out io.Writer, value any) error { return safetext.WriteJSON(out, value, "") }

// colorful reports whether text for this stream may be coloured.
func (a *app) colorful(stream *os.File) bool {
	return a.env.Get("NO_COLOR") == "" && a.env.Get("TERM") != "dumb" && term.IsTerminal(int(stream.Fd()))
}

// failedDecision is the JSON answer of check when there can be no decision.
type failedDecision struct {
	Verdict policy.Verdict `json:"verdict"`
	Error   string         `json:"error"`
}

// chooseErrorFormat reads the arguments itself, since a caller that asked for
// JSON must get JSON even when the flags cannot be parsed.
func (a *app) chooseErrorFormat(args []string) {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	asked := func(command, flag string) bool {
		return len(args) > 0 && args[0] == command && slices.ContainsFunc(args, func(arg string) bool {
			return strings.TrimSuffix(arg, "=true") == flag
		})
	}
	var shape func(error) any
	switch {
	case asked("run", "--json"), asked("authorize", "--json"):
		shape = func(err error) any { return guardexec.ErrorResult(err) }
	case asked("run", "--events"), asked("authorize", "--events"):
		shape = func(err error) any {
			return guardexec.Event{Type: guardexec.EventResult, Result: new(guardexec.ErrorResult(err))}
		}
	case asked("check", "--json"):
		shape = func(err error) any { return failedDecision{Verdict: policy.Deny, Error: err.Error()} }
	default:
		return
	}
	a.report = func(err error) {
		a.sayError(err)
		_ = a.printJSON(shape(err)) // stderr and the exit status have said it too
	}
}
