package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/source"
	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// selectInZsh is selectParameter for zsh, where a name stands for a whole
// array and subscripts start at 1.
func (r *run) selectInZsh(exp *syntax.ParamExp, text string, quoted bool) parameter {
	name := exp.Param.Value
	if source.IsBadSubstitution(exp, r.src.text) {
		r.abort()
		return parameter{values: []value.Value{value.Unknown(text, value.Letters)}}
	}
	// zsh sets many variables of its own, nearly all in lower case.
	if r.takesDefault(exp) && tiedTo(name) == "" && name == strings.ToUpper(name) && !strings.HasPrefix(name, "ZSH") {
		return parameter{name: name}
	}
	var p parameter
	if syntax.ValidName(name) || name == zeroName {
		b := r.zshBinding(name)
		if p = (parameter{name: name, values: b.values}); b.has(array|unordered) || len(b.values) > 1 {
			p.all, p.inexact = "*", !b.countable()
			p.shuffled = b.has(unordered)
		}
	} else {
		p = r.named(name, nil, text)
	}
	for _, index := range append([]syntax.ArithmExpr{exp.Index}, exp.Subscripts...) {
		if index != nil {
			p = r.subscriptInZsh(p, index, text)
		}
	}
	// In quotes the elements are joined before an operator sees them.
	if quoted && p.all == "*" && !exp.Length && exp.Slice == nil && len(p.values) > 0 {
		p = parameter{name: p.name, values: []value.Value{r.joinedByIFS(p.values)}}
	}
	return p
}

func (r *run) joinedByIFS(values []value.Value) value.Value {
	b := builder{run: r}
	b.addList(parameter{values: values, all: "*"}, true)
	return b.joined()
}

func (r *run) subscriptInZsh(p parameter, index syntax.ArithmExpr, text string) parameter {
	w, isWord := index.(*syntax.Word)
	if !isWord {
		r.notFollowed(r.src.extentOf(index), "zsh's subscript flags are not followed; use a plain number")
		return parameter{values: []value.Value{value.Unknown(text, value.Any).With(value.TaintOf(p.values))}}
	}
	if all := w.Lit(); all == "@" || all == "*" {
		if p.all != "" {
			p.all = all
		}
		return p
	}
	first, last, isRange := r.text(w).Cut(",")
	from, to, known := 0, 0, false
	if r.attributesOf(p.name)&associative == 0 {
		from, known = number(r.zshIndex(first, w))
		if to = from; isRange {
			var lastKnown bool
			to, lastKnown = number(r.zshIndex(last, w))
			known = known && lastKnown
		}
	}
	switch {
	case len(p.values) == 0:
		return parameter{name: p.name}
	case p.all == "":
		return p.each(func(v value.Value) value.Value {
			if !known || !v.Known() || !isASCII(v.Text) {
				return partOf(v, text)
			}
			return v.Slice(zshBounds(len(v.Text), from, to))
		})
	case known && !p.inexact:
		from, to = zshBounds(len(p.values), from, to)
		if p.values = p.values[from:to]; !isRange {
			p.all = ""
		}
		return p
	case isRange:
		some := value.Cover(text, p.values...)
		some.Many = true
		return parameter{name: p.name, values: []value.Value{some}, all: p.all, inexact: true}
	}
	return parameter{name: p.name, values: r.element(binding{p.values, unordered}, value.Unknown("…", value.Number), text)}
}

// zshIndex evaluates a subscript, whose author may have meant plain text.
func (r *run) zshIndex(v value.Value, w *syntax.Word) value.Value {
	if _, plain := number(v); plain || r.isArithmetic(v, 0) {
		return r.evaluate(v, r.src.extentOf(w))
	}
	r.notFollowed(r.src.extentOf(w), "zsh evaluates this subscript as arithmetic, which can run commands; write ${name}[…] if it is only text")
	return value.Unknown("…", value.Number)
}

// zshBounds turns an inclusive range that counts from 1, or from the end, into offsets.
func zshBounds(size, first, last int) (from, to int) {
	if first < 0 {
		if first += size + 1; first < 1 {
			return 0, 0
		}
	}
	if last < 0 {
		last += size + 1
	}
	from = min(max(first-1, 0), size)
	return from, max(from, min(last, size))
}

// addUnfollowed adds an expansion with flags, or one inside another, and
// reports whether exp is such a one.
func (b *builder) addUnfollowed(exp *syntax.ParamExp, text string, quoted bool) bool {
	if exp.Flags == nil && exp.Param != nil {
		return false
	}
	b.notFollowed(b.src.extentOf(exp), "zsh's flags and nested expansions can run commands, and are not followed; write it more plainly")
	v := value.Unknown(text, value.Any)
	if exp.NestedParam != nil {
		v = v.With(b.quotedText(exp.NestedParam).Taint)
	}
	if exp.Exp != nil {
		v = v.With(b.text(exp.Exp.Word).Taint)
	}
	b.addExpansion(v, quoted)
	return true
}

