// Package gist cuts an exec down to what the built-in rules can tell apart, so that thousands
// of operands, in one exec or one in each, cost them no more than a few.
//
// It speaks for the built-in rules alone. Any other layer must see the whole exec.
package gist

import (
	"slices"

	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// many is about the number of paths that take as long to judge as this package takes to load.
const many = 32

// IsLarge reports whether an exec has so many paths that cutting it down pays at once.
func IsLarge(input policy.Input) bool { return input.Facts.PathCount() > many }

// Load does the work that the first call of Trim or Of would wait for.
func Load() { _, _ = loadNotable() }

// Trim keeps one of each kind among the paths that no rule singles out. The built-in rules
// find the same in the result as in the input. It reports false where it cannot promise that.
func Trim(input policy.Input) (policy.Input, bool) {
	n, ok := notableFor(input)
	if !ok {
		return input, false
	}
	input.Facts.Commands = slices.Clone(input.Facts.Commands)
	for i := range input.Facts.Commands {
		n.trim(&input.Facts.Commands[i], func(*parse.Path) {})
	}
	return input, true
}

// Of is Trim, and also leaves out the names and words that no rule singles out. If the built-in
// rules allow the result with no finding or warning, they allow the input in the same way.
func Of(input policy.Input) (policy.Input, bool) {
	n, ok := notableFor(input)
	if !ok {
		return input, false
	}
	input.Facts = parse.Facts{Commands: slices.Clone(input.Facts.Commands), Unknowns: input.Facts.Unknowns}
	input.Memory = nil
	changesNotable := false
	for i := range input.Facts.Commands {
		c := &input.Facts.Commands[i]
		n.trim(c, func(p *parse.Path) { p.Text, p.Path, p.Relative = anyName, "/"+anyName, anyName })
		c.Text, c.Span, c.Args, c.Operands = "", parse.Span{}, n.words(c.Args), n.words(c.Operands)
		named := slices.DeleteFunc(slices.Concat(c.Writes, c.Deletes), func(p parse.Path) bool { return !n.changed(&p) })
		changesNotable = changesNotable || len(named) > 0
		c.Losses = lossesBeside(named, c.Losses)
	}
	if !changesNotable { // else a rule may search the text for what is written
		input.Request.Command = ""
	}
	return input, true
}

// anyName stands for each name that does not matter.
const anyName = "any"

func notableFor(input policy.Input) (*notable, bool) {
	if !input.Request.Intercepted || input.Request.Tool != "" {
		return nil, false
	}
	n, err := loadNotable() // without it, all is judged in full
	return n, err == nil && !slices.ContainsFunc(input.Facts.Commands, n.command)
}

// trim calls rename on each path that stands for its kind.
func (n *notable) trim(c *parse.Command, rename func(*parse.Path)) {
	c.Reads, c.Writes, c.Deletes = oneOfEachKind(c.Reads, n.read, rename), oneOfEachKind(c.Writes, n.changed, rename), oneOfEachKind(c.Deletes, n.changed, rename)
	kept := map[string]bool{}
	for _, p := range c.Reads {
		kept[p.Path] = true
	}
	c.Conceals = only(c.Conceals, func(name string) bool { return kept[name] || name == "" || name[0] != '/' })
}

// kind is all that rules see of a path besides its name.
type kind struct {
	zone                              parse.Zone
	state                             parse.State
	recursive, exists, isDir, created bool
}

func oneOfEachKind(paths []parse.Path, isNotable func(*parse.Path) bool, rename func(*parse.Path)) []parse.Path {
	kept := []parse.Path{}
	var seen []kind
	for i := range paths {
		p := &paths[i]
		if isNotable(p) {
			kept = append(kept, *p)
		} else if k := (kind{p.Zone, p.State, p.Recursive, p.Exists, p.IsDir, p.Created}); !slices.Contains(seen, k) {
			seen, kept = append(seen, k), append(kept, *p)
			rename(&kept[len(kept)-1])
		}
	}
	return kept
}

func (n *notable) words(words []string) []string { return only(words, n.Word.Match) }

// lossesBeside leaves out the name of a file that is lost by itself, and not through one of the named paths.
func lossesBeside(named []parse.Path, losses []parse.Loss) []parse.Loss {
	kept := []parse.Loss{}
	for _, loss := range losses {
		leadsToIt := func(p parse.Path) bool { return p.Path == loss.Through }
		if (loss.Cause == parse.CauseDeleted || loss.Cause == parse.CauseReplaced) && !slices.ContainsFunc(named, leadsToIt) {
			loss.Name, loss.Through = anyName, "/"+anyName
		}
		if !slices.Contains(kept, loss) {
			kept = append(kept, loss)
		}
	}
	return kept
}

func only(texts []string, keep func(string) bool) []string {
	kept := []string{}
	for _, text := range texts {
		if keep(text) {
			kept = append(kept, text)
		}
	}
	return kept
}
