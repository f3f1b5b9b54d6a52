package undo

import (
	_ "embed"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"

	"github.com/guardexec/guardexec/internal/scope/workspace"
	"github.com/guardexec/guardexec/parse"
)

//go:embed programs.toml
var programsTOML string

// knowledge is the content of programs.toml, which explains the fields.
type knowledge struct {
	OpenEffects []string `toml:"open_effects"`
	Exact       []string
	Rearranging []string
	Unless      map[string][]string
	Harmless    struct{ Programs, Suffixes []string }
	Private     struct{ Names []string }
}

var known = sync.OnceValue(func() (k knowledge) {
	if _, err := toml.Decode(programsTOML, &k); err != nil {
		panic(err) // the file is part of the program
	}
	return k
})

// reach says how much below a named path is looked at. They are in order of size.
type reach int

const (
	itself    reach = iota
	smallTree       // a directory in temp, or one that is merely where a program works
	tree            // all but build output
	wholeTree       // what is moved takes its build output along
)

// A root is a path that a request names.
type root struct {
	Reach reach `json:"reach"`
	// Deleted is set if the request only deletes it.
	Deleted bool `json:"deleted,omitempty"`
	// vital is set if the request must not start unasked without a copy.
	vital bool
}

// A plan says where a request may change files.
type plan struct {
	Named byPath[root] `json:"named,omitempty"`
	// Scanned lists the directories that are looked at whole, since the names may not be all.
	Scanned []name `json:"scanned,omitempty"`
	// discards is set if the request sets out to destroy files that it does not name.
	discards bool
}

func (p plan) empty() bool { return len(p.Named)+len(p.Scanned) == 0 }

// names reports whether a path is named, or lies in a directory that is.
func (p plan) names(path name) bool {
	for at := path; ; at = at.parent() {
		if r, found := p.Named[at]; found && (at == path || r.Reach != itself) {
			return true
		} else if at == at.parent() {
			return false
		}
	}
}

func planOf(facts parse.Facts, within workspace.Workspace) plan {
	p := plan{Named: byPath[root]{}}
	scan := func(path string) {
		dir := within.Root
		for _, other := range within.Dirs {
			if name(other).holds(name(path)) && !name(within.Root).holds(name(path)) {
				dir = other
			}
		}
		if dir != "" && !slices.Contains(p.Scanned, name(dir)) {
			p.Scanned = append(p.Scanned, name(dir))
		}
	}
	if len(facts.Unknowns) > 0 {
		scan(facts.Dir.Path)
	}
	rearranged := false
	for i := range facts.Commands {
		c := &facts.Commands[i]
		open := isOpen(c)
		if !open && !slices.ContainsFunc(slices.Concat(c.Writes, c.Deletes), isLocal) {
			continue
		}
		if open || rearranged {
			scan(c.Dir.Path)
		}
		p.discards = p.discards || slices.Contains(c.Effects, "discards-work")
		rearranged = rearranged || slices.Contains(known().Rearranging, c.Program)
	}
	for i := range facts.Commands {
		c := &facts.Commands[i]
		for j, path := range slices.Concat(c.Deletes, c.Writes) {
			switch deleted := j < len(c.Deletes); {
			case path.Zone == parse.ZoneUnknown:
				scan(c.Dir.Path)
			case !isLocal(path):
			case !path.Known, path.Glob && !path.Exists, !deleted && slices.Contains(within.Dirs, path.Path):
				// A pattern's matches are listed too, but only so many, and only those that are there already.
				if path.Zone == parse.ZoneWorkspace {
					scan(path.Path)
				}
			default:
				p.add(c, path, deleted, facts.Commands)
			}
		}
	}
	return p
}

func isLocal(path parse.Path) bool {
	return slices.Contains([]parse.Zone{parse.ZoneWorkspace, parse.ZoneTemp, parse.ZoneHome, parse.ZoneSystem, parse.ZoneOther}, path.Zone) &&
		!name("/proc").holds(name(path.Path)) && !name("/sys").holds(name(path.Path))
}

