// Package value represents strings that are only partly known.
package value

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/glob"
)

// Mark stands in a Value's text for each hole. No real argument holds a NUL.
const Mark = "\x00"

// MaxLen is the longest text that is kept; a longer one becomes unknown.
const MaxLen = 1 << 20

// Traits says what the text in a hole may be like. With none, it is a number.
type Traits uint8

// The traits.
const (
	Letters Traits = 1 << iota // may hold letters, dots and inner dashes
	Empty                      // may be empty
	Odd                        // may hold characters that are special to a shell
	Dash                       // may start with a dash
	Slash                      // may hold slashes
	Wild                       // may be absolute, hold "..", or split into words

	Number Traits = 0
	Word          = Letters | Empty
	Name          = Letters | Odd // of a file
	Below         = Name | Slash  // a path that stays under its directory
	Any           = Letters | Empty | Odd | Dash | Slash | Wild
)

// A Hole is an unknown part of a Value.
type Hole struct {
	// Source is the text that the hole is shown as.
	Source string
	Traits Traits
	// Glob is set when Source is a wildcard, and the hole is what it matches.
	Glob bool
	// Deep is set for the directories that a program such as find walks through.
	Deep bool
	// Spaced is set when the hole's many values are printed on one line, and
	// Joined when quotes have made one word of them.
	Spaced, Joined bool
	// Inherited is set when the text comes from the caller's environment, and
	// so not from whoever wrote the command.
	Inherited bool
}

// A Value is a string with holes. Values are never changed in place.
type Value struct {
	// Text has one Mark for each of Holes.
	Text  string
	Holes []Hole
	Taint Taint
	// Many is set when the value stands for any number of words or lines, each
	// of this shape.
	Many bool
}

// Of returns a known value.
func Of(text string) Value { return Value{Text: text} }

// Unknown returns a value that is one hole.
func Unknown(source string, traits Traits) Value {
	return Value{Text: Mark, Holes: []Hole{{Source: source, Traits: traits}}}
}

// Known reports whether the value has no holes.
func (v Value) Known() bool { return len(v.Holes) == 0 }

// Is reports whether the value is known to be text.
func (v Value) Is(text string) bool { return v.Text == text && v.Known() }

// Has reports whether some hole has one of the traits.
func (v Value) Has(traits Traits) bool {
	return slices.ContainsFunc(v.Holes, func(h Hole) bool { return h.Traits&traits != 0 })
}

// IsGlob reports whether the value holds a wildcard.
func (v Value) IsGlob() bool {
	return slices.ContainsFunc(v.Holes, func(h Hole) bool { return h.Glob })
}

// OnlyGlob reports whether every hole, if there is any, is a wildcard.
func (v Value) OnlyGlob() bool {
	return !slices.ContainsFunc(v.Holes, func(h Hole) bool { return !h.Glob })
}

// MayBeEmpty reports whether the value can be the empty string.
func (v Value) MayBeEmpty() bool {
	return len(v.Text) == len(v.Holes) &&
		!slices.ContainsFunc(v.Holes, func(h Hole) bool { return h.Traits&Empty == 0 })
}

// MayBeFlag reports whether the value can start with a dash.
func (v Value) MayBeFlag() bool {
	for i := range len(v.Text) {
		if v.Text[i] != Mark[0] {
			return v.Text[i] == '-'
		}
		if t := v.Holes[i].Traits; t&Dash != 0 || t&Empty == 0 {
			return t&Dash != 0
		}
	}
	return false
}

// String shows each hole as its source.
func (v Value) String() string {
	return v.Render(nil, func(h Hole) string { return h.Source })
}

// Shape shows wildcards as they are and every other hole as a star.
func (v Value) Shape() string { return v.Render(nil, starOrGlob) }

// Pattern returns a wildcard pattern that matches all that the value can be.
func (v Value) Pattern() string { return v.Render(glob.Quote, starOrGlob) }

func starOrGlob(h Hole) string {
	if h.Glob || h.Deep {
		return h.Source
	}
	return "*"
}

