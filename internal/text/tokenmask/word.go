package tokenmask

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// hole stands in a word for an expansion, which is never masked.
const hole = '\x01'

// word is an argument as its program gets it, tied to the text that spells it.
type word struct {
	text string
	// from holds the source of each byte of text.
	from []span
}

func (w word) slice(start, end int) word { return word{w.text[start:end], w.from[start:end]} }

func (w word) after(start int) word { return w.slice(start, len(w.text)) }

// quotedAt reports whether a quote opens or closes just before an offset.
func (w word) quotedAt(at int) bool {
	return at > 0 && at < len(w.from) && w.from[at].start != w.from[at-1].end
}

// literals returns the sources of the word, without quotes, expansions and line ends.
func (w word) literals() (spans []span) {
	for i, from := range w.from {
		switch last := len(spans) - 1; {
		case w.text[i] == hole, w.text[i] == '\n' && from.end-from.start == 1:
		case last >= 0 && from.start <= spans[last].end:
			spans[last].end = from.end
		default:
			spans = append(spans, from)
		}
	}
	return spans
}

// quoting says which backslashes in a piece of source are escapes.
type quoting int

const (
	unquoted quoting = iota
	doubleQuoted
	singleQuoted
	ansiQuoted
)

type wordBuilder struct {
	source string
	text   []byte
	from   []span
}

func wordOf(source string, parsed *syntax.Word, outer quoting) word {
	b := wordBuilder{source: source}
	if parsed != nil {
		b.addParts(parsed.Parts, outer)
	}
	return word{string(b.text), b.from}
}

// plainWord is a word that no shell has read.
func plainWord(text string) word {
	b := wordBuilder{source: text}
	b.addLiteral(0, len(text), singleQuoted)
	return word{string(b.text), b.from}
}

func (b *wordBuilder) addParts(parts []syntax.WordPart, outer quoting) {
	for _, part := range parts {
		start, end := int(part.Pos().Offset()), min(int(part.End().Offset()), len(b.source))
		switch part := part.(type) {
		case *syntax.Lit:
			b.addLiteral(start, end, outer)
		case *syntax.SglQuoted:
			if part.Dollar {
				b.addLiteral(start+len("$'"), end-1, ansiQuoted)
			} else {
				b.addLiteral(start+1, end-1, singleQuoted)
			}
		case *syntax.DblQuoted:
			b.addParts(part.Parts, doubleQuoted)
		default:
			b.add(string(hole), span{min(start, end), end})
		}
	}
}

func (b *wordBuilder) addLiteral(at, end int, quotes quoting) {
	for at < end {
		text, size := unescape(b.source[at:end], quotes)
		b.add(text, span{at, at + size})
		at += size
	}
}

func (b *wordBuilder) add(text string, from span) {
	b.text = append(b.text, text...)
	for range len(text) {
		b.from = append(b.from, from)
	}
}

// unescape reads one byte of source, or one escape.
func unescape(source string, quotes quoting) (text string, size int) {
	switch {
	case source[0] != '\\' || len(source) == 1 || quotes == singleQuoted:
	case quotes == ansiQuoted:
		if r, wide, rest, err := strconv.UnquoteChar(source, '\''); err == nil && wide {
			return string(r), len(source) - len(rest)
		} else if err == nil {
			return string([]byte{byte(r)}), len(source) - len(rest)
		}
	case source[1] == '\n':
		return "", 2
	case quotes == unquoted || strings.IndexByte("$`\"\\", source[1]) >= 0:
		return source[1:2], 2
	}
	return source[:1], 1
}