// isOpen reports whether a command may change files that its facts do not list.
func isOpen(c *parse.Command) bool {
	switch {
	case c.Remote != "":
		return false
	case c.Program != "" && !c.Known, c.Code.Source != parse.CodeNone && !c.Code.Understood,
		slices.ContainsFunc(c.Unknowns, func(u parse.Unknown) bool { return u.Kind == parse.UnknownProgram || u.Kind == parse.UnknownCode }):
		return true
	case !slices.ContainsFunc(c.Effects, func(effect string) bool { return effect != "read-only" && effect != "shell-state" }):
		return false // and nothing is loaded for a command that only reads
	}
	k := known()
	exact := slices.Contains(k.Exact, c.Program) || len(c.Subcommand) > 0 && slices.Contains(k.Exact, c.Program+" "+c.Subcommand[0])
	if exact && !c.ByPath && !slices.Contains(c.Effects, "runs-code") {
		return slices.ContainsFunc(c.Flags["--in-place"], func(suffix string) bool { return suffix != "" }) ||
			slices.ContainsFunc(k.Unless[c.Program], func(flag string) bool { _, given := c.Flags[flag]; return given })
	}
	return c.Program != "" && slices.ContainsFunc(c.Effects, func(effect string) bool { return slices.Contains(k.OpenEffects, effect) })
}

// isMove holds for git mv only where it refuses to overwrite.
func isMove(c *parse.Command) bool {
	_, forced := c.Flags["--force"]
	_, short := c.Flags["-f"]
	return c.Program == "mv" || c.Program == "git" && slices.Equal(c.Subcommand, []string{"mv"}) && !forced && !short
}

// staysPut reports whether no other command of the request may change what a move puts somewhere.
func staysPut(move *parse.Command, all []parse.Command) bool {
	moved := slices.Concat(move.Deletes, move.Writes)
	meets := func(other parse.Path) bool {
		return other.Zone == parse.ZoneUnknown || isLocal(other) && slices.ContainsFunc(moved, func(own parse.Path) bool {
			return !own.Known || !other.Known || own.Glob || other.Glob || name(own.Path).holds(name(other.Path)) || name(other.Path).holds(name(own.Path))
		})
	}
	for i := range all {
		c := &all[i]
		if c != move && c.Program != "mkdir" && (c.Program == "ln" || isOpen(c) && !isMove(c) || slices.ContainsFunc(slices.Concat(c.Deletes, c.Writes), meets)) {
			return false
		}
	}
	return true
}

// add names a path. What is only moved, and then left alone, cannot be lost.
func (p plan) add(c *parse.Command, named parse.Path, deleted bool, all []parse.Command) {
	path, r := name(named.Path), root{Reach: tree, vital: named.Zone != parse.ZoneTemp && !c.Indirect}
	if !named.Exists || named.Created {
		// The directories that are made on the way to it must go again too.
		for path != path.parent() && look(path.parent()).Kind != directory {
			path = path.parent()
		}
	}
	harmless := slices.Contains(known().Harmless.Programs, c.Program)
	switch isDir := named.IsDir && path == name(named.Path); {
	case isDir && (named.Zone == parse.ZoneSystem || path.parent() == "/" || slices.Contains(named.Contains, parse.ZoneHome)) && named.Zone != parse.ZoneWorkspace:
		r = root{Reach: itself} // no store could hold it, and a verdict must not wait for the walk
	case isMove(c):
		deleted = slices.ContainsFunc(c.Reads, func(read parse.Path) bool { return read.Text == named.Text })
		r.Reach, r.vital = wholeTree, r.vital && (!deleted && c.Program == "mv" || !staysPut(c, all))
	case isDir && !named.Recursive && (deleted || harmless || named.Relative == "." || isOpen(c) && named.Zone == parse.ZoneWorkspace):
		r = root{Reach: itself}
	case isDir && !named.Recursive, named.Zone == parse.ZoneTemp:
		r = root{Reach: smallTree}
	}
	if harmless && !strings.Contains(c.Text, ">") {
		r.vital = false
	}
	r.Deleted = deleted
	p.merge(path, r)
	// The facts follow a link, but a program such as sed -i replaces it.
	spelled := named.Text
	if !filepath.IsAbs(spelled) {
		spelled = c.Dir.Path + "/" + spelled
	}
	if dir, base := filepath.Split(spelled); filepath.Clean(spelled) != named.Path && !named.Glob {
		if dir, err := filepath.EvalSymlinks(dir); err == nil && look(name(filepath.Join(dir, base))).Kind == link {
			p.merge(name(filepath.Join(dir, base)), root{Reach: tree})
		}
	}
}

func (p plan) merge(path name, r root) {
	was, named := p.Named[path]
	p.Named[path] = root{Reach: max(was.Reach, r.Reach), Deleted: r.Deleted && (was.Deleted || !named), vital: was.vital || r.vital}
}

// onlyDeletes reports whether the request cannot have written at a path.
func (p plan) onlyDeletes(path name) bool {
	deleted := false
	for at := path; at != at.parent(); at = at.parent() {
		if r, named := p.Named[at]; named && !r.Deleted {
			return false
		} else if named {
			deleted = true
		}
	}
	return deleted
}
