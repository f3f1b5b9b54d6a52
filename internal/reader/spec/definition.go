package spec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// sectionKeys are suggested for a key that is mistyped.
const sectionKeys = "effects operands default paths prints edit language reader prefix family like syntax options help context " +
	"helpers commands when always examples if add"

// definition is the content of a section. The comments on its keys go into docs/spec-reference.md.
type definition struct {
	meaning
	// Replaces the file's family.
	Family string `toml:"family"`
	// Another command whose sections and subcommands this one takes over, such as `"docker"`.
	Like string `toml:"like"`
	// The words of syntax that say how the program reads its arguments.
	Syntax string `toml:"syntax"`
	// The options that take a value or that matter. Subcommands inherit them, unless the syntax is `local`.
	Options string `toml:"options"`
	// Flags besides `--help` and `--version` that only print something when they stand alone, such as `-V`. Subcommands
	// inherit `-h` and `-help`.
	Help string `toml:"help"`
	// The context to look up. Subcommands inherit it.
	Context string `toml:"context"`
	// Patterns for the start of the commands that the program runs for its own work. At the exec gate, these direct children
	// share its verdict.
	Helpers list `toml:"helpers"`
	// Subcommands that need nothing but effects: a table from effects to one pattern or an array of them. A pattern is
	// written like a header, and may break lines after a comma.
	Commands map[string]list `toml:"commands"`
	// Rules for this command. They apply in order, so put a dry run last.
	When []rule `toml:"when"`
	// Rules for this command and for every subcommand, after the subcommand's own.
	Always []rule `toml:"always"`
	// Lines of `command => reading`, which the tests run for built-in specs.
	Examples string `toml:"examples"`

	syntax   syntax
	options  []*option
	children []*section
}

// meaning holds the keys that both a section and a rule can set.
//
// The value `none` clears what an earlier section or rule set.
type meaning struct {
	// What the command does. Without any it is unknown. Subcommands do not inherit them.
	Effects string `toml:"effects"`
	// A role for each operand. One may end in `...` and takes the rest; roles after it fill from the right. Without this
	// key, a command that has subcommands takes any other word but `help` for an unknown subcommand.
	Operands string `toml:"operands"`
	// The operand that the repeated or last role gets when there is none, such as `.`.
	Default string `toml:"default"`
	// Paths that are always touched, as `role:path`, such as `writes:go.sum` or `reads:~/.netrc`. `writes:$GOBIN` is the
	// path in that variable, if it is set.
	Paths string `toml:"paths"`
	// What its output is: `word` (plain words such as numbers), `names` (never a flag), `filters` (lines of its input) or
	// `below` (paths below its operands).
	Prints string `toml:"prints"`
	// The kind of edit, which tells what later commands find at a written path.
	Edit string `toml:"edit"`
	// Marks an interpreter. Its code comes from standard input unless a `code` or `script` argument gives it.
	Language string `toml:"language"`
	// Go code that completes the reading. Subcommands inherit it.
	Reader string `toml:"reader"`
	// Words that go before the wrapped command, such as `python -m`.
	Prefix string `toml:"prefix"`
}

// rule changes the meaning of a command when its condition holds.
type rule struct {
	meaning
	// The condition under which the rule applies.
	If string `toml:"if"`
	// Effects to add to the command's.
	Add string `toml:"add"`

	condition condition
}

// list is a string or an array of strings.
type list []string

// UnmarshalTOML implements toml.Unmarshaler.
func (l *list) UnmarshalTOML(value any) error {
	items, isArray := value.([]any)
	if !isArray {
		items = []any{value}
	}
	for _, item := range items {
		text, isText := item.(string)
		if !isText || strings.TrimSpace(text) == "" {
			return errors.New("expected a string or an array of strings, none of them empty")
		}
		*l = append(*l, text)
	}
	return nil
}

// overlay replaces each key that other sets.
func (m *meaning) overlay(other meaning) {
	replace := func(old *string, text string) {
		if text == "none" {
			*old = ""
		} else if text != "" {
			*old = text
		}
	}
	replace(&m.Effects, other.Effects)
	replace(&m.Operands, other.Operands)
	replace(&m.Default, other.Default)
	replace(&m.Paths, other.Paths)
	replace(&m.Prints, other.Prints)
	replace(&m.Edit, other.Edit)
	replace(&m.Language, other.Language)
	replace(&m.Reader, other.Reader)
	replace(&m.Prefix, other.Prefix)
}

func (d *definition) compile(f *file) (err error) {
	if d.syntax, err = parseSyntax(d.Syntax); err != nil {
		return err
	}
	if d.options, err = parseOptions(d.Options); err != nil {
		return err
	}
	if d.Context != "" && contextReader(d.Context) == nil {
		return unknownWord("context", d.Context)
	}
	for _, rules := range [][]rule{d.When, d.Always} {
		for i := range rules {
			if err := rules[i].compile(); err != nil {
				return err
			}
		}
	}
	for _, effects := range slices.Sorted(maps.Keys(d.Commands)) {
		if err := checkEffects(effects); err != nil {
			return err
		}
		for _, pattern := range d.Commands[effects] {
			child := &definition{meaning: meaning{Effects: effects}}
			d.children = append(d.children, &section{file: f, header: tidyPattern(pattern), def: child})
		}
	}
	return d.check()
}

func (r *rule) compile() (err error) {
	if r.condition, err = parseCondition(r.If); err != nil {
		return keyError{r.If, err}
	}
	if err := checkEffects(r.Add); err != nil {
		return err
	}
	return r.check()
}

func (m *meaning) check() error {
	var set meaning
	set.overlay(*m)
	if set.Reader != "" && reader(set.Reader) == nil {
		return unknownWord("reader", set.Reader)
	}
	if !slices.Contains([]string{"", "word", "names", "filters", "below"}, set.Prints) {
		return unknownWord("kind of output", set.Prints)
	}
	if !slices.Contains([]Edit{"", EditDirectory, EditMove, EditPermissions, EditPipe, EditCreate, EditInput, EditClear, EditEmpty}, Edit(set.Edit)) {
		return unknownWord("kind of edit", set.Edit)
	}
	if strings.Count(set.Operands, "...") > 1 {
		return keyError{set.Operands, errors.New(`operands: only one role can end in "..."`)}
	}
	for _, word := range strings.Fields(set.Operands + " " + set.Paths) {
		roles, _, _ := strings.Cut(strings.TrimSuffix(word, "..."), ":")
		if err := checkRoles(roles); err != nil {
			return err
		}
	}
	return checkEffects(set.Effects)
}

func checkEffects(text string) error {
	for name := range strings.FieldsSeq(text) {
		if !slices.Contains(Effects(), Effect(name)) {
			return unknownWord("effect", name)
		}
	}
	return nil
}

func unknownWord(kind, word string) error {
	return keyError{word, fmt.Errorf("unknown %s %q", kind, word)}
}
