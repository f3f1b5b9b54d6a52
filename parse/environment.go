package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/table"
	"github.com/guardexec/guardexec/parse/internal/value"
)

const defaultIFS = " \t\n"

// initial returns a variable that the text has not touched.
func (a *analyzer) initial(st state, name string) *variable {
	if strings.HasPrefix(name, shadowPrefix) {
		return only(binding{attrs: notShadowed})
	}
	if b, ok := shellVariable(name); ok {
		return only(b)
	}
	if name == "PWD" {
		// Only cd changes the directory, and it sets PWD when it does.
		pwd := &variable{}
		for _, dir := range st.dirs {
			pwd.bindings = append(pwd.bindings, scalar(dir, exported))
		}
		return pwd
	}
	if st.has(noInherit) {
		return only(binding{attrs: absent})
	}
	text, set := a.getenv(name)
	switch {
	case slices.Contains(a.opts.Opaque, name), set && isCredential(name, text):
		return only(scalar(inheritedHole(name).With(a.provenance.ofVariable(name)), exported))
	case set:
		return only(scalar(fromBytes(text).With(a.provenance.ofVariable(name)), exported))
	case name == "HOME" && a.opts.Home != "":
		return only(scalar(value.Of(a.opts.Home), exported))
	case name == "HOME" && a.opts.Remote != "":
		return only(scalar(value.Of("~"), exported))
	}
	return only(binding{attrs: absent})
}

func (a *analyzer) getenv(name string) (string, bool) {
	for _, entry := range slices.Backward(a.opts.Env) {
		if len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name {
			return entry[len(name)+1:], true
		}
	}
	return "", false
}

func inheritedHole(name string) value.Value {
	return value.Value{Text: value.Mark, Holes: []value.Hole{{Source: "$" + name, Traits: value.Any, Inherited: true}}}
}

// shellVariable returns a variable that bash itself provides.
func shellVariable(name string) (binding, bool) {
	switch name {
	case positionalName, dirStackName:
		return binding{}, true
	case zeroName:
		return scalar(value.Of("bash"), 0), true
	case "IFS":
		return scalar(value.Of(defaultIFS), 0), true
	case "?", "$", "!", "RANDOM", "SRANDOM", "SECONDS", "LINENO", "UID", "EUID", "PPID", "BASHPID", "OPTIND",
		"HISTCMD", "SHLVL", "BASH_SUBSHELL", "EPOCHSECONDS", "EPOCHREALTIME":
		return scalar(value.Unknown("$"+name, value.Number), integer), true
	case "PIPESTATUS", "BASH_VERSINFO", "BASH_LINENO", "GROUPS":
		v := value.Unknown("$"+name, value.Number)
		v.Many = true
		return scalar(v, unordered), true
	case "-", "HOSTNAME", "OSTYPE", "HOSTTYPE", "MACHTYPE", "BASH_VERSION":
		return scalar(value.Unknown("$"+name, value.Letters), 0), true
	case "BASH":
		return scalar(value.Of("/bin/bash"), 0), true
	case "_", "BASH_COMMAND", "BASH_EXECUTION_STRING", "BASH_REMATCH", "BASH_ARGV", "BASH_ARGV0", "BASH_ALIASES",
		"BASH_CMDS", "BASHOPTS", "SHELLOPTS", "FUNCNAME", "DIRSTACK", "COPROC":
		return scalar(value.Unknown("$"+name, value.Any), unordered), true
	}
	return binding{}, false
}

// isDynamic reports whether bash overwrites or ignores what is assigned.
func isDynamic(name string) bool {
	_, provided := shellVariable(name)
	return provided && name != "IFS" && name != "BASH" && name != "HOSTNAME" && name != "OSTYPE" &&
		name != "HOSTTYPE" && name != "MACHTYPE" && name != "BASH_VERSION"
}

// isCredential reports whether an inherited value must stay out of the facts,
// which are logged.
func isCredential(name, text string) bool {
	name = strings.ToUpper(name)
	for _, part := range []string{"TOKEN", "SECRET", "KEY", "PASS", "CRED", "AUTH", "PRIVATE", "COOKIE", "SESSION", "SIGNATURE", "WEBHOOK", "DSN", "JWT", "BEARER", "CONNECTION"} {
		if strings.Contains(name, part) {
			return true
		}
	}
	for _, suffix := range []string{"_PWD", "_PW", "_PAT", "_PIN", "_SALT"} {
		if strings.HasSuffix(name, suffix) {
			return true
		}
	}
	if _, rest, isURL := strings.Cut(text, "://"); isURL && strings.ContainsAny(rest, "@?") {
		return true
	}
	lower := strings.ToLower(text)
	for _, part := range []string{"password=", "pwd=", "token=", "secret=", "bearer ", "private key"} {
		if strings.Contains(lower, part) {
			return true
		}
	}
	for _, prefix := range []string{"ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "sk-", "sk_", "xox", "AKIA", "ASIA", "AIza", "eyJ", "npm_", "hf_", "AGE-SECRET-"} {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// forChild returns the state that a new shell starts with: it sees only what
// was exported.
func (a *analyzer) forChild(parent state) state {
	child := state{
		reach: parent.reach, options: parent.options & (noInherit | unreadCode),
		dirs: parent.dirs, files: parent.files, streams: parent.streams,
	}
	parent.vars.Each(func(name string, v *variable) {
		a.spend(1)
		if _, provided := shellVariable(name); provided || name == "PWD" || strings.HasPrefix(name, shadowPrefix) {
			return
		}
		var seen variable
		for _, b := range v.bindings {
			if b.has(exported) {
				b.attrs &= exported | absent
			} else if _, inherited := a.getenv(name); inherited {
				b = binding{}
			} else {
				b = binding{attrs: absent}
			}
			if !slices.ContainsFunc(seen.bindings, b.equal) {
				seen.bindings = append(seen.bindings, b)
			}
		}
		child.vars = child.vars.With(name, &seen)
	})
	parent.funcs.Each(func(name string, fn *function) {
		a.spend(1)
		if fn.exported {
			child.funcs = child.funcs.With(name, fn.merge(nil))
		}
	})
	return child
}

// withoutEnvironment returns the state with no variable left.
func (s state) withoutEnvironment() state {
	s.vars, s.funcs = table.Table[variable]{}, table.Table[function]{}
	s.options |= noInherit
	return s
}

// forgetVariables notes that unread code has run in this shell.
func (r *run) forgetVariables() {
	r.options = r.options&^(errexit|nounset) | unreadCode
	if r.shell.indirect {
		return
	}
	r.dirs = mergeValues("$PWD", r.dirs, []value.Value{value.Unknown("$PWD", value.Any)}, maxAlternatives)
	r.vars.Each(func(name string, v *variable) {
		if r.spend(1) && name != "IFS" && name != zeroName && name[0] != ' ' {
			r.vars = r.vars.With(name, v.merge(name, only(scalar(value.Unknown("$"+name, value.Any), 0)), maxAlternatives))
		}
	})
}
