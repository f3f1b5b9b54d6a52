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

// definition is the content of a section. docs/specs.md describes each key.
type definition struct {
	meaning
	Family   string          `toml:"family"`
	Like     string          `toml:"like"`
	Syntax   string          `toml:"syntax"`
	Options  string          `toml:"options"`
	Help     string          `toml:"help"`
	Context  string          `toml:"context"`
	Helpers  list            `toml:"helpers"`
	Commands map[string]list `toml:"commands"`
	When     []rule          `toml:"when"`
	Always   []rule          `toml:"always"`
	Examples string          `toml:"examples"`

	syntax   syntax
	options  []*option
	children []*section
}

// meaning holds the keys that both a section and a rule can set.
type meaning struct {
	Effects  string `toml:"effects"`
	Operands string `toml:"operands"`
	Default  string `toml:"default"`
	Paths    string `toml:"paths"`
	Prints   string `toml:"prints"`
	Edit     string `toml:"edit"`
	Language string `toml:"language"`
	Reader   string `toml:"reader"`
	Prefix   string `toml:"prefix"`
}

// rule changes the meaning of a command when its condition holds.
type rule struct {
	meaning
	If  string `toml:"if"`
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
