package parse

import (
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/glob"
	"github.com/guardexec/guardexec/parse/internal/disk"
	"github.com/guardexec/guardexec/parse/internal/value"
)

type globOptions uint8

const (
	dotglob globOptions = 1 << iota
	nocaseglob
	globstar
	nullglob
)

// The bounds on expanding one pattern. Past them the rest of it is unknown.
const (
	maxMatches  = 10_000
	maxCompared = 50_000
	maxWalked   = 5_000
)

// withWildcards turns the wildcards of v into holes. A byte is special only
// where active, which is as long as v.Text, says so; nil means everywhere.
func withWildcards(v value.Value, active []bool) value.Value {
	on := func(i int) bool { return active == nil || active[i] }
	var text strings.Builder
	var holes []value.Hole
	old := v.Holes
	for i := 0; i < len(v.Text); i++ {
		n := 0
		switch c := v.Text[i]; {
		case c == value.Mark[0]:
			holes, old = append(holes, old[0]), old[1:]
		case !on(i):
		case c == '?':
			n = 1
		case c == '*':
			for n = 1; i+n < len(v.Text) && v.Text[i+n] == '*' && on(i+n); n++ {
			}
		case c == '[':
			if n = glob.BracketLen(v.Text[i:]); strings.ContainsAny(v.Text[i:i+n], "/"+value.Mark) {
				n = 0
			}
		}
		if n == 0 {
			text.WriteByte(v.Text[i])
			continue
		}
		holes = append(holes, globHole(v.Text[i:i+n]))
		text.WriteString(value.Mark)
		v.Many = true
		i += n - 1
	}
	v.Text, v.Holes = text.String(), holes
	return v
}

func globHole(pattern string) value.Hole {
	traits := value.Name
	if strings.HasPrefix(pattern, "**") {
		traits = value.Below
	}
	return value.Hole{Source: pattern, Traits: traits, Glob: true}
}

func isWalked(v value.Value) bool {
	return slices.ContainsFunc(v.Holes, func(h value.Hole) bool { return h.Deep })
}

func mayBeDots(name value.Value) bool { return glob.Match(name.Pattern(), "..") }

// matches returns what a pattern matches, on disk or among the files that the
// request has made, and whether that is all.
func (r *run) matches(pattern value.Value) (found []string, complete bool) {
	g := globber{run: r, complete: true, options: r.globbing, limit: maxCompared}
	walks := isWalked(pattern)
	if walks {
		// The pattern already says that any such name may be there, so the
		// search only adds what is near at hand.
		g.options, g.limit = g.options|globstar|dotglob, maxWalked
	}
	names := pattern.Split("/")
	isDeep := func(name value.Value) bool { return name.Pattern() == "**" || name.Pattern() == "***" }
	if r.inZsh() && slices.ContainsFunc(names[:len(names)-1], isDeep) {
		// zsh searches the tree, as find does.
		walks, g.options, g.limit = true, g.options|globstar, maxWalked
	}
	found = []string{""}
	for i, name := range names {
		separator := "/"[:min(len(names)-1-i, 1)]
		var next []string
		if walks {
			g.compared = 0
		}
		for _, dir := range found {
			if name.Known() {
				next = append(next, dir+name.Text+separator)
			} else {
				next = g.expand(next, dir, name, separator)
			}
		}
		if found = next; !r.spend(len(found) / 16) {
			return nil, false
		}
	}
	if names[len(names)-1].Known() {
		found = slices.DeleteFunc(found, func(match string) bool { return !g.exists(match) })
	}
	if len(found) > maxMatches {
		return found[:maxMatches], walks
	}
	return found, g.complete || walks
}

type globber struct {
	*run
	options         globOptions
	compared, limit int
	complete        bool
}

// expand adds the entries of dir that match name to found.
func (g *globber) expand(found []string, dir string, name value.Value, separator string) []string {
	pattern := name.Pattern()
	deep := g.options&globstar != 0 && (pattern == "**" || pattern == "***")
	if deep && separator != "" {
		found = append(found, dir)
	}
	if g.options&nocaseglob != 0 {
		pattern = strings.ToLower(pattern)
	}
	var subdirs []string
	for _, entry := range g.list(dir) {
		if g.compared++; g.compared > g.limit || len(found) > maxCompared/4 {
			g.complete = false
			break
		}
		compared := entry
		if g.options&nocaseglob != 0 {
			compared = strings.ToLower(entry)
		}
		if entry[0] == '.' && pattern[0] != '.' && g.options&dotglob == 0 || !glob.Match(pattern, compared) {
			continue
		}
		if !deep || separator == "" {
			found = append(found, dir+entry+separator)
		}
		if deep {
			subdirs = append(subdirs, dir+entry)
		}
	}
	for _, subdir := range subdirs {
		// Three stars make zsh follow links.
		if file, _ := g.resolve(subdir, pattern == "***"); g.stat(file).Kind == disk.Directory {
			found = g.expand(found, subdir+"/", name, separator)
		}
	}
	return found
}

func (g *globber) list(dir string) []string {
	if g.compared > g.limit {
		g.complete = false
		return nil
	}
	resolved, known := g.resolve(dir+".", true)
	names, whole := g.disk.List(resolved)
	g.complete = g.complete && whole && known
	g.compared += 16
	g.spend(1 + len(names)/32)
	g.files.Each(func(made string, f *file) {
		g.compared++
		if f.created && path.Dir(made) == resolved && g.stat(made).Kind == disk.Missing {
			names = append(slices.Clip(names), path.Base(made))
		}
	})
	return names
}

func (g *globber) exists(match string) bool {
	resolved, _ := g.resolve(match, false)
	kind := g.stat(resolved).Kind
	if made := g.fileAt(resolved); made != nil && made.created {
		return true
	}
	return kind == disk.Directory || kind != disk.Missing && !strings.HasSuffix(match, "/")
}

// resolve returns the file that a known path names, and false if the working
// directory or a link on the way is unknown.
func (r *run) resolve(name string, followLast bool) (string, bool) {
	resolved, rest := r.follow(r.absolute(value.Of(name)), followLast)
	return resolved, rest.Text == ""
}

// concreteMatches returns the words that bash would put in a pattern's place,
// and false if they are not all known.
func (r *run) concreteMatches(pattern value.Value) ([]value.Value, bool) {
	if r.isRemote() || !pattern.OnlyGlob() || isWalked(pattern) {
		return nil, false
	}
	matches, complete := r.matches(pattern)
	if len(matches) == 0 {
		matches = []string{pattern.String()}
	}
	values := make([]value.Value, len(matches))
	for i, match := range matches {
		values[i] = value.Of(match).With(pattern.Taint)
	}
	return values, complete
}
