package scope

import (
	"cmp"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/policy"
)

// ExplicitEnv returns the entries of a request's env that change something, and
// the names of those that only repeat an inherited value.
func ExplicitEnv(request api.Request, inherited environ.List) (explicit map[string]string, forwarded []string) {
	explicit = map[string]string{}
	for name, value := range request.Env {
		switch before, wasSet := inherited.Lookup(name); {
		case slices.Contains(request.SecretRefs, name):
		case wasSet && before == value:
			forwarded = append(forwarded, name)
		default:
			explicit[name] = value
		}
	}
	return explicit, forwarded
}

// Environment is what a command is judged with and runs in, without secrets.
type Environment struct {
	List environ.List
	// Withheld names the inherited variables that List lacks.
	Withheld []string
	Warnings []string
}

// shellSettings are the variables that change what a text means to bash. No setting passes one on.
var shellSettings = []string{"BASH*", "CDPATH", "ENV", "GLOBIGNORE", "IFS", "PS4", "SHELLOPTS"}

// Environment returns that of a command which starts in dir, with a request's explicit entries.
func (s *Scope) Environment(settings *config.Config, explicit map[string]string, dir string) Environment {
	var routine, loadCode []string
	env, withheld := s.Env.Without(func(name string) bool {
		switch {
		case environ.Matches(name, settings.Env.Strip) || secretconf.Feeds(settings, name):
			routine = append(routine, name)
		case !policy.StripInherited(name):
			return false
		case environ.Matches(name, shellSettings):
			routine = append(routine, name)
		case environ.Matches(name, settings.Env.Keep):
			return false
		default:
			loadCode = append(loadCode, name)
		}
		return true
	})
	path := append(config.Strings(settings.Env.PathPrepend), cmp.Or(env.Get("PATH"), environ.DefaultPath))
	env = env.With("PATH", strings.Join(path, ":")).WithAll(explicit)
	return Environment{
		// The shell trusts PWD if it names the same directory, and resolves ".." by it.
		List: env.With("PWD", dir).With("GUARDEXEC", "1"), Withheld: api.SortedSet(withheld),
		Warnings: slices.Concat(WithheldWarning(loadCode, "they can load code. To pass one on, list it in [env] keep"), WithheldWarning(routine, "")),
	}
}

// WithheldWarning names variables that a command does not get, if there are any.
func WithheldWarning(names []string, because string) []string {
	if len(names) == 0 {
		return nil
	}
	warning := withheldPrefix + strings.Join(api.SortedSet(names), ", ")
	if because != "" {
		warning += ", since " + because + ". Listing a name in [env] strip ends this warning."
	}
	return []string{warning}
}

const withheldPrefix = "withheld from the command's environment: "

// IsRoutine reports whether a warning only names variables that the operator has listed, or that
// bash never gets. A transparent run leaves it out, since there is nothing to do about it.
func IsRoutine(warning string) bool {
	return strings.HasPrefix(warning, withheldPrefix) && !strings.Contains(warning, ", since ")
}

// UnsentWarning names the forwarded entries that a remote command's environment lacks, if there are any.
func UnsentWarning(forwarded []string, env environ.List) []string {
	const shown = 8
	unsent := slices.DeleteFunc(api.SortedSet(forwarded), func(name string) bool {
		_, sent := env.Lookup(name)
		return sent
	})
	if len(unsent) == 0 {
		return nil
	} else if len(unsent) > shown {
		unsent = append(unsent[:shown], "and more")
	}
	return []string{"not sent, since an env entry equal to this machine's own value counts as inherited: " +
		strings.Join(unsent, ", ") + ". Set a variable in the command's text instead."}
}
