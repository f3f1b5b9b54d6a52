package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/value"
)

// A builder puts the fields of one word together.
type builder struct {
	*run
	// splits is set where unquoted expansions are split and globbed.
	splits bool
	fields []value.Value
	pieces []piece
	// started is set when the current field exists even if it is empty.
	started   bool
	expanding zshExpansion
}

// A piece is active if its wildcards are live.
type piece struct {
	value.Value
	active bool
	// repeats is set when the rest of the word goes with each of its many values.
	repeats bool
	// written is set for unquoted text that stands in the word itself.
	written bool
}

func (b *builder) addQuoted(v value.Value) {
	b.add(piece{Value: v}, true)
}

func (b *builder) addActive(v value.Value) {
	b.add(piece{Value: v, active: !b.expanding.inert || !strings.ContainsAny(v.Text, `*?[\`)}, v.Text != "")
}

func (b *builder) addWritten(v value.Value) {
	b.add(piece{Value: v, active: true, written: true}, v.Text != "")
}

func (b *builder) add(p piece, starts bool) {
	// Short words cost nothing; long ones must not take memory without bound.
	const free, costOfMore = 1024, 4
	b.started = b.started || starts
	if (p.Text != "" || len(p.Taint) > 0 || !p.active && len(b.pieces) < free) && (len(b.pieces) < free || b.spend(costOfMore)) {
		b.pieces = append(b.pieces, p)
	}
}

// addExpansion adds the result of a substitution.
func (b *builder) addExpansion(v value.Value, quoted bool) {
	b.noteExpanded(v)
	switch {
	case quoted:
		if v.Many && b.splits {
			v = v.WithHoles(func(h *value.Hole) { h.Joined = h.Traits&value.Wild == 0 })
			v.Many = false
		}
		b.addQuoted(v)
	case b.expanding.whole:
		b.addUnsplit(v)
	case b.splits:
		b.split(v)
	default:
		b.addActive(v)
	}
}

// split adds an unquoted expansion, which IFS cuts into fields.
func (b *builder) split(v value.Value) {
	if v.Text == "" {
		return
	}
	ifs, _, set := b.setting("IFS")
	if !set {
		ifs = value.Of(defaultIFS)
	}
	custom := strings.Trim(ifs.Text, defaultIFS) != ""
	if !ifs.Known() || custom && !v.Known() || strings.ContainsFunc(ifs.Text, func(r rune) bool { return r > '~' }) {
		v = v.Blur(v.String())
	}
	// A list that quotes had joined falls apart again, unless it had one item.
	if slices.ContainsFunc(v.Holes, func(h value.Hole) bool { return h.Joined }) {
		if i, chosen := b.choose(2); i == 1 || !chosen {
			v = v.Blur(v.String())
		}
	}
	v.Many = v.Many || v.Has(value.Wild)
	separators := strings.ReplaceAll(ifs.Text, value.Mark, "")
	for afterBlank := false; b.spend(1); {
		i := strings.IndexAny(v.Text, separators)
		if i < 0 {
			b.addActive(v)
			return
		}
		field, rest, _ := v.Cut(v.Text[i : i+1])
		b.addActive(field)
		blank := strings.IndexByte(defaultIFS, v.Text[i]) >= 0
		// A separator that is not white space ends a field even if it is empty,
		// unless white space has just done so.
		b.started = b.started || !blank && !afterBlank
		afterBlank = blank && (afterBlank || b.started)
		b.endField()
		v = rest
	}
}

func (b *builder) endField() {
	if b.started {
		if b.inZsh() {
			b.expandStart()
		}
		b.addFields(b.pieces)
	}
	b.pieces, b.started = b.pieces[:0], false
}

// addFields adds the words that pieces make. Text next to a list of words
// sticks only to the first or the last, so the list's length matters.
func (b *builder) addFields(pieces []piece) {
	whole, size := b.field(pieces), 0
	for _, p := range pieces {
		size += len(p.Text)
	}
	i := slices.IndexFunc(pieces, func(p piece) bool {
		return p.Many && !p.repeats && !p.Known() && !p.Has(value.Wild) && len(p.Text) < size
	})
	if i < 0 || !b.spend(1+len(pieces)) {
		b.fields = append(b.fields, whole)
		return
	}
	pieces = slices.Clone(pieces)
	pieces[i].repeats = true
	hasText := func(p piece) bool { return p.Text != "" }
	const one, two = 0, 2 // and between them, any greater length
	lengths := 2
	before, after := slices.ContainsFunc(pieces[:i], hasText), slices.ContainsFunc(pieces[i+1:], hasText)
	if before && after {
		lengths++
	}
	length, chosen := b.choose(lengths)
	if chosen && length == one {
		b.addFields(pieces)
		return
	}
	first := len(b.fields)
	if before {
		b.addFields(pieces[:i+1])
	}
	if length != two {
		b.addFields(pieces[i : i+1])
	}
	if after {
		b.addFields(pieces[i:])
	}
	if !chosen {
		some := value.Cover(whole.String(), append(b.fields[first:], whole)...)
		b.fields = append(b.fields[:first], some)
	}
}

// field returns the one word that pieces make.
func (b *builder) field(pieces []piece) value.Value {
	part := builder{run: b.run, splits: b.splits, pieces: pieces}
	v := part.joined()
	if slices.ContainsFunc(pieces, func(p piece) bool { return p.active && strings.ContainsAny(p.Text, "*?[") }) {
		v = part.globbed(v)
	}
	if b.inZsh() {
		v = part.expandRanges(v)
	}
	// An unquoted value that may be empty may leave no word at all.
	v.Many = v.Many || v.MayBeEmpty() && !v.Known() && !slices.ContainsFunc(pieces, func(p piece) bool { return !p.active })
	return v
}

func (b *builder) globbed(v value.Value) value.Value {
	active := make([]bool, 0, len(v.Text))
	for _, p := range b.pieces {
		active = append(active, slices.Repeat([]bool{p.active}, len(p.Text))...)
	}
	if len(active) != len(v.Text) {
		return v
	}
	return withWildcards(v, active)
}

func (b *builder) concatenated() value.Value {
	if len(b.pieces) == 1 {
		return b.pieces[0].Value
	}
	values := make([]value.Value, len(b.pieces))
	for i, p := range b.pieces {
		values[i] = p.Value
	}
	return value.Concat(values...)
}

func (b *builder) joined() value.Value {
	joined := b.concatenated()
	if joined.Many && !b.splits && slices.ContainsFunc(b.pieces, func(p piece) bool { return p.Many && len(p.Text) < len(joined.Text) }) {
		return joined.Blur(joined.String())
	}
	return joined
}

func (b *builder) finish() []value.Value {
	b.endField()
	return b.fields
}
