package grant

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/guardexec/guardexec/internal/approval/binding"
	"github.com/guardexec/guardexec/internal/approval/kind"
	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/internal/text/textfile"
	"github.com/guardexec/guardexec/parse"
)

// maxContextBytes bounds a file that says where commands act, such as a kubeconfig.
const maxContextBytes = 64 << 20

// switchConditions stands in for a branch, cluster or account that the request itself switches to.
// The same words lead to the same place only from the same start, since a switch may fail or be none.
func switchConditions(subject binding.Subject, bound binding.Binding, index int, family []parse.Command) (conditions []string, err error) {
	commands := subject.Input.Facts.Commands
	if !slices.ContainsFunc(family, func(member parse.Command) bool { return member.Unsettled }) && !kind.Reconfigured(commands, index) {
		return nil, nil
	}
	words := []string{subject.Input.Request.Command}
	for _, earlier := range commands[:index] {
		if switchesBlindly(earlier) {
			return nil, fmt.Errorf("where %.60s leads is not known before it runs; run that by itself first", earlier.Text)
		}
		words = append(append(words, earlier.Program), earlier.Args...)
	}
	conditions = []string{unchanged("all that comes before it", bound.Pin(strings.Join(words, "\x00")))}
	for _, member := range family {
		for _, file := range member.ContextFiles {
			content, err := textfile.ReadRaw(file, maxContextBytes)
			if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
				return nil, fmt.Errorf("where it acts is not known: %w", err)
			}
			conditions = append(conditions, unchanged(file+" at the start", bound.Pin(string(content))))
		}
	}
	return conditions, nil
}

// switchesBlindly reports whether a command may switch to a place that its words do not name, as git switch - does.
func switchesBlindly(command parse.Command) bool {
	if !slices.Contains(command.Effects, string(spec.ChangesRepo)) && !slices.Contains(command.Effects, string(spec.ChangesSettings)) ||
		slices.Contains(command.Subcommand, "commit") {
		return false
	}
	return len(command.Unknowns) > 0 || slices.ContainsFunc(command.Args, func(arg string) bool { return arg == "-" || strings.Contains(arg, "@{") })
}
