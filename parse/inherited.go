package parse

import (
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/internal/text/shellquote"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/internal/text/tokenshape"
	"github.com/guardexec/guardexec/parse/internal/value"
)

const (
	// shortestInherited is the least size of a value that is worth hiding.
	shortestInherited = 4
	maxInherited      = 512
)

// publicVariables describe the session, and every record tells as much.
var publicVariables = []string{"HOME", "PWD", "OLDPWD", "PATH", "TMPDIR", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_ALL", "TZ"}

// noteExpanded remembers what an expansion has made of inherited variables.
func (a *analyzer) noteExpanded(v value.Value) {
	if len(v.Taint) == 0 || len(a.provenance.expanded) >= maxInherited {
		return
	}
	for _, name := range a.provenance.variables(v.Taint) {
		a.provenance.expanded = addNew(a.provenance.expanded, expansion{name, v.Text})
	}
}

func (a *analyzer) inheritsCredential(name string) bool {
	text, _ := a.getenv(name)
	return !isPublic(name, text) && isCredential(name, text)
}

// expansion is a text that an inherited variable has gone into.
type expansion struct{ name, text string }

// inheritedIn lists the inherited values that the facts may hold, whole or in part.
func (a *analyzer) inheritedIn(facts Facts) map[string]string {
	found := inheritedSet{typed: a.request + "\n" + a.opts.Dir}
	expansions := a.provenance.expanded
	for _, c := range facts.Commands {
		for _, name := range c.Expands {
			expansions = addNew(expansions, expansion{name: name})
		}
	}
	for _, e := range expansions {
		whole, _ := a.getenv(e.name)
		if whole == "" || isPublic(e.name, whole) || isCredential(e.name, whole) {
			continue
		}
		found.add(whole, "$"+e.name)
		for _, word := range strings.Fields(whole) {
			found.add(word, nameOfPart(e.name))
		}
		for text := range strings.SplitSeq(e.text, value.Mark) {
			if !strings.Contains(text, whole) {
				found.add(text, nameOfPart(e.name))
			}
		}
	}
	if wholes := slices.Sorted(maps.Keys(found.names)); len(wholes) > 0 {
		for _, c := range facts.Commands {
			found.addParts(c, wholes)
		}
	}
	found.addScriptTokens(facts.Commands)
	for _, c := range facts.Commands {
		// The log must say what ran.
		if c.Known || c.Executable.Exists {
			delete(found.names, c.Program)
		}
	}
	return found.names
}

// InheritedIn is [Facts.Inherited] for arguments that a shell has already
// expanded. It leaves out the values that are in the typed text.
func InheritedIn(args, env []string, typed string) map[string]string {
	// With no expansion to go by, a short value would be met by chance.
	const shortest = 8
	found := inheritedSet{typed: typed}
	for _, entry := range env {
		name, text, _ := strings.Cut(entry, "=")
		holds := func(arg string) bool { return strings.Contains(arg, text) }
		if len(text) >= shortest && slices.ContainsFunc(args, holds) && !isPublic(name, text) {
			found.add(text, "$"+name)
			found.addParts(Command{Hosts: hostIn(text), URLs: []URL{splitURL(spec.Address{Text: text, Host: strings.ToLower(hostIn(text)[0])})}}, []string{text})
		}
	}
	found.addTokens(shellquote.Join(args), args)
	return found.names
}

func hostIn(url string) []string {
	_, rest, _ := strings.Cut(url, "://")
	return []string{rest[:strings.IndexAny(rest+"/", "/:")]}
}

func nameOfPart(name string) string { return "${" + name + "…}" }

// isPublic also holds for the path of a file that exists: a person must see which file is at stake.
func isPublic(name, text string) bool {
	if slices.Contains(publicVariables, name) {
		return true
	}
	_, err := os.Lstat(text)
	return path.IsAbs(text) && err == nil
}

type inheritedSet struct {
	typed string
	names map[string]string
}

// add also takes the forms that a path, a reason and a shell give to the text.
func (s *inheritedSet) add(text, name string) {
	isOption := strings.HasPrefix(text, "--") && strings.Trim(text, "-abcdefghijklmnopqrstuvwxyz") == ""
	if len(text) < shortestInherited || isOption || len(s.names) >= maxInherited || strings.Contains(s.typed, text) {
		return
	}
	if s.names == nil {
		s.names = map[string]string{}
	}
	quoted := strconv.Quote(text)
	for _, form := range []string{text, path.Clean(text), quoted[1 : len(quoted)-1], strings.ReplaceAll(text, "'", `'\''`)} {
		if _, known := s.names[form]; !known && len(form) >= shortestInherited && !strings.Contains(s.typed, form) {
			s.names[form] = name
		}
	}
}

// addParts adds what a spec has cut out of a value, such as the host of a URL.
func (s *inheritedSet) addParts(c Command, wholes []string) {
	parts := slices.Concat(c.Args, c.Operands, c.Hosts, []string{c.Remote, c.Program})
	for _, values := range c.Flags {
		parts = append(parts, values...)
	}
	for _, named := range slices.Concat(c.Reads, c.Writes, c.Deletes) {
		parts = append(parts, named.Text)
	}
	for _, address := range c.URLs {
		parts = append(parts, address.Path, address.Query)
		// Typed text may follow the value, as in $URL/more.
		for _, whole := range wholes {
			parts = append(parts, overlap(whole, address.Path), overlap(whole, address.Query))
		}
	}
	for _, wanted := range c.Packages {
		parts = append(parts, wanted.Name, wanted.Version, wanted.Registry)
	}
	for _, ref := range c.Refs {
		parts = append(parts, ref.From, strings.TrimPrefix(ref.To, "refs/heads/"))
	}
	for _, variable := range c.Env {
		parts = append(parts, variable.Value)
	}
	for _, part := range parts {
		// The name of a host is put in lower case.
		holds := func(whole string) bool {
			return strings.Contains(whole, part) || strings.Contains(strings.ToLower(whole), part)
		}
		if at := slices.IndexFunc(wholes, holds); at >= 0 && s.names[wholes[at]] != "" {
			s.add(part, nameOfPart(strings.Trim(s.names[wholes[at]], "${…}")))
		}
	}
}

// addScriptTokens adds the credentials that are written out in files on disk. A
// finding quotes such a command to a caller who never saw the file.
func (s *inheritedSet) addScriptTokens(commands []Command) {
	seen := map[string]bool{}
	for _, c := range commands {
		if key := c.Text + strings.Join(c.Args, " "); c.Script != "" && !seen[key] {
			seen[key] = true
			s.addTokens(c.Text, c.Args)
		}
	}
}

func (s *inheritedSet) addTokens(command string, args []string) {
	for _, arg := range args {
		for _, span := range tokenshape.Find(arg) {
			s.add(arg[span.Start:span.End], tokenmask.Mask)
		}
	}
	for _, token := range tokenmask.Tokens(command) {
		s.add(token, tokenmask.Mask)
	}
}

// overlap returns the longest end of whole that part starts with.
func overlap(whole, part string) string {
	for length := min(len(whole), len(part)); length >= shortestInherited; length-- {
		if strings.HasSuffix(whole, part[:length]) {
			return part[:length]
		}
	}
	return ""
}
