package parse

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// A parameter is what ${name} or ${name[i]} selects, before any operator.
type parameter struct {
	name   string
	values []value.Value
	// all is "@" or "*" if every element was asked for.
	all string
	// inexact is set when the number and order of values are not certain.
	inexact bool
	// shuffled is set when the order is not, as in an array with gaps.
	shuffled bool
}

func (b *builder) addParameter(exp *syntax.ParamExp, quoted bool) {
	if b.inZsh() {
		b.addParameterInZsh(exp, nil, quoted)
		return
	}
	source := b.src.textOf(exp)
	if exp.Param == nil {
		b.addExpansion(value.Unknown(source, value.Any), quoted)
		return
	}
	if exp.Names != 0 {
		names := value.Unknown(source, value.Word)
		names.Many = true
		b.addList(parameter{values: []value.Value{names}, all: "@"}, quoted)
		return
	}
	if b.takesDefault(exp) {
		b.addConditional(parameter{name: exp.Param.Value}, exp, quoted)
		return
	}
	b.applyOperator(b.selectParameter(exp, source), exp, source, quoted)
}

// applyOperator adds what an expansion makes of the parameter that it selects.
func (b *builder) applyOperator(p parameter, exp *syntax.ParamExp, source string, quoted bool) {
	if p.shuffled && p.all != "" && len(p.values) > 1 && !exp.Length {
		// The values are listed as they stand too, since that shows the known ones.
		if i, chosen := b.choose(2); i == 1 || !chosen {
			some := value.Cover(source, p.values...)
			some.Many = true
			p.values = []value.Value{some}
		}
	}
	switch {
	case exp.Length:
		if p.all != "" && exp.Index != nil && len(p.values) == 0 && b.has(nounset) && b.attributesOf(p.name)&(array|unordered) == 0 {
			b.notFollowed(b.src.extentOf(exp), "under set -u, bash abandons the line if this array is not set; start it with "+p.name+"=()")
		}
		p = parameter{values: []value.Value{p.length(source)}}
	case exp.Slice != nil:
		p = b.slice(p, exp.Slice, source)
	case exp.Repl != nil:
		pattern, with := b.pattern(exp.Repl.Orig), b.text(exp.Repl.With)
		p = p.each(func(v value.Value) value.Value { return b.replace(v, pattern, with, exp.Repl.All, source) })
	case exp.Exp != nil && exp.Exp.Op <= syntax.AssignUnsetOrNull:
		b.addConditional(p, exp, quoted)
		return
	case exp.Exp != nil:
		operand := b.pattern(exp.Exp.Word)
		p = p.each(func(v value.Value) value.Value { return b.transform(v, exp, operand, source) })
	}
	if len(p.values) == 0 && p.all == "" && b.has(nounset) {
		b.abort()
	}
	b.addList(p, quoted)
}

// abort ends the shell in the middle of an expansion.
func (r *run) abort() {
	if r.shell != nil {
		r.shell.exit(r.frame, r.state)
	}
	r.state = r.asDead()
}

func (b *builder) addList(p parameter, quoted bool) {
	// Dead code is most often a branch that a test for emptiness guards.
	if b.reach == dead && p.all == "" && (len(p.values) == 0 || p.values[0].Text == "") {
		p.values = []value.Value{inheritedHole(p.name)}
	}
	if p.all == "" || !b.splits || quoted && p.all == "*" {
		separator := value.Of(" ")
		if ifs, _, set := b.settingIf(p.all == "*" || p.all != "" && b.inZsh(), "IFS"); set {
			separator = ifs.Slice(0, min(len(ifs.Text), 1))
		}
		joined := value.Join(p.values, separator.Text)
		if !separator.Known() {
			joined = value.Unknown("$*", value.Any).With(value.TaintOf(p.values))
		}
		b.addExpansion(joined, quoted)
		return
	}
	for i, v := range p.values {
		if i > 0 {
			b.endField()
		}
		if quoted {
			b.addQuoted(v)
		} else {
			b.addExpansion(v, false)
		}
	}
}

func (r *run) settingIf(needed bool, name string) (value.Value, attributes, bool) {
	if !needed {
		return value.Value{}, 0, false
	}
	return r.setting(name)
}

func (p parameter) each(change func(value.Value) value.Value) parameter {
	p.values = slices.Clone(p.values)
	for i, v := range p.values {
		p.values[i] = change(v)
		// In one string that holds several words, only some of them change.
		if v.Many && p.all == "" && !v.Known() {
			p.values[i] = value.Cover(p.values[i].String(), p.values[i], v)
		}
		p.values[i].Many = v.Many
	}
	return p
}

