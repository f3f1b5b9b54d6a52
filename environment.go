package guardexec

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/policy"
)

const fallbackPath = "/usr/local/bin:/usr/bin:/bin"

// explicitEnv returns the entries of a request's env that change something, and
// the names of those that only repeat an inherited value.
func explicitEnv(request Request, inherited environ.List) (explicit map[string]string, forwarded []string) {
	explicit = map[string]string{}
	for name, value := range request.Env {
		before, wasSet := inherited.Lookup(name)
		_, isSecret := slices.BinarySearch(request.SecretRefs, name)
		switch {
		case isSecret:
		case wasSet && before == value:
			forwarded = append(forwarded, name)
		default:
			explicit[name] = value
		}
	}
	return explicit, forwarded
}

// warnOfUnsent names the request's entries that a remote command will not get.
func (p *plan) warnOfUnsent() {
	const shown = 8
	unsent := slices.DeleteFunc(withoutRepeats(p.forwarded), func(name string) bool {
		_, sent := p.env.Lookup(name)
		return sent
	})
	if len(unsent) > shown {
		unsent = append(unsent[:shown], "and more")
	}
	if len(unsent) > 0 {
		p.warnings = append(p.warnings, "not sent, since an env entry equal to this machine's own value counts as inherited: "+
			strings.Join(unsent, ", ")+". Set a variable in the command's text instead.")
	}
}

// buildEnv sets the environment that the command is judged with and runs in.
func (g *Guard) buildEnv(p *plan) {
	p.env, p.withheld = g.env.Without(func(name string) bool {
		kept := matchesAny(name, p.config.Env.Keep) && !steersShell(name)
		return policy.StripInherited(name) && !kept || p.strips(name)
	})
	slices.Sort(p.withheld)
	p.warnOfWithheld(slices.DeleteFunc(slices.Clone(p.withheld), func(name string) bool { return p.strips(name) || steersShell(name) }),
		", since they can load code. To pass one on, list it in [env] keep")
	p.warnOfWithheld(slices.DeleteFunc(slices.Clone(p.withheld), func(name string) bool { return p.strips(name) || !steersShell(name) }),
		", since bash would read the text differently")
	path := append(config.Strings(p.config.Env.PathPrepend), cmp.Or(p.env.Get("PATH"), fallbackPath))
	p.env = p.env.With("PATH", strings.Join(path, ":"))
	for _, name := range slices.Sorted(maps.Keys(p.request.Env)) {
		p.env = p.env.With(name, p.request.Env[name])
	}
	// The shell trusts PWD if it names the same directory, and resolves ".." by it.
	p.env = p.env.With("PWD", p.dir).With("GUARDEXEC", "1")
}

// strips reports whether the operator has asked for a variable to be withheld.
func (p *plan) strips(name string) bool {
	return matchesAny(name, p.config.Env.Strip) || secretconf.Feeds(p.config, name)
}

// steersShell reports whether a variable changes what a text means to bash. No setting passes one on.
func steersShell(name string) bool {
	return matchesAny(name, []string{"BASH*", "CDPATH", "ENV", "GLOBIGNORE", "IFS", "PS4", "SHELLOPTS"})
}

func (p *plan) warnOfWithheld(names []string, why string) {
	if p.enforced && len(names) > 0 {
		p.warnings = append(p.warnings, "withheld from the command's environment: "+strings.Join(names, ", ")+why+
			". Listing a name in [env] strip ends this warning.")
	}
}

func matchesAny(name string, patterns []string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, isPrefix := strings.CutSuffix(strings.ToUpper(pattern), "*")
		return name == prefix || isPrefix && strings.HasPrefix(name, prefix)
	})
}
