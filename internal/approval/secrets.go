package approval

import (
	"os"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/approval/binding"
	"github.com/guardexec/guardexec/parse"
)

// withSecretsKnown returns the subject as a grant sees it. An operand whose only
// unknown part is one of the request's secrets means the same every time.
func withSecretsKnown(subject binding.Subject) binding.Subject {
	names, commands := subject.Input.Request.SecretRefs, slices.Clone(subject.Input.Facts.Commands)
	isSecret := func(variable parse.Variable) bool { return slices.Contains(names, variable.Name) }
	if len(names) == 0 || slices.ContainsFunc(commands, func(c parse.Command) bool { return slices.ContainsFunc(c.Env, isSecret) }) {
		return subject
	}
	for i, command := range commands {
		commands[i].Unknowns = slices.DeleteFunc(slices.Clone(command.Unknowns), func(unknown parse.Unknown) bool {
			rest := os.Expand(unknown.Text, func(name string) string {
				if slices.Contains(names, name) && slices.Contains(command.Expands, name) {
					return ""
				}
				return "$"
			})
			return unknown.Kind == parse.UnknownOperand && rest != unknown.Text && !strings.ContainsAny(rest, "$`*?[")
		})
	}
	subject.Input.Facts.Commands = commands
	return subject
}