func (p parameter) length(source string) value.Value {
	switch {
	case p.all != "" && !p.inexact, len(p.values) == 0:
		return value.Of(strconv.Itoa(len(p.values)))
	case p.all == "" && p.values[0].Known() && utf8.RuneCountInString(p.values[0].Text) == len(p.values[0].Text):
		return value.Of(strconv.Itoa(len(p.values[0].Text)))
	}
	return value.Unknown(source, value.Number)
}

func (r *run) selectParameter(exp *syntax.ParamExp, source string) parameter {
	p := r.named(exp.Param.Value, exp.Index, source)
	if !exp.Excl {
		return p
	}
	if p.all != "" && exp.Index != nil {
		keys := value.Unknown(source, value.Number)
		if r.attributesOf(p.name)&associative != 0 {
			keys = value.Unknown(source, value.Any)
		}
		keys.Many = true
		return parameter{values: []value.Value{keys}, all: p.all, inexact: true}
	}
	name := value.Join(p.values, " ")
	if _, positional := number(name); !positional && !name.Is("") && !r.plainName(name.Text, r.src.extentOf(exp)) {
		return parameter{values: []value.Value{name.Blur(source)}}
	}
	return r.named(name.Text, nil, source)
}

// plainName reports whether text is a variable's name, and reports the
// construct if not: bash runs what it finds in a subscript.
func (r *run) plainName(text string, at extent) bool {
	if syntax.ValidName(text) {
		return true
	}
	r.notFollowed(at, "bash evaluates this as a variable's name, which can run commands; use a plain name")
	return false
}

func (r *run) named(name string, index syntax.ArithmExpr, source string) parameter {
	switch position, err := strconv.Atoi(name); {
	case name == "":
		return parameter{}
	case name == "@" || name == "*":
		b := r.binding(positionalName)
		return parameter{name: positionalName, values: b.values, all: name, inexact: !b.countable()}
	case name == "#":
		return parameter{values: []value.Value{r.named("@", nil, source).length(source)}}
	case err == nil && position > 0:
		return parameter{name: name, values: r.element(r.binding(positionalName), value.Of(strconv.Itoa(position-1)), source)}
	case err == nil:
		name = zeroName
	}
	if w, ok := index.(*syntax.Word); ok && (w.Lit() == "@" || w.Lit() == "*") {
		b := r.binding(name)
		return parameter{name: name, values: b.values, all: w.Lit(), inexact: !b.countable(), shuffled: b.has(unordered)}
	}
	position := value.Of("0")
	if index != nil {
		position = r.subscript(name, index)
	}
	b := r.binding(name)
	if index == nil && len(b.values) == 1 && !b.has(unordered) {
		return parameter{name: name, values: b.values}
	}
	return parameter{name: name, values: r.element(b, position, source)}
}

// subscript evaluates what stands in an array's brackets.
func (r *run) subscript(name string, index syntax.ArithmExpr) value.Value {
	w, isWord := index.(*syntax.Word)
	if isWord && !slices.ContainsFunc(r.lookup(r.state, name).bindings, func(b binding) bool { return !b.has(associative) }) {
		return r.text(w).Blur("…")
	}
	return r.arithmetic(index)
}

// element returns the element at a position, or nothing if it is unset.
func (r *run) element(b binding, position value.Value, source string) []value.Value {
	i, known := number(position)
	if known && i < 0 && b.countable() {
		i += len(b.values)
	}
	if known && i >= 0 && (binding{b.values[:min(i+1, len(b.values))], b.attrs}).countable() {
		return b.values[min(i, len(b.values)):min(i+1, len(b.values))]
	}
	if len(b.values) == 0 {
		return nil
	}
	candidates := b.values
	if !known || i != 0 || b.has(unordered) {
		// No element need have this subscript.
		candidates = append(slices.Clip(candidates), value.Unknown(source, value.Empty))
	}
	v := value.Cover(source, candidates...)
	if len(b.values) <= maxAlternatives {
		v = r.oneOf(source, candidates)
	}
	// Text next to an unknown list of words sticks to only one of them.
	if v.Many && v.Has(value.Wild) && v.Text != value.Mark {
		v = v.Blur(source)
	}
	v.Many = false
	return []value.Value{v}
}