// addParameterInZsh adds an expansion, and returns the part after it less the
// modifiers that it starts with, as in $dir:h/file.
func (b *builder) addParameterInZsh(exp *syntax.ParamExp, next syntax.WordPart, quoted bool) syntax.WordPart {
	text := b.src.textOf(exp)
	if b.addUnfollowed(exp, text, quoted) {
		return next
	}
	outer := b.expanding
	defer func() { b.expanding = outer }()
	b.expanding = zshExpansion{whole: exp.Split != syntax.OptOn, inert: exp.GlobSubst != syntax.OptOn}
	if exp.Split == syntax.OptOn {
		quoted = false
	}
	if !b.expanding.inert || exp.RcExpand == syntax.OptOn {
		b.notFollowed(b.src.extentOf(exp), "zsh expands this value once more, which can run commands; write it more plainly")
	}
	if !quoted && opensBrace(exp) {
		b.notFollowed(b.src.extentOf(exp), "zsh ends this expansion at a later brace than bash does; put it in double quotes")
	}
	var modifiers string
	for _, lit := range exp.Modifiers {
		modifiers += ":" + lit.Value
	}
	lit, textFollows := next.(*syntax.Lit)
	if exp.Short && textFollows && !exp.Length {
		modifiers = lit.Value
	}
	list, rest := readModifiers(modifiers, !exp.Short)
	switch {
	case exp.IsSet:
		b.addExpansion(value.Unknown(text, value.Number), quoted)
	case len(list) == 0 && len(exp.Modifiers) == 0:
		b.applyOperator(b.selectInZsh(exp, text, quoted), exp, text, quoted)
	default:
		if !exp.Short && strings.ContainsAny(modifiers, "$`") {
			b.notFollowed(b.src.extentOf(exp), "zsh expands the text of this modifier, which is not followed; put it in a variable first")
		}
		p := b.selectInZsh(exp, text, quoted)
		if len(p.values) == 0 && p.all == "" {
			p.values = []value.Value{{}}
		}
		for _, m := range list {
			p = p.each(func(v value.Value) value.Value { return b.modify(v, m, text+modifiers[:len(modifiers)-len(rest)]) })
		}
		if b.addList(p, quoted); exp.Short {
			return &syntax.Lit{ValuePos: lit.ValuePos, ValueEnd: lit.ValueEnd, Value: rest}
		}
	}
	return next
}

func opensBrace(exp *syntax.ParamExp) bool {
	return exp.Exp != nil && exp.Exp.Word != nil && slices.ContainsFunc(exp.Exp.Word.Parts, func(part syntax.WordPart) bool {
		lit, isText := part.(*syntax.Lit)
		return isText && strings.Contains(strings.ReplaceAll(lit.Value, `\{`, ""), "{")
	})
}

// A zshExpansion says how the value of the current expansion becomes words.
type zshExpansion struct {
	// whole is set when the value is not split, and inert when its wildcards are text.
	whole, inert bool
}

// addUnsplit adds an unquoted value as zsh does, which only drops it if it is empty.
func (b *builder) addUnsplit(v value.Value) {
	ifs, _, _ := b.setting("IFS")
	switch special := strings.ContainsAny(v.Text, "*?[\\"+defaultIFS+strings.ReplaceAll(ifs.Text, value.Mark, "")); {
	case !b.expanding.inert:
		b.addWritten(v)
	case special:
		b.addQuoted(v)
	case b.splits:
		// Splitting covers all that zsh can make of it, and keeps the two readings alike.
		b.split(v)
	default:
		b.addActive(v)
	}
}

// eachPart calls add for each part of a word, a quoted string or a heredoc,
// except for zsh's parameters, which may take the start of the next part.
func (b *builder) eachPart(parts []syntax.WordPart, quoted bool, add func(int, syntax.WordPart)) {
	var rest syntax.WordPart
	for i, part := range parts {
		if rest != nil {
			part, rest = rest, nil
		}
		exp, isParameter := part.(*syntax.ParamExp)
		switch {
		case !isParameter || !b.inZsh() || b.err != nil:
			add(i, part)
		case i+1 < len(parts):
			rest = b.addParameterInZsh(exp, parts[i+1], quoted)
		default:
			b.addParameterInZsh(exp, nil, quoted)
		}
	}
}
