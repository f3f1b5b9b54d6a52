package python

import (
	"strings"

	"github.com/guardexec/guardexec/internal/reader/code"
)

func (p *parser) atExpression() bool {
	kind := p.Tokens[0].kind
	return kind == number || kind == text || p.atName() || p.At("(", "[", "{", "-", "+", "~", "*", "...", "not", "lambda", "await", "None", "True", "False")
}

// sequence parses items between commas, which make a tuple.
func (p *parser) sequence(item func() *code.Node) *code.Node {
	first := p.starred(item)
	if !p.At(",") {
		return first
	}
	tuple := code.New(code.List, "", first)
	for p.Take(",") && p.atExpression() {
		tuple.Kids = append(tuple.Kids, p.starred(item))
	}
	return tuple
}

func (p *parser) starred(item func() *code.Node) *code.Node {
	if p.Take("*") {
		return code.New(code.Spread, "", item())
	}
	return item()
}

func (p *parser) targets() *code.Node { return p.sequence(p.primary) }

func (p *parser) expressions() *code.Node {
	if !p.Take("yield") {
		return p.sequence(p.named)
	}
	yielded := opaque()
	if p.Take("from"); p.atExpression() {
		yielded.Kids = append(yielded.Kids, p.sequence(p.named))
	}
	return block(code.New(code.Return, "", yielded), opaque())
}

func (p *parser) named() *code.Node {
	left := p.expression()
	if left.Kind == code.Name && p.Take(":=") {
		return p.assign(left, p.expression())
	}
	return left
}

func (p *parser) expression() *code.Node {
	defer p.Nest()()
	if p.Take("lambda") {
		return p.function(p.parameters(":", nil), func() *code.Node { return code.New(code.Return, "", p.expression()) })
	}
	value := p.disjunction()
	if !p.Take("if") {
		return value
	}
	condition := p.disjunction()
	p.Expect("else")
	return block(condition, code.New(code.Either, "", value, p.expression()))
}

func (p *parser) disjunction() *code.Node {
	either := code.New(code.Either, "", p.comparison())
	for p.Take("or", "and") {
		either.Kids = append(either.Kids, p.comparison())
	}
	if len(either.Kids) == 1 {
		return either.Kids[0]
	}
	return either
}

func (p *parser) comparison() *code.Node {
	negated := false
	for p.Take("not") {
		negated = true
	}
	left := p.binary(0)
	for p.At("<", ">", "==", "!=", "<=", ">=", "in", "is", "not") {
		op := p.Next().text
		switch op {
		case "not":
			p.Expect("in")
		case "is":
			p.Take("not")
		}
		if left = shown(left, p.binary(0)); op == "in" || op == "not" {
			left.Text = "in"
		}
	}
	if negated {
		return shown(left)
	}
	return left
}

// levels lists the binary operators, from the loosest to the tightest.
var levels = [][]string{{"|"}, {"^"}, {"&"}, {"<<", ">>"}, {"+", "-"}, {"*", "/", "//", "%", "@"}}

func (p *parser) binary(level int) *code.Node {
	if level == len(levels) {
		return p.unary()
	}
	left := p.binary(level + 1)
	for p.At(levels[level]...) {
		left = code.New(code.Operator, p.Next().text, left, p.binary(level+1))
	}
	return left
}

func (p *parser) unary() *code.Node {
	defer p.Nest()()
	if p.At("-", "+", "~") {
		return code.New(code.Operator, p.Next().text, p.unary())
	}
	p.Take("await")
	base := p.primary()
	if p.Take("**") {
		return code.New(code.Operator, "**", base, p.unary())
	}
	return base
}

func (p *parser) primary() *code.Node {
	defer p.Nest()()
	n := p.atom()
	for {
		switch {
		case p.Take("."):
			n = code.New(code.Member, p.name(), n)
		case p.Take("("):
			n = code.New(code.Call, "", append([]*code.Node{n}, p.arguments()...)...)
		case p.Take("["):
			n = code.New(code.Index, "", n, p.subscripts())
		default:
			return n
		}
	}
}

func (p *parser) subscripts() *code.Node {
	key := p.subscript()
	if p.At(",") {
		// Nothing that is followed has tuples for keys.
		for key = shown(key); p.Take(",") && !p.At("]"); {
			key.Kids = append(key.Kids, p.subscript())
		}
	}
	p.Expect("]")
	return key
}

func (p *parser) subscript() *code.Node {
	bound := func() *code.Node {
		if p.At(":", "]", ",") {
			return code.New(code.Constant, "")
		}
		return p.named()
	}
	first := bound()
	if !p.At(":") {
		return first
	}
	slice := code.New(code.Operator, ":", first)
	for p.Take(":") {
		slice.Kids = append(slice.Kids, bound())
	}
	return slice
}

// arguments parses up to the closing bracket.
func (p *parser) arguments() (args []*code.Node) {
	for more := true; more && !p.At(")"); more = p.Take(",") {
		if p.At("*", "**") {
			args = append(args, code.New(code.Spread, p.Next().text, p.expression()))
			continue
		}
		arg := p.named()
		if arg.Kind == code.Name && p.Take("=") {
			arg = code.New(code.Keyword, arg.Text, p.expression())
		} else if p.At("for", "async") {
			arg = p.comprehension(code.New(code.List, "any order", arg))
		}
		args = append(args, arg)
	}
	p.Expect(")")
	return args
}

