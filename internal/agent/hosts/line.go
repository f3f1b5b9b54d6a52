package hosts

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"
	"mvdan.cc/sh/v3/syntax"

	"github.com/guardexec/guardexec/internal/text/shellquote"
)

const (
	crashed = "guardexec: the hook failed, so the call is blocked. Ask the user to run: guardexec doctor"
	// Most hosts run the command if its hook crashes or is missing, and some do so
	// even after a silent exit 2. The inner sh keeps the line valid in any shell.
	blockOnFailure = ` || /bin/sh -c 'echo "` + crashed + `" >&2; exit 2'`

	// everyTool is the matcher that all hosts read alike.
	everyTool = ".*"
	// otherTools stands for those that are in no table.
	otherTools = "MCP tools"
)

// runsHook reports whether a line is guardexec's hook for the host, wherever
// the binary was and whatever flags it had.
func runsHook(line string, host Host) bool {
	words := strings.Fields(line)
	at := slices.Index(words, "hook")
	return at > 0 && slices.Contains(words[at:], host.Name) && strings.Contains(line, ownName)
}

// fields returns the words of a line, or nil if it is more than words.
func fields(line string) []string {
	words, _ := shell.Fields(line, func(string) string { return "" })
	return words
}

// plainWords returns the words of a line that is just as install would write them.
func plainWords(line string) []string {
	if words := fields(line); shellquote.Join(words) == line {
		return words
	}
	return nil
}

// callLine returns the shell text that runs argv. It fails if the executable is empty, as a
// full disk can leave it: a shell would take that for a script that succeeds.
func callLine(argv []string) string {
	return "test -s " + shellquote.Join(argv[:1]) + " && " + shellquote.Join(argv)
}

// readCall is the inverse of callLine. It also reads a call that lacks the test.
func readCall(call string) Hook {
	if file, err := syntax.NewParser().Parse(strings.NewReader(call), ""); err == nil && len(file.Stmts) == 1 {
		if pair, isPair := file.Stmts[0].Cmd.(*syntax.BinaryCmd); isPair {
			if words := fields(call[pair.Y.Pos().Offset():]); len(words) > 0 && callLine(words) == call {
				return Hook{Words: words}
			}
		}
	}
	words := plainWords(call)
	return Hook{Words: words, PassesIfEmpty: words != nil}
}

// lineHook describes a hook that is a line for a shell.
func lineHook(host Host, line, matcher string, timeout time.Duration) Hook {
	call, failsClosed := strings.CutSuffix(line, blockOnFailure)
	hook := readCall(call)
	hook.Command, hook.line = []string{"/bin/sh", "-c", line}, line
	hook.check(host, matcher, timeout)
	hook.faultIf(!failsClosed, "the hook's line would let a command run if guardexec crashed; install it again")
	return hook
}

// check finds what a matcher and a timeout let through.
func (h *Hook) check(host Host, matcher string, timeout time.Duration) {
	pattern, err := regexp.Compile("^(" + matcher + ")$")
	h.Unseen = slices.DeleteFunc(append(host.Tools.Names(), otherTools), func(tool string) bool {
		if tool == otherTools {
			tool = "mcp__server__tool"
		}
		return matcher == "" || matcher == "*" || err == nil && pattern.MatchString(tool)
	})
	_, rest, _ := strings.Cut(h.line, " --host-timeout ")
	value, _, _ := strings.Cut(rest, " ")
	told, err := time.ParseDuration(value)
	h.faultIf(err == nil && host.Patience(timeout) < host.Patience(told),
		"the hook's timeout is shorter than its wait, and the host would then run the command; install it again")
	h.faultIf(slices.Contains(h.Unseen, host.Tools[0].Name), "the hook's matcher leaves out %s; install it again", host.Tools[0].Name)
}

func (h *Hook) faultIf(applies bool, format string, args ...any) {
	if applies {
		h.Obstacles = append(h.Obstacles, always(format, args...))
	}
}
