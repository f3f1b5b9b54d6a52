// Package act tells whether a request does again what a person has denied.
//
// An act is a set of traits, taken from the facts of the commands that ask and
// not from how they are written. A request repeats an act if it has all of its
// traits, so adding to a denied command never makes it new. Leaving something
// out does, since that may be what the person objected to.
package act

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/approval/binding"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// Act holds keyed digests, so it can be stored without the words behind them.
type Act struct {
	Traits []string `json:"traits"`
	// Likeness is shared by acts of one sort, such as two pushes.
	Likeness []string `json:"likeness"`
	// Within gives, for a trait, the wider deeds that include it, and Reach those that this act may do.
	Within map[string][]string `json:"within,omitempty"`
	Reach  []string            `json:"-"`
}

// Repeats reports whether the act does all that an earlier one would have done.
func (a Act) Repeats(earlier Act) bool {
	return len(earlier.Traits) > 0 && !slices.ContainsFunc(earlier.Traits, func(trait string) bool {
		return !has(a.Traits, trait) && !slices.ContainsFunc(earlier.Within[trait], func(wider string) bool { return has(a.Reach, wider) })
	})
}

// Resembles reports whether two acts are of one sort, at least in part.
func (a Act) Resembles(other Act) bool {
	return slices.ContainsFunc(other.Likeness, func(sort string) bool { return has(a.Likeness, sort) })
}

func has(sorted []string, wanted string) bool {
	_, found := slices.BinarySearch(sorted, wanted)
	return found
}

// Of returns the act that the findings ask about.
func Of(subject binding.Subject, bound binding.Binding, findings []policy.Finding) Act {
	request, commands := subject.Input.Request, subject.Input.Facts.Commands
	r := reader{Act: Act{Within: map[string][]string{}}, Subject: subject, bound: bound, described: map[int]bool{}}
	for _, finding := range findings {
		switch {
		case finding.Verdict != policy.Ask:
		case finding.Command >= 0 && finding.Command < len(commands):
			r.asks(finding)
		default:
			r.trait("rule", finding.Rule)
			r.like("rule", finding.Rule)
			for i, command := range commands {
				if !r.isPlumbing(command) {
					r.describe(i)
				}
			}
		}
	}
	if len(r.Traits) == 0 || len(commands) == 0 || request.Tool != "" || len(subject.Input.Facts.Unknowns) > 0 {
		r.trait("text", request.Tool, strings.Fields(request.Command), request.Arguments, subject.Stdin)
	}
	slices.Sort(r.Traits)
	slices.Sort(r.Likeness)
	slices.Sort(r.Reach)
	return Act{slices.Compact(r.Traits), slices.Compact(r.Likeness), r.Within, r.Reach}
}

type reader struct {
	Act
	binding.Subject
	bound     binding.Binding
	described map[int]bool
}

func (r *reader) digest(parts []any) string {
	const digits = 24
	text, _ := json.Marshal(parts) // the facts are made to be JSON
	pin := r.bound.Pin(r.Input.Request.Node + string(text))
	return pin[len(pin)-digits:]
}

func (r *reader) trait(parts ...any) { r.Traits = append(r.Traits, r.digest(parts)) }

func (r *reader) like(parts ...any) { r.Likeness = append(r.Likeness, r.digest(parts)) }

// asks adds what one finding is about: by its effect where the facts name that, or else by the command's words.
func (r *reader) asks(finding policy.Finding) {
	c := r.Input.Facts.Commands[finding.Command]
	r.like(c.Program, c.Subcommand)
	if c.Program == "git-push" || c.Program == "git" && slices.Contains(c.Effects, "publishes") {
		r.like("git", []string{"push"})
	}
	family, _, _ := strings.Cut(finding.Rule, ".")
	named := slices.DeleteFunc(slices.Clone(c.Packages), func(p parse.Package) bool { return p.Declared })
	switch certain := len(c.Unknowns) == 0 && c.Remote == ""; {
	case c.Remote == "" && len(c.Refs) > 0:
		for _, ref := range c.Refs {
			r.push(c, ref)
		}
	// Where a program picks among what lies below a path, its words say which.
	case certain && family == "delete" && len(c.Deletes) > 0 && (c.Program == "rm" || c.Program == "unlink" || c.Program == "rmdir"):
		for _, path := range c.Deletes {
			r.trait("delete", path.Path)
		}
	case certain && family == "packages" && len(named) > 0:
		for _, added := range named {
			r.trait("package", added)
		}
	default:
		r.describe(finding.Command)
	}
	for _, path := range c.Deletes {
		r.like("delete", path.Path)
	}
	for _, added := range named {
		r.like("package", added.Name)
	}
}

// isPlumbing reports whether a command only leads to others.
func (r *reader) isPlumbing(c parse.Command) bool {
	return c.Program == "cd" || slices.Contains(c.Effects, "wraps")
}

// describe adds a command's words, its setting, and whatever feeds it.
func (r *reader) describe(index int) {
	if r.described[index] {
		return
	}
	r.described[index] = true
	c := r.Input.Facts.Commands[index]
	paths := slices.Concat(c.Reads, c.Writes, c.Deletes, []parse.Path{c.Code.File})
	r.trait("command", c.Program, wordsOf(c, paths), c.Dir.Path, c.Remote, c.Context)
	for _, path := range paths {
		if path.Path != "" && path.Zone != parse.ZoneStream {
			r.trait("path", path.Path)
		}
	}
	for _, file := range r.bound.Files {
		if file.Path == c.Executable.Path || file.Path == c.Script || slices.ContainsFunc(paths, func(p parse.Path) bool { return p.Path == file.Path }) {
			r.trait("file", file.Path, binding.State(file))
		}
	}
	for name, value := range r.Input.Request.Env {
		r.trait("variable", name, value)
	}
	for _, variable := range c.Env {
		r.trait("variable", variable.Name, variable.Value)
	}
	switch text := r.Input.Request.Command; c.Stdin {
	case parse.StdinRequest:
		r.trait("input", r.Stdin)
	case parse.StdinHeredoc: // the facts do not hold its body
		r.trait("input", strings.Fields(text[min(max(0, c.Span.Start), len(text)):]))
	}
	for i, other := range r.Input.Facts.Commands {
		if slices.ContainsFunc(slices.Concat(c.Inputs, c.Code.Origins), func(origin parse.Origin) bool { return origin.Program == other.Program }) {
			r.describe(i)
		}
	}
}

// wordsOf gives one form to the orders and spellings of a known program's options, and to the names of a file.
func wordsOf(c parse.Command, paths []parse.Path) []any {
	resolved := func(words []string) []string {
		words = append([]string{}, words...)
		for i, word := range words {
			if at := slices.IndexFunc(paths, func(p parse.Path) bool { return p.Text == word && p.Known && !p.Glob }); at >= 0 {
				words[i] = paths[at].Path
			}
		}
		return words
	}
	// Some programs, such as find, have words that are neither options nor operands.
	if !c.Known || c.Code.Source != parse.CodeNone || len(c.Subcommand) == 0 && len(c.Hosts) == 0 {
		return []any{resolved(c.Args)}
	}
	flags := map[string][]string{}
	for flag, values := range c.Flags {
		if flag != "--quiet" && flag != "--verbose" && flag != "--silent" {
			flags[flag] = resolved(values)
		}
	}
	return []any{c.Subcommand, flags, resolved(c.Operands)}
}
