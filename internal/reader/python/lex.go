package python

import (
	"strconv"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/code"
	"github.com/guardexec/guardexec/internal/text/lazy"
)

type tokenKind int

const (
	end  tokenKind = iota
	word           // a name, keyword or operator
	number
	text // a string, with its escapes as written
	newline
	indent
	dedent
)

type token struct {
	kind tokenKind
	text string
	// prefix holds a string's letters, in lower case.
	prefix string
}

func (t token) Word() string {
	if t.kind != word {
		return ""
	}
	return t.text
}

func (t token) IsEnd() bool { return t.kind == end }

const operators = "**= //= >>= <<= ... != == <= >= -> := += -= *= /= %= &= |= ^= @= ** // << >> + - * / % & | ^ ~ < > ( ) [ ] { } , : ; . = @"

var (
	operatorList  = strings.Fields(operators)
	numberPattern = lazy.Regexp(`^(0[xXoObB][0-9a-fA-F_]+|([\d\x01][\d_\x01]*\.?|\.\d)[\d_\x01]*([eE][+-]?\d+)?[jJ]?)`)
)

func isLetter(c byte) bool { return c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isQuote(c byte) bool { return c == '"' || c == '\'' }

type lexer struct {
	rest    string
	tokens  []token
	indents []string
	// open counts the brackets that are not closed yet.
	open int
}

func lex(source string) []token {
	l := lexer{rest: source, indents: []string{""}}
	l.startLine()
	for l.rest != "" {
		l.next()
	}
	l.endLine()
	for range l.indents[1:] {
		l.emit(dedent, 0)
	}
	return append(l.tokens, token{kind: end})
}

func (l *lexer) emit(kind tokenKind, length int) {
	l.tokens, l.rest = append(l.tokens, token{kind: kind, text: l.rest[:length]}), l.rest[length:]
}

func (l *lexer) endLine() {
	if n := len(l.tokens); n > 0 && l.tokens[n-1].kind != newline {
		l.emit(newline, 0)
	}
}

// startLine compares the indentation of a line with that of the open blocks.
func (l *lexer) startLine() {
	body := strings.TrimLeft(l.rest, " \t")
	if body == "" || body[0] == '#' || body[0] == '\n' {
		return
	}
	if body[0] == '\\' {
		code.Fail("a backslash at the start of a line")
	}
	margin := l.rest[:len(l.rest)-len(body)]
	if last := l.indents[len(l.indents)-1]; margin != last && strings.HasPrefix(margin, last) {
		l.indents = append(l.indents, margin)
		l.emit(indent, 0)
	}
	for margin != l.indents[len(l.indents)-1] {
		if l.indents = l.indents[:len(l.indents)-1]; len(l.indents) == 0 {
			code.Fail("uneven indentation")
		}
		l.emit(dedent, 0)
	}
}

func (l *lexer) next() {
	switch c := l.rest[0]; {
	case c == ' ' || c == '\t':
		l.rest = l.rest[1:]
	case strings.HasPrefix(l.rest, "\\\n"):
		l.rest = l.rest[2:]
	case c == '#':
		comment, _, _ := strings.Cut(l.rest, "\n")
		l.rest = l.rest[len(comment):]
	case c == '\n':
		if l.rest = l.rest[1:]; l.open == 0 {
			l.endLine()
			l.startLine()
		}
	case isQuote(c):
		l.quoted("")
	case isLetter(c):
		n := 1
		for n < len(l.rest) && (isLetter(l.rest[n]) || isDigit(l.rest[n])) {
			n++
		}
		if prefix := strings.ToLower(l.rest[:n]); n < len(l.rest) && isQuote(l.rest[n]) && strings.Contains(" r b u f rb br rf fr ", " "+prefix+" ") {
			l.rest = l.rest[n:]
			l.quoted(prefix)
		} else {
			l.emit(word, n)
		}
	case isDigit(c) || c == code.AnyNumber[0] || c == '.' && len(l.rest) > 1 && isDigit(l.rest[1]):
		l.emit(number, len(numberPattern().FindString(l.rest[:min(len(l.rest), 400)])))
	default:
		l.operator()
	}
}

func (l *lexer) operator() {
	for _, op := range operatorList {
		if strings.HasPrefix(l.rest, op) {
			if strings.Contains("([{", op) {
				l.open++
			} else if strings.Contains(")]}", op) {
				l.open--
			}
			l.emit(word, len(op))
			return
		}
	}
	if strings.ContainsAny(l.rest[:1], code.Holes) {
		code.Fail("a value from the shell outside a string")
	}
	code.Fail("the character %+q", []rune(l.rest[:min(len(l.rest), 4)])[0])
}

func (l *lexer) quoted(prefix string) {
	quote := l.rest[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(l.rest, triple) {
		quote = triple
	}
	body := l.rest[len(quote):]
	for i := 0; i < len(body) && (body[i] != '\n' || len(quote) == 3); i++ {
		if body[i] == '\\' {
			if i++; i < len(body) && strings.ContainsAny(body[i:i+1], code.Holes) {
				break
			}
		} else if strings.HasPrefix(body[i:], quote) {
			l.tokens, l.rest = append(l.tokens, token{text, body[:i], prefix}), body[i+len(quote):]
			return
		}
	}
	code.Fail("a string that does not end")
}

var escapePattern = lazy.Regexp(`(?s)\\([0-7]{1,3}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)`)

// unescape returns the value of a string's body. What it cannot be sure of becomes a hole.
func unescape(body, prefix string) string {
	if strings.Contains(prefix, "r") || !strings.Contains(body, `\`) {
		return body
	}
	isBytes := strings.Contains(prefix, "b")
	return escapePattern().ReplaceAllStringFunc(body, func(escape string) string {
		digits, base := escape[2:], 16
		switch c := escape[1]; {
		case c == '\n':
			return ""
		case strings.IndexByte(`\'"abfnrtv`, c) >= 0:
			i := strings.IndexByte(`\'"abfnrtv`, c)
			return "\\'\"\a\b\f\n\r\t\v"[i : i+1]
		case '0' <= c && c <= '7':
			digits, base = escape[1:], 8
		case c != 'x' && (isBytes || c != 'u' && c != 'U' && c != 'N'):
			return escape
		}
		r, err := strconv.ParseInt(digits, base, 32)
		if err != nil || r < '\a' || isBytes && r > 0x7f || r >= 0xd800 && r <= 0xdfff {
			return code.AnyText
		}
		return string(rune(r))
	})
}