// Render joins the known parts, passed through text unless that is nil, with
// what hole returns for each hole.
func (v Value) Render(text func(string) string, hole func(Hole) string) string {
	if v.Known() && text == nil {
		return v.Text
	}
	var b strings.Builder
	i := 0
	for part := range strings.SplitSeq(v.Text, Mark) {
		if text != nil {
			part = text(part)
		}
		b.WriteString(part)
		if i < len(v.Holes) {
			b.WriteString(hole(v.Holes[i]))
		}
		i++
	}
	return b.String()
}

// Slice returns the part between two offsets of Text.
func (v Value) Slice(from, to int) Value {
	if !v.Known() {
		first := strings.Count(v.Text[:from], Mark)
		v.Holes = slices.Clip(v.Holes[first : first+strings.Count(v.Text[from:to], Mark)])
	}
	v.Text = v.Text[from:to]
	return v
}

// From returns the part that starts at an offset of Text.
func (v Value) From(offset int) Value { return v.Slice(offset, len(v.Text)) }

// Cut splits the value around the first known sep.
func (v Value) Cut(sep string) (before, after Value, found bool) {
	i := strings.Index(v.Text, sep)
	if i < 0 {
		return v, Value{}, false
	}
	return v.Slice(0, i), v.From(i + len(sep)), true
}

// Split splits the value around each known sep.
func (v Value) Split(sep string) []Value {
	parts := make([]Value, 0, strings.Count(v.Text, sep)+1)
	for found := true; found; {
		var part Value
		part, v, found = v.cutFront(sep)
		parts = append(parts, part)
	}
	return parts
}

// cutFront is Cut in time that does not depend on the length of the rest.
func (v Value) cutFront(sep string) (before, after Value, found bool) {
	before, after = v, v
	before.Text, after.Text, found = strings.Cut(v.Text, sep)
	n := strings.Count(before.Text, Mark)
	before.Holes, after.Holes = slices.Clip(v.Holes[:n]), v.Holes[n:]
	return before, after, found
}

// TrimRight removes trailing known bytes that are in cutset.
func (v Value) TrimRight(cutset string) Value {
	v.Text = strings.TrimRight(v.Text, cutset)
	return v
}

// With returns the value with more taint.
func (v Value) With(taint Taint) Value {
	v.Taint = v.Taint.Union(taint)
	return v
}

// WithHoles returns the value with each hole changed.
func (v Value) WithHoles(change func(*Hole)) Value {
	v.Holes = slices.Clone(v.Holes)
	for i := range v.Holes {
		change(&v.Holes[i])
	}
	return v
}

// Blur returns a wholly unknown value that keeps v's taint.
func (v Value) Blur(source string) Value { return Unknown(source, Any).With(v.Taint) }

// Equal reports whether two values are the same in every respect.
func (v Value) Equal(w Value) bool {
	return v.Text == w.Text && v.Many == w.Many && slices.Equal(v.Holes, w.Holes) && slices.Equal(v.Taint, w.Taint)
}

// Concat joins values end to end.
func Concat(values ...Value) Value { return Join(values, "") }

// Join joins values with sep between them.
func Join(values []Value, sep string) Value {
	if len(values) == 1 {
		return values[0]
	}
	var joined Value
	size := 0
	for _, v := range values {
		size += len(v.Text) + len(sep)
		joined.Taint = joined.Taint.Union(v.Taint)
		joined.Many = joined.Many || v.Many
	}
	if size > MaxLen+len(sep) {
		return joined.Blur("…")
	}
	var b strings.Builder
	b.Grow(size)
	for i, v := range values {
		if i > 0 {
			b.WriteString(sep)
		}
		b.WriteString(v.Text)
		joined.Holes = append(joined.Holes, v.Holes...)
	}
	joined.Text = b.String()
	return joined
}

// Named returns the value with another source, if it is one plain hole.
func (v Value) Named(source string) Value {
	if v.Text == Mark && !v.Holes[0].Glob {
		hole := v.Holes[0]
		hole.Source = source
		v.Holes = []Hole{hole}
	}
	return v
}

// WithoutEmpty returns the value as it is when each hole that can be empty is.
func (v Value) WithoutEmpty() Value {
	var kept []Hole
	v.Text = v.Render(nil, func(h Hole) string {
		if h.Traits&Empty != 0 {
			return ""
		}
		kept = append(kept, h)
		return Mark
	})
	v.Holes = kept
	return v
}
