package spec

import "strings"

// awkLexer cuts an awk program into tokens. A line end that ends a statement
// becomes a semicolon.
type awkLexer struct {
	rest       string
	tokens     []awkToken
	conditions []bool // for each open parenthesis, whether it follows if, while or for
	afterTest  bool   // the last parenthesis closed such a condition
}

// lexAwk reports false if some awk could cut the program differently.
func lexAwk(program string) ([]awkToken, bool) {
	l := &awkLexer{rest: program}
	for l.rest != "" {
		if !l.lex() {
			return nil, false
		}
	}
	return l.tokens, true
}

func (l *awkLexer) last() awkToken {
	if len(l.tokens) == 0 {
		return awkToken{text: ";"}
	}
	return l.tokens[len(l.tokens)-1]
}

func (l *awkLexer) emit(text string, length int) {
	l.tokens, l.rest = append(l.tokens, awkToken{text: text}), l.rest[length:]
}

func (l *awkLexer) lex() bool {
	switch c := l.rest[0]; {
	case c == ' ' || c == '\t' || c == '\r':
		l.rest = l.rest[1:]
	case c == '\\':
		rest, continued := strings.CutPrefix(strings.TrimLeft(l.rest[1:], " \t\r"), "\n")
		l.rest = rest
		return continued
	case c == '#':
		l.rest = l.rest[spanUntil(l.rest, "\n"):]
	case c == '\n' && l.last().is(",", "&&", "||", "?", ":"):
		l.rest = l.rest[1:]
	case c == '\n':
		l.emit(";", 1)
	case c == '"':
		return l.lexString()
	case c == '/':
		return l.lexSlash()
	case isDigit(c):
		// A name may follow a number at once, as in 1system("id").
		length := spanOf(l.rest, func(c byte) bool { return isDigit(c) || c == '.' })
		if word := l.rest[length:][:spanOf(l.rest[length:], isWordByte)]; len(word) > 3 {
			return false
		}
		l.emit("0", length)
	case isWordByte(c):
		length := spanOf(l.rest, isWordByte)
		l.emit(l.rest[:length], length)
	default:
		l.lexOperator()
	}
	return true
}

func (l *awkLexer) lexOperator() {
	switch open := len(l.conditions); {
	case l.rest[0] == '(':
		l.conditions = append(l.conditions, l.last().is("if", "while", "for"))
	case l.rest[0] == ')' && open > 0:
		l.afterTest, l.conditions = l.conditions[open-1], l.conditions[:open-1]
	}
	length := 1
	if len(l.rest) > 1 && (awkToken{text: l.rest[:2]}).is("||", "|&", "&&", ">>", ">=", "<=", "==", "!=", "++", "--") {
		length = 2
	}
	l.emit(l.rest[:length], length)
}

// lexString leaves a Hole for each escape that it does not resolve.
func (l *awkLexer) lexString() bool {
	var value []byte
	for i := 1; i < len(l.rest) && l.rest[i] != '\n'; i++ {
		c := l.rest[i]
		if c == '"' {
			l.tokens, l.rest = append(l.tokens, awkToken{text: string(value), isString: true}), l.rest[i+1:]
			return true
		}
		if c == '\\' && i+1 < len(l.rest) {
			i++
			c = (Hole + "\"\\\n\t")[1+strings.IndexByte(`"\nt`, l.rest[i])]
		}
		value = append(value, c)
	}
	return false
}

// lexSlash tells a division from a regular expression by the token before it.
func (l *awkLexer) lexSlash() bool {
	last := l.last()
	if last.is("++", "--", "length", "getline", "case", "$") || last.is(")") && l.afterTest {
		return false
	}
	operand := last.isString || last.is(")", "]", ".") || isWordByte(last.text[0]) && !last.is("print", "printf", "return", "exit", "else", "do", "in")
	if operand {
		l.emit("/", 1)
		return true
	}
	for i := 1; i < len(l.rest) && l.rest[i] != '\n'; i++ {
		switch l.rest[i] {
		case '/':
			l.emit("0", i+1)
			return true
		case '\\':
			i++
		case '[':
			length := spanOfBracket(l.rest[i:])
			if inside := l.rest[i : i+length]; length == 0 || strings.Contains(strings.ReplaceAll(inside, `\/`, ""), "/") || strings.Contains(inside, `\]`) || strings.Contains(inside, `\\/`) {
				return false
			}
			i += length - 1
		}
	}
	return false
}
