package javascript

import (
	"slices"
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
	text
	pattern
)

// A template is the word "`", then texts with "${" … "}" between them.
type token struct {
	kind tokenKind
	text string
	// startsLine is set after a line break.
	startsLine bool
	// span is, for an opening bracket, the distance to its partner.
	span int
}

func (t token) Word() string {
	if t.kind != word {
		return ""
	}
	return t.text
}

func (t token) IsEnd() bool { return t.kind == end }

var (
	operators = strings.Fields(`>>>= ... === !== **= <<= >>= >>> &&= ||= ??= => == != <= >= && || ?? ?. ++ -- += -= *= /= %= &= |= ^= ** << >>
		+ - * / % & | ^ ~ ! < > = ? : ; , . ( ) [ ] { }`)
	numberPattern = lazy.Regexp(`^(0[xXoObB][0-9a-fA-F_]+|([\d\x01][\d_\x01]*\.?|\.\d)[\d_\x01]*([eE][+-]?\d+)?)n?`)
	escapePattern = lazy.Regexp(`(?s)\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|u\{[0-9a-fA-F]+\}|.)`)
)

func isLetter(c byte) bool { return c == '_' || c == '$' || 'a' <= c|0x20 && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

type lexer struct {
	rest   string
	tokens []token
	// open holds the positions of the brackets that are not closed yet.
	open       []int
	startsLine bool
}

func lex(source string) []token {
	l := lexer{rest: source}
	if strings.HasPrefix(source, "#!") {
		l.skipLine()
	}
	for l.rest != "" {
		l.next()
	}
	if len(l.open) > 0 {
		code.Fail("a bracket that is not closed")
	}
	return append(l.tokens, token{kind: end, startsLine: true})
}

func (l *lexer) add(kind tokenKind, text string, length int) {
	l.tokens = append(l.tokens, token{kind: kind, text: text, startsLine: l.startsLine})
	l.rest, l.startsLine = l.rest[length:], false
}

func (l *lexer) skipLine() {
	line, _, _ := strings.Cut(l.rest, "\n")
	l.rest = l.rest[len(line):]
}

func (l *lexer) next() {
	switch c := l.rest[0]; {
	case c == ' ' || c == '\t' || c == '\n':
		l.rest, l.startsLine = l.rest[1:], l.startsLine || c == '\n'
	case strings.HasPrefix(l.rest, "//"):
		l.skipLine()
	case strings.HasPrefix(l.rest, "/*"):
		comment, rest, closed := strings.Cut(l.rest[2:], "*/")
		if !closed || strings.ContainsAny(comment, code.Holes) {
			code.Fail("a comment whose end is not certain")
		}
		l.rest, l.startsLine = rest, l.startsLine || strings.Contains(comment, "\n")
	case strings.HasPrefix(l.rest, "<!--") || strings.HasPrefix(l.rest, "-->"):
		code.Fail("an HTML comment")
	case c == '"' || c == '\'':
		l.rest = l.rest[1:]
		l.quoted(string(c))
	case c == '`':
		l.add(word, "`", 1)
		l.quoted("`")
	case isLetter(c):
		n := 1
		for n < len(l.rest) && (isLetter(l.rest[n]) || isDigit(l.rest[n])) {
			n++
		}
		l.add(word, l.rest[:n], n)
	case isDigit(c) || c == code.AnyNumber[0] || c == '.' && len(l.rest) > 1 && isDigit(l.rest[1]):
		literal := numberPattern().FindString(l.rest[:min(len(l.rest), 400)])
		l.add(number, literal, len(literal))
	case c == '/' && l.expectsOperand():
		l.pattern()
	default:
		l.operator()
	}
}

// expectsOperand guesses whether a slash starts a pattern. The parser rejects a wrong guess.
func (l *lexer) expectsOperand() bool {
	if len(l.tokens) == 0 {
		return true
	}
	last := l.tokens[len(l.tokens)-1]
	if last.kind == word && isLetter(last.text[0]) {
		return slices.Contains([]string{"return", "typeof", "case", "in", "else", "void", "throw"}, last.text)
	}
	return last.kind == word && !slices.Contains([]string{")", "]", "}", "++", "--"}, last.text)
}

func (l *lexer) pattern() {
	inClass := false
	for i := 1; i < len(l.rest) && l.rest[i] != '\n' && !strings.ContainsAny(l.rest[i:i+1], code.Holes); i++ {
		switch c := l.rest[i]; {
		case c == '\\' && i+1 < len(l.rest) && l.rest[i+1] >= ' ':
			i++
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			for i++; i < len(l.rest) && isLetter(l.rest[i]); {
				i++
			}
			l.add(pattern, "", i)
			return
		}
	}
	code.Fail("a pattern whose end is not certain")
}

func (l *lexer) operator() {
	i := slices.IndexFunc(operators, func(op string) bool { return strings.HasPrefix(l.rest, op) })
	if i < 0 && strings.ContainsAny(l.rest[:1], code.Holes) {
		code.Fail("a value from the shell outside a string")
	} else if i < 0 {
		code.Fail("the character %+q", []rune(l.rest[:min(len(l.rest), 4)])[0])
	}
	op := operators[i]
	if op == "?." && len(l.rest) > 2 && isDigit(l.rest[2]) {
		op = "?"
	}
	l.add(word, op, len(op))
	switch here := len(l.tokens) - 1; op {
	case "(", "[", "{":
		l.open = append(l.open, here)
	case ")", "]", "}":
		if len(l.open) == 0 {
			code.Fail("a bracket that was not opened")
		}
		partner := l.open[len(l.open)-1]
		l.open, l.tokens[partner].span = l.open[:len(l.open)-1], here-partner
		if l.tokens[partner].text == "${" {
			l.quoted("`")
		}
	}
}

// quoted reads up to the closing quote, or to a template's next field.
func (l *lexer) quoted(quote string) {
	for i := 0; i < len(l.rest) && (l.rest[i] != '\n' || quote == "`"); i++ {
		switch {
		case l.rest[i] == '\\':
			if i++; i < len(l.rest) && strings.ContainsAny(l.rest[i:i+1], code.Holes) {
				code.Fail("a value from the shell after a backslash")
			}
		case l.rest[i] == quote[0]:
			l.add(text, unescape(l.rest[:i]), i+1)
			return
		case quote == "`" && strings.HasPrefix(l.rest[i:], "${"):
			l.add(text, unescape(l.rest[:i]), i)
			l.open = append(l.open, len(l.tokens))
			l.add(word, "${", 2)
			return
		}
	}
	code.Fail("a string that does not end")
}

// unescape returns the value of a string's body. What it cannot be sure of becomes a hole.
func unescape(body string) string {
	if !strings.Contains(body, `\`) {
		return body
	}
	return escapePattern().ReplaceAllStringFunc(body, func(escape string) string {
		c := escape[1]
		switch i := strings.IndexByte("bfnrtv", c); {
		case c == '\n':
			return ""
		case i >= 0:
			return "\b\f\n\r\t\v"[i : i+1]
		case c != 'x' && c != 'u' && !isDigit(c):
			return escape[1:]
		}
		r, err := strconv.ParseInt(strings.Trim(escape[2:], "{}"), 16, 32)
		if err != nil || r < '\a' || r >= 0xd800 && r <= 0xdfff {
			return code.AnyText
		}
		return string(rune(r))
	})
}