func (p *parser) atom() *code.Node {
	switch {
	case p.Tokens[0].kind == number:
		return code.NewNumber(p.Next().text)
	case p.Tokens[0].kind == text:
		return p.strings()
	case p.Take("None", "..."):
		return code.New(code.Constant, "")
	case p.At("True", "False"):
		return code.New(code.Constant, strings.ToLower(p.Next().text))
	case p.Take("("):
		if p.At("yield") {
			defer p.Expect(")")
			return p.expressions()
		}
		return p.display(")")
	case p.Take("["):
		return p.display("]")
	case p.Take("{"):
		return p.display("}")
	}
	return code.New(code.Name, p.name())
}

// display parses a tuple, list, set, dictionary or comprehension.
func (p *parser) display(last string) *code.Node {
	n, commas := code.New(code.List, ""), false
	if last == "}" {
		if n.Text = "any order"; p.At("}") {
			n.Kind = code.Record
		}
	}
	for !p.At(last) {
		var item *code.Node
		if last == "}" && p.Take("**") {
			n.Kind, item = code.Record, code.New(code.Spread, "", p.binary(0))
		} else if item = p.starred(p.named); last == "}" && p.Take(":") {
			n.Kind, item = code.Record, code.New(code.Pair, "", item, p.expression())
		}
		if n.Kids = append(n.Kids, item); !p.Take(",") {
			break
		}
		commas = true
	}
	for _, item := range n.Kids {
		if n.Kind == code.Record && item.Kind != code.Pair && item.Kind != code.Spread {
			p.Fail()
		}
	}
	switch single := len(n.Kids) == 1 && !commas; {
	case single && p.At("for", "async"):
		n.Text = "any order"
		n = p.comprehension(n)
	case single && last == ")":
		n = n.Kids[0]
	}
	p.Expect(last)
	return n
}

func (p *parser) comprehension(result *code.Node) *code.Node {
	scope := code.New(code.Scope, "")
	for p.At("for", "async", "if") {
		if p.Take("if") {
			scope.Kids = append(scope.Kids, p.disjunction())
			continue
		}
		p.Take("async")
		p.Expect("for")
		target := p.targets()
		p.Expect("in")
		items := p.disjunction()
		if len(scope.Kids) == 0 {
			items = code.New(code.Outer, "", items)
		}
		scope.Names = append(scope.Names, namesIn(target)...)
		scope.Kids = append(scope.Kids, code.New(code.Assign, "", target, code.New(code.Element, "", items)))
	}
	scope.Kids = append(scope.Kids, result)
	return scope
}

// strings parses literals that stand side by side.
func (p *parser) strings() *code.Node {
	all := code.New(code.Template, "")
	for p.Tokens[0].kind == text {
		if t := p.Next(); strings.Contains(t.prefix, "f") {
			parts, rest := p.formatted(t.text, t.prefix, false)
			if all.Kids = append(all.Kids, parts...); rest != "" {
				code.Fail("a lone } in an f-string")
			}
		} else {
			all.Kids = append(all.Kids, code.New(code.String, unescape(t.text, t.prefix)))
		}
	}
	if len(all.Kids) == 1 && all.Kids[0].Kind == code.String {
		return all.Kids[0]
	}
	return all
}

// formatted parses the body of an f-string, or a format in it, up to a closing brace.
func (p *parser) formatted(body, prefix string, inFormat bool) (parts []*code.Node, rest string) {
	defer p.Nest()()
	for {
		i := strings.IndexAny(body, "{}")
		if i < 0 {
			return append(parts, code.New(code.String, unescape(body, prefix))), ""
		}
		if strings.HasSuffix(body[:i], `\N`) {
			code.Fail(`\N in an f-string`)
		}
		parts, body = append(parts, code.New(code.String, unescape(body[:i], prefix))), body[i:]
		switch {
		case !inFormat && len(body) > 1 && body[1] == body[0]:
			parts, body = append(parts, code.New(code.String, body[:1])), body[2:]
		case body[0] == '}':
			return parts, body
		default:
			var field *code.Node
			field, body = p.field(body[1:], prefix)
			parts = append(parts, field)
		}
	}
}

// field parses what follows an opening brace in an f-string.
func (p *parser) field(body, prefix string) (field *code.Node, rest string) {
	l := lexer{rest: body, open: 1}
	for {
		l.rest = strings.TrimLeft(l.rest, " \t\n")
		if l.rest == "" || l.rest[0] == '#' || l.open < 1 {
			code.Fail("a field of an f-string that does not end")
		}
		if l.open == 1 && strings.IndexAny(l.rest[:1], "}:!") == 0 && !strings.HasPrefix(l.rest, "!=") {
			break
		}
		l.next()
	}
	outer := p.Tokens
	p.Tokens = append(l.tokens, token{kind: end})
	field = p.expressions()
	labelled := p.Take("=")
	if p.Tokens[0].kind != end {
		p.Fail()
	}
	p.Tokens, rest = outer, l.rest
	if len(rest) > 2 && rest[0] == '!' {
		labelled, rest = true, rest[2:]
	}
	if rest[0] == ':' {
		var format []*code.Node
		format, rest = p.formatted(rest[1:], prefix, true)
		// Only a plain width and precision leave a number a number.
		if field = code.New(code.Operator, "format", field); len(format) > 1 || strings.Trim(format[0].Text, "0123456789.df") != "" {
			field.Kids = append(field.Kids, format...)
		}
	}
	if !strings.HasPrefix(rest, "}") {
		code.Fail("a field of an f-string that does not end")
	}
	if labelled {
		field = shown(field)
	}
	return field, rest[1:]
}