// addConditional adds ${name:-word} and its relatives.
func (b *builder) addConditional(p parameter, exp *syntax.ParamExp, quoted bool) {
	op := exp.Exp.Op
	missing := truthOf(len(p.values) == 0)
	if v := value.Join(p.values, " "); strings.HasPrefix(op.String(), ":") {
		missing = isEmpty(v)
	} else if missing == no && (p.inexact || !v.Known() && v.MayBeEmpty()) {
		missing = maybe
	}
	if missing == maybe {
		i, ok := b.choose(2)
		if !ok {
			b.addEither(p, exp, quoted)
			return
		}
		missing = truthOf(i == 1)
	}
	alternate := op == syntax.AlternateUnset || op == syntax.AlternateUnsetOrNull
	if (missing == yes) == alternate {
		b.listUnused(exp.Exp.Word)
		if alternate {
			b.addExpansion(value.Value{}, quoted)
			return
		}
		b.addList(p, quoted)
		return
	}
	switch op {
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		b.text(exp.Exp.Word)
		b.abort()
		b.addList(p, quoted)
	case syntax.AssignUnset, syntax.AssignUnsetOrNull:
		v := b.operand(exp.Exp.Word, quoted)
		b.assignParameter(p.name, exp, v)
		b.addExpansion(v, quoted)
	default:
		b.addOperand(exp.Exp.Word, quoted)
	}
}

// addEither is addConditional for a vague run.
func (b *builder) addEither(p parameter, exp *syntax.ParamExp, quoted bool) {
	v := value.Cover(b.src.textOf(exp), value.Value{}, value.Join(p.values, " "), b.operand(exp.Exp.Word, quoted))
	if op := exp.Exp.Op; op == syntax.AssignUnset || op == syntax.AssignUnsetOrNull {
		b.assignParameter(p.name, exp, v)
	}
	b.addExpansion(v, quoted)
}

func (r *run) assignParameter(name string, exp *syntax.ParamExp, v value.Value) {
	if exp.Index != nil {
		r.setElement(name, value.Unknown("…", value.Number), v, r.src.extentOf(exp))
	} else if syntax.ValidName(name) {
		r.set(name, v, r.src.extentOf(exp))
	}
}

// listUnused lists the commands in an operand that this run does not expand.
func (r *run) listUnused(w *syntax.Word) {
	if w != nil && w.Lit() == "" && !r.src.indirect {
		unused := run{frame: r.frame, state: r.asDead(), vague: true}
		unused.text(w)
	}
}

func (r *run) operand(w *syntax.Word, quoted bool) value.Value {
	b := builder{run: r}
	b.addOperand(w, quoted)
	return b.joined()
}

// addOperand adds the word of ${name:-word} as if it stood in the expansion's place.
func (b *builder) addOperand(w *syntax.Word, quoted bool) {
	if quoted {
		b.addQuoted(value.Value{})
	}
	if w == nil {
		return
	}
	b.eachPart(w.Parts, quoted, func(i int, part syntax.WordPart) {
		switch part := part.(type) {
		case *syntax.Lit:
			if quoted {
				b.addQuoted(b.src.literal(unescape(part.Value, "$`\"\\}")))
				return
			}
			text := builder{run: b.run}
			text.addWithTildes(part.Value, i == 0, i == len(w.Parts)-1, false)
			for _, p := range text.pieces {
				if b.inZsh() {
					b.add(p, p.Text != "")
				} else {
					b.addExpansion(p.Value, !p.active)
				}
			}
		case *syntax.SglQuoted:
			if quoted {
				b.addQuoted(b.src.literal("'" + part.Value + "'"))
				return
			}
			b.addPart(part, false)
		default:
			b.addPart(part, quoted)
		}
	})
}

func (r *run) slice(p parameter, s *syntax.Slice, source string) parameter {
	offset, known := 0, true
	if s.Offset != nil {
		offset, known = number(r.arithmetic(s.Offset))
	}
	length, lengthKnown := value.MaxLen, true
	if s.Length != nil {
		length, lengthKnown = number(r.arithmetic(s.Length))
	}
	known = known && lengthKnown
	if p.all == "" {
		return p.each(func(v value.Value) value.Value {
			if !known || !v.Known() || utf8.RuneCountInString(v.Text) != len(v.Text) {
				return partOf(v, source)
			}
			return v.Slice(sliceBounds(len(v.Text), offset, length))
		})
	}
	if p.name == positionalName {
		zero := r.named(zeroName, nil, source).values
		if r.inZsh() {
			zero = r.zshBinding(zeroName).values
		}
		p.values = append([]value.Value{value.Join(zero, "")}, p.values...)
	}
	if known && !p.inexact {
		from, to := sliceBounds(len(p.values), offset, length)
		p.values = p.values[from:to]
	} else if len(p.values) > 0 {
		some := value.Cover(source, p.values...)
		some.Many = true
		p.values, p.inexact = []value.Value{some}, true
	}
	return p
}

func sliceBounds(size, offset, length int) (from, to int) {
	if offset < 0 {
		offset += size
	}
	if offset < 0 || offset > size {
		return 0, 0
	}
	if length < 0 {
		return offset, max(size+length, offset)
	}
	return offset, offset + min(length, size-offset)
}
