package leak

import (
	"slices"
	"strings"
)

// Scope says which of the files below a directory a program reads.
type Scope struct {
	// SkipsHidden leaves out names that start with a dot.
	SkipsHidden bool
	// IgnoreFiles names the files whose rules it honours.
	IgnoreFiles []string
	// Globs pick files as ripgrep's do: the last match decides, and "!" excludes.
	Globs []string
	// Names, if any, are the patterns that a file's name must match.
	Names []string
}

// GitIgnore is the ignore file that counts only in a repository.
const GitIgnore = ".gitignore"

// typeNames has the types of ripgrep whose files can hold settings and are not just *.TYPE.
var typeNames = map[string]string{
	"sh": "*.sh *.bash *.zsh .*rc .*profile .zshenv .env", "zsh": "*.zsh .z*", "yaml": "*.yaml *.yml", "config": "*.cfg *.conf *.config *.ini",
	"tf": "*.tf *.tfvars", "docker": "*Dockerfile*", "js": "*.js *.jsx *.?js", "ts": "*.ts *.tsx", "python": "*.py", "all": "*",
}

// Scope returns the files that a search reads.
func (c Call) Scope() Scope {
	switch {
	case c.isGrep():
		scope := Scope{Names: c.values("--include")}
		for _, name := range c.values("--exclude") {
			// Of two that match a file, the order decides.
			if !slices.ContainsFunc(scope.Names, func(included string) bool { return included == name }) {
				scope.Globs = append(scope.Globs, "!"+name)
			}
		}
		for _, name := range c.values("--exclude-dir") {
			scope.Globs = append(scope.Globs, "!"+strings.TrimSuffix(name, "/")+"/")
		}
		return scope
	case c.Program == GitGrep:
		if c.has("--no-exclude-standard") || c.has("--no-index") && !c.has("--exclude-standard") {
			return Scope{Globs: []string{"!.git"}}
		}
		return Scope{IgnoreFiles: []string{GitIgnore}, Globs: []string{"!.git"}}
	case c.Program == "ack":
		return Scope{Globs: []string{"!.git"}}
	case c.Program == "ag":
		scope := Scope{SkipsHidden: !c.has("--hidden -u --unrestricted")}
		if !c.has("-u --unrestricted -U --skip-vcs-ignores -a --all-types -t --all-text") {
			scope.IgnoreFiles = []string{GitIgnore, ".ignore"}
		}
		return scope
	}
	return c.ripgrepScope()
}

func (c Call) ripgrepScope() Scope {
	scope := Scope{SkipsHidden: !c.has("--hidden -.") && c.Unrestricted < 2, Globs: c.values("-g --glob --iglob")}
	switch {
	case c.has("--no-ignore -u --unrestricted"):
	case c.has("--no-ignore-vcs --no-ignore-exclude --no-ignore-parent --no-ignore-global"):
		scope.IgnoreFiles = []string{".ignore", ".rgignore"}
	case c.has("--no-ignore-dot"):
		scope.IgnoreFiles = []string{GitIgnore}
	default:
		scope.IgnoreFiles = []string{GitIgnore, ".ignore", ".rgignore"}
	}
	for _, name := range c.values("-t --type") {
		scope.Names = append(append(scope.Names, "*."+name), strings.Fields(typeNames[name])...)
	}
	if c.has("--type-add") {
		scope.Names, scope.SkipsHidden = nil, false
	}
	return scope
}

// alternatives expands the braces of a glob, as in *.{json,env}.
func alternatives(glob string) []string {
	const most = 64
	done, open := []string{}, []string{glob}
	for ; len(open) > 0 && len(done)+len(open) <= most; open = open[1:] {
		before, rest, _ := strings.Cut(open[0], "{")
		inner, after, closed := strings.Cut(rest, "}")
		if !closed {
			done = append(done, open[0])
			continue
		}
		for item := range strings.SplitSeq(inner, ",") {
			open = append(open, before+item+after)
		}
	}
	// Braces that are left would pick no file, and so hide what the glob shows.
	if !strings.HasPrefix(glob, "!") && slices.ContainsFunc(open, func(rest string) bool { return strings.Contains(rest, "{") }) {
		return []string{"*"}
	}
	return append(done, open...)
}
