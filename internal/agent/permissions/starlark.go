package permissions

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// maxNesting is that of a pattern's list of alternatives, and of an example's list of words.
const maxNesting = 2

// A token is blanks, a comment, a string, a name or any other single character.
var tokenPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)[ \t]+|#[^\n]*|r?("""(\\.|[^\\])*?"""|'''(\\.|[^\\])*?'''|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*')|\w+|.`)
})

// statement is a line of Starlark, with the lines that its brackets or its block take in.
type statement struct {
	line   int
	text   string
	tokens []string
}

// literal is a string, or a list of literals.
type literal struct {
	text   string
	isList bool
	items  []literal
}

func statements(source string) []statement {
	var all []statement
	line, depth, start, atMargin := 1, 0, 0, true
	for _, span := range tokenPattern().FindAllStringIndex(source, -1) {
		token := source[span[0]:span[1]]
		if strings.TrimSpace(token) != "" && token[0] != '#' {
			if atMargin && depth <= 0 || len(all) == 0 {
				all, start, depth = append(all, statement{line: line}), span[0], 0
			}
			last := &all[len(all)-1]
			last.text, last.tokens = source[start:span[1]], append(last.tokens, token)
			switch token {
			case "(", "[", "{":
				depth++
			case ")", "]", "}":
				depth--
			}
		}
		line, atMargin = line+strings.Count(token, "\n"), token == "\n"
	}
	return all
}

// strings lists the values of all the statement's strings.
func (s statement) strings() []string {
	var values []string
	for _, token := range s.tokens {
		if value, ok := unquote(token); ok {
			values = append(values, value)
		}
	}
	return values
}

// call reads name(key = literal, ...), and reports false for anything else.
func (s statement) call() (name string, arguments map[string]literal, ok bool) {
	if len(s.tokens) < 3 || s.tokens[1] != "(" {
		return "", nil, false
	}
	rest := tokens(s.tokens[2:])
	arguments = map[string]literal{}
	ok = rest.list(")", func() bool {
		key := rest.next()
		if _, repeated := arguments[key]; repeated || !rest.take("=") {
			return false
		}
		value, ok := rest.literal(0)
		arguments[key] = value
		return ok
	})
	return s.tokens[0], arguments, ok && len(rest) == 0
}

type tokens []string

func (t *tokens) next() (token string) {
	if len(*t) > 0 {
		token, *t = (*t)[0], (*t)[1:]
	}
	return token
}

func (t *tokens) take(token string) bool {
	return len(*t) > 0 && (*t)[0] == token && t.next() != ""
}

// list reads items with commas between them, up to end.
func (t *tokens) list(end string, item func() bool) bool {
	for !t.take(end) {
		if !item() {
			return false
		}
		if !t.take(",") {
			return t.take(end)
		}
	}
	return true
}

func (t *tokens) literal(depth int) (value literal, ok bool) {
	if depth == maxNesting || !t.take("[") {
		value.text, ok = unquote(t.next())
		return value, ok
	}
	value.isList = true
	ok = t.list("]", func() bool {
		item, ok := t.literal(depth + 1)
		value.items = append(value.items, item)
		return ok
	})
	return value, ok
}

func unquote(token string) (string, bool) {
	token, raw := strings.CutPrefix(token, "r")
	if len(token) < 2 || token[0] != '"' && token[0] != '\'' {
		return "", false
	}
	quotes := 1
	if len(token) >= 6 && token[1] == token[0] && token[2] == token[0] {
		quotes = 3
	}
	body := token[quotes : len(token)-quotes]
	if raw {
		return body, true
	}
	// Go's escapes are Starlark's, apart from the quotes.
	body = strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`, "\n", `\n`).Replace(body)
	value, err := strconv.Unquote(`"` + body + `"`)
	return value, err == nil
}
