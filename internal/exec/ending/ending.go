// Package ending says what the end of a command means, and what to do about it.
package ending

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/runner"
)

// Reason explains a failure. It is empty for a command that exited by itself.
func Reason(exit runner.Exit, timeout, idle time.Duration) string {
	switch exit.Failure {
	case runner.Timeout:
		return fmt.Sprintf("the command was ended at its timeout of %s. Raise the timeout, or use background (not &) for what keeps running.", timeout)
	case runner.IdleTimeout:
		return fmt.Sprintf("the command printed nothing for %s and was ended. It may have waited for input: give it stdin, raise the idle timeout, or use background.", idle)
	case runner.NotFound:
		return because(exit.Err, "the shell found no such command") + ". Check the name and PATH, or install it."
	case runner.NotExecutable:
		return because(exit.Err, "the shell could not execute the command") + ". Check its mode and its #! line, or run it through its interpreter."
	case runner.Signaled:
		return fmt.Sprintf("the command was killed by %s. Read its output for the cause before you run it again.", SignalName(exit))
	case runner.Aborted:
		return "the command was ended before it finished: " + because(exit.Err, "it was cancelled") + ". Part of its work may be done."
	case runner.SpawnError:
		return "the command could not be started: " + because(exit.Err, "no cause is known") + ". Nothing ran; try again once that is mended."
	}
	return because(exit.Err, "")
}

func because(err error, otherwise string) string {
	if err == nil {
		return otherwise
	}
	return safetext.Line(err.Error())
}

// SignalName is like SIGTERM, or empty if no signal ended the command.
func SignalName(exit runner.Exit) string {
	if name := unix.SignalName(exit.Signal); name != "" || exit.Signal == 0 {
		return name
	}
	return fmt.Sprintf("signal %d", int(exit.Signal))
}

// AsShellMeans reads the two codes with which a shell reports a command that it could not start.
func AsShellMeans(exit runner.Exit) runner.Exit {
	if failure := map[int]runner.Failure{126: runner.NotExecutable, 127: runner.NotFound}[exit.Code]; exit.Failure == "" {
		exit.Failure = failure
	}
	return exit
}

// Warnings names the processes that outlasted the command.
func Warnings(exit runner.Exit) []string {
	var warnings []string
	if len(exit.Detached) > 0 {
		warnings = append(warnings, "left running, since it detached on purpose: "+names(exit.Detached))
	}
	if len(exit.Ended) > 0 {
		warnings = append(warnings, "ended with the command: "+names(exit.Ended)+". To keep something running, use background, not &.")
	}
	return warnings
}

func names(processes []runner.Process) string {
	const maxNamed = 10
	var list []string
	for _, process := range processes[:min(len(processes), maxNamed)] {
		list = append(list, fmt.Sprintf("%s (pid %d)", safetext.Line(process.Name), process.PID))
	}
	if more := len(processes) - maxNamed; more > 0 {
		list = append(list, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(list, ", ")
}

// Meaning explains an exit code that is no error for the request's last command.
// It says nothing where an earlier command could have given the code.
func Meaning(text string, commands []parse.Command, code int) string {
	direct := slices.DeleteFunc(slices.Clone(commands), func(c parse.Command) bool { return c.Indirect })
	if code != 1 || len(direct) == 0 {
		return ""
	}
	last := slices.MaxFunc(direct, func(a, b parse.Command) int {
		if a.Span.End == b.Span.End {
			return len(a.Wrappers) - len(b.Wrappers)
		}
		return a.Span.End - b.Span.End
	})
	for _, earlier := range direct {
		chained := earlier.Span.End <= last.Span.Start && last.Span.Start <= len(text) && strings.Contains(text[earlier.Span.End:last.Span.Start], "&&")
		if chained && !slices.Contains(earlier.Effects, "read-only") && !slices.Contains(earlier.Effects, "shell-state") {
			return ""
		}
	}
	return meaningOfOne(last)
}

//go:embed exit1.txt
var meaningsOfOne string

func meaningOfOne(command parse.Command) string {
	name := strings.Join(append([]string{command.Program}, command.Subcommand...), " ")
	for line := range strings.Lines(meaningsOfOne) {
		if meaning, names, _ := strings.Cut(strings.TrimSpace(line), ": "); slices.Contains(strings.Split(names, ", "), name) {
			return meaning
		}
	}
	return ""
}
