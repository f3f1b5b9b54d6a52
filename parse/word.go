package parse

import (
	"strings"

	"github.com/guardexec/guardexec/internal/text/glob"
	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// A word is one argument, and the text that it comes from.
type word struct {
	value.Value
	at extent
}

func valuesOf(words []word) []value.Value {
	values := make([]value.Value, len(words))
	for i, w := range words {
		values[i] = w.Value
	}
	return values
}

// words expands as for a command's arguments: braces, tildes, substitutions,
// splitting and wildcards.
func (r *run) words(list []*syntax.Word) []word {
	words := make([]word, 0, len(list))
	for _, w := range list {
		at := r.src.extentOf(w)
		if lit, ok := w.Parts[0].(*syntax.Lit); ok && len(w.Parts) == 1 && !strings.ContainsAny(lit.Value, `\*?[{~=(<`) {
			words = append(words, word{r.src.literal(lit.Value), at})
			continue
		}
		expanded := r.braces(w)
		for _, parts := range expanded {
			b := builder{run: r, splits: true}
			// zsh keeps the empty words that braces make.
			b.started = r.inZsh() && (len(parts) == 0 || isNUL(parts))
			if !b.started {
				b.addWord(parts, len(expanded) == 1 && !r.inArray && !r.inZsh() && looksAssigned(parts))
			}
			for _, v := range b.finish() {
				if r.spend(1+len(v.Text)/bytesPerUnit) && !r.vanishes(v) {
					words = append(words, word{v, at})
					r.stopIfUnmatched(v)
				}
			}
		}
	}
	return words
}

// vanishes picks whether nullglob removes a pattern.
func (r *run) vanishes(v value.Value) bool {
	if r.globbing&nullglob == 0 || !v.Many || !v.IsGlob() {
		return false
	}
	i, _ := r.choose(2)
	return i == 1
}

// text expands a word to one string, without splitting or wildcards.
func (r *run) text(w *syntax.Word) value.Value { return r.flat(w, false).joined() }

// assignedText is text for the value of an assignment.
func (r *run) assignedText(w *syntax.Word) value.Value { return r.flat(w, true).joined() }

// quotedText expands a part that stands in double quotes.
func (r *run) quotedText(part syntax.WordPart) value.Value {
	b := builder{run: r}
	b.addPart(part, true)
	return b.joined()
}

// pattern expands a word to a wildcard pattern, in which what was quoted is escaped.
func (r *run) pattern(w *syntax.Word) value.Value {
	b := r.flat(w, false)
	for i, p := range b.pieces {
		if !p.active {
			b.pieces[i].Text = glob.Quote(p.Text)
		}
	}
	return b.joined()
}

func (r *run) flat(w *syntax.Word, assigned bool) *builder {
	b := &builder{run: r}
	if w != nil {
		b.addWord(w.Parts, assigned)
	}
	if assigned && r.inZsh() {
		b.expandStart()
	}
	return b
}

// looksAssigned reports whether a word starts like NAME=, after which bash
// expands tildes even in an argument.
func looksAssigned(parts []syntax.WordPart) bool {
	if len(parts) == 0 {
		return false
	}
	lit, ok := parts[0].(*syntax.Lit)
	if !ok {
		return false
	}
	name, _, found := strings.Cut(lit.Value, "=")
	return found && syntax.ValidName(name)
}

func (b *builder) addWord(parts []syntax.WordPart, assigned bool) {
	b.eachPart(parts, false, func(i int, part syntax.WordPart) {
		switch lit, isText := part.(*syntax.Lit); {
		case isText && b.inZsh() && b.addPatternInZsh(lit, i == len(parts)-1):
		case isText && strings.Contains(lit.Value, "~"):
			b.addWithTildes(lit.Value, i == 0, i == len(parts)-1, assigned)
		default:
			b.addPart(part, false)
		}
	})
}

func (b *builder) addPart(part syntax.WordPart, quoted bool) {
	if b.err != nil {
		return
	}
	switch part := part.(type) {
	case *syntax.Lit:
		if quoted {
			b.addQuoted(b.src.literal(unescape(part.Value, "$`\"\\")))
		} else {
			b.addLiteral(part.Value)
		}
	case *syntax.SglQuoted:
		b.addQuoted(b.singleQuoted(part))
	case *syntax.DblQuoted:
		if len(part.Parts) == 0 {
			b.addQuoted(value.Value{})
		}
		b.eachPart(part.Parts, true, func(_ int, inner syntax.WordPart) { b.addPart(inner, true) })
	case *syntax.ParamExp:
		b.addParameter(part, quoted)
	case *syntax.CmdSubst:
		// zsh splits the output, but leaves its wildcards alone.
		outer := b.expanding
		b.expanding = zshExpansion{inert: b.inZsh()}
		b.addExpansion(b.substitute(part), quoted)
		b.expanding = outer
	case *syntax.ArithmExp:
		result := b.arithmetic(part.X)
		if !result.Known() {
			result = value.Unknown(b.src.textOf(part), value.Number).With(result.Taint)
		}
		b.addExpansion(result, quoted)
	case *syntax.ProcSubst:
		b.addQuoted(b.substituteProcess(part))
	case *syntax.ExtGlob:
		// Any name is the nearest plain pattern, and some extended ones match dot files.
		b.globbing |= dotglob
		if b.splits {
			b.addActive(value.Of("*"))
		} else {
			b.addActive(value.Unknown(b.src.textOf(part), value.Any))
		}
	case vaguePart:
		b.add(piece{Value: part.Value, repeats: true}, true)
	default:
		b.notFollowed(b.src.extentOf(part), "this kind of expansion is not followed; write it more plainly")
		b.addActive(value.Unknown(b.src.textOf(part), value.Any))
	}
}

func (b *builder) singleQuoted(part *syntax.SglQuoted) value.Value {
	if !part.Dollar {
		return b.src.literal(part.Value)
	}
	if b.inZsh() {
		return b.zshQuoted(part)
	}
	text := decodeEscapes(part.Value, ansiC)
	text, _, _ = strings.Cut(text, value.Mark)
	return b.src.literal(text)
}

// addLiteral adds unquoted text, in which a backslash quotes the next byte.
func (b *builder) addLiteral(text string) {
	for {
		before, after, found := strings.Cut(text, `\`)
		if !found || after == "" {
			b.addWritten(b.src.literal(text))
			return
		}
		b.addWritten(b.src.literal(before))
		if text = after; after[0] < 0x80 {
			b.addQuoted(value.Of(after[:1]))
			text = after[1:]
		}
	}
}
