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
	started bool
}

// A piece is active if its wildcards are live.
type piece struct {
	value.Value
	active bool
	// repeats is set when the rest of the word goes with each of its many values.
	repeats bool
}

func (b *builder) addQuoted(v value.Value) {
	b.add(piece{Value: v}, true)
}

func (b *builder) addActive(v value.Value) {
	b.add(piece{Value: v, active: true}, v.Text != "")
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
	switch {
	case quoted:
		v.Many = v.Many && !b.splits
		b.addQuoted(v)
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
		v := b.joined()
		if slices.ContainsFunc(b.pieces, func(p piece) bool { return p.active && strings.ContainsAny(p.Text, "*?[") }) {
			v = b.globbed(v)
		}
		// An unquoted value that may be empty may leave no word at all.
		v.Many = v.Many || v.MayBeEmpty() && !v.Known() && !slices.ContainsFunc(b.pieces, func(p piece) bool { return !p.active })
		b.fields = append(b.fields, v)
		// Text next to a list of words sticks only to the first or the last.
		for _, p := range b.pieces {
			if p.Many && !p.repeats && !p.Known() && !p.Has(value.Wild) && len(p.Text) < len(v.Text) && b.spend(1) {
				b.fields = append(b.fields, p.Value)
			}
		}
	}
	b.pieces, b.started = b.pieces[:0], false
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

func (b *builder) joined() value.Value {
	if len(b.pieces) == 1 {
		return b.pieces[0].Value
	}
	values := make([]value.Value, len(b.pieces))
	for i, p := range b.pieces {
		values[i] = p.Value
	}
	joined := value.Concat(values...)
	if joined.Many && !b.splits && slices.ContainsFunc(values, func(v value.Value) bool { return v.Many && len(v.Text) < len(joined.Text) }) {
		return joined.Blur(joined.String())
	}
	return joined
}

func (b *builder) finish() []value.Value {
	b.endField()
	return b.fields
}
