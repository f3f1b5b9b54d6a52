package javascript

import (
	"strings"

	"github.com/guardexec/guardexec/internal/reader/code"
)

func (p *parser) expressions() *code.Node {
	n := p.expression()
	for p.Take(",") {
		n = block(n, p.expression())
	}
	return n
}

func (p *parser) expression() *code.Node {
	defer p.Nest()()
	if p.At("async") && !p.peek(1).startsLine && p.atArrow(1) {
		p.Next()
	}
	if p.atArrow(0) {
		return p.callable(true)
	}
	if p.Take("yield") {
		p.Take("*")
		return code.New(code.Refused, "yield", p.expression())
	}
	left := p.binary(0)
	switch {
	case p.Take("?"):
		yes := p.expression()
		p.Expect(":")
		return block(left, code.New(code.Either, "", yes, p.expression()))
	case p.Take("="):
		return assign(asTarget(left), p.expression())
	case p.Take("||=", "&&=", "??="):
		return assign(left, code.New(code.Either, "", left, p.expression()))
	case p.At("+=", "-=", "*=", "/=", "%=", "**=", "<<=", ">>=", ">>>=", "&=", "|=", "^="):
		return assign(left, code.New(code.Operator, p.Next().text, left, p.expression()))
	}
	return left
}

// atArrow reports whether an arrow function starts at a token.
func (p *parser) atArrow(i int) bool {
	t := p.peek(i)
	if !t.is("(") {
		return t.isName() && p.peek(i+1).is("=>")
	}
	return p.peek(i + t.span + 1).is("=>")
}

// levels lists the binary operators, from the loosest to the tightest.
var levels = [][]string{
	{"||", "&&", "??"}, {"|", "^", "&"}, {"==", "!=", "===", "!==", "<", ">", "<=", ">=", "instanceof", "in"},
	{"<<", ">>", ">>>"}, {"+", "-"}, {"*", "/", "%", "**"},
}

func (p *parser) binary(level int) *code.Node {
	if level == len(levels) {
		return p.unary()
	}
	left := p.binary(level + 1)
	for p.At(levels[level]...) && (!p.inLoopHead || !p.At("in")) {
		switch op := p.Next().text; {
		case level == 0:
			left = code.New(code.Either, "", left, p.binary(1))
		case level == 2 && op != "in":
			left = shown(left, p.binary(level+1))
		default:
			left = code.New(code.Operator, op, left, p.binary(level+1))
		}
	}
	return left
}

func counted(target *code.Node) *code.Node {
	return assign(target, code.New(code.Operator, "-", target))
}

func (p *parser) unary() *code.Node {
	defer p.Nest()()
	switch {
	case p.Take("await"):
		return p.unary()
	case p.Take("!", "void"):
		return block(p.unary(), code.New(code.Constant, "true"))
	case p.Take("typeof"):
		return block(p.unary(), code.New(code.String, code.AnyWord))
	case p.Take("delete"):
		return assign(p.unary(), code.New(code.Constant, ""))
	case p.Take("-", "+", "~"):
		return code.New(code.Operator, "-", p.unary())
	case p.Take("++", "--"):
		return counted(p.unary())
	}
	n := p.chain(p.atom(), true)
	if !p.Tokens[0].startsLine && p.Take("++", "--") {
		return counted(n)
	}
	for !p.Tokens[0].startsLine && p.Take("as", "satisfies") {
		p.skipType()
	}
	return n
}

// chain parses the members and calls after an operand.
func (p *parser) chain(n *code.Node, withCalls bool) *code.Node {
	for {
		dotted := p.Take(".") || p.Take("?.") && !p.At("(", "[")
		switch {
		case dotted && p.Tokens[0].isWord():
			n = code.New(code.Member, p.Next().text, n)
		case dotted:
			p.Fail()
		case p.Take("["):
			key := p.enclosed("]")
			if n = code.New(code.Index, "", n, key); key.Kind == code.String && !strings.ContainsAny(key.Text, code.Holes) {
				n = code.New(code.Member, key.Text, n.Kids[0])
			}
		case withCalls && p.Take("("):
			n = code.New(code.Call, "", append([]*code.Node{n}, p.items(")")...)...)
		case p.At("`"):
			n = code.New(code.Refused, "a tagged template", code.New(code.Call, "", n, p.atom()))
		case !p.Tokens[0].startsLine && p.Take("!"):
		default:
			return n
		}
	}
}

// inBrackets lets "in" be an operator again, until the function that it returns is called.
func (p *parser) inBrackets() (leave func()) {
	outer := p.inLoopHead
	p.inLoopHead = false
	return func() { p.inLoopHead = outer }
}

func (p *parser) enclosed(last string) *code.Node {
	defer p.inBrackets()()
	n := p.expressions()
	p.Expect(last)
	return n
}

func (p *parser) items(last string) (items []*code.Node) {
	defer p.inBrackets()()
	for more := true; more && !p.At(last); more = p.Take(",") {
		switch {
		case p.At(",") && last == "]":
			items = append(items, code.New(code.Constant, ""))
		case p.Take("..."):
			items = append(items, code.New(code.Spread, "", p.expression()))
		default:
			items = append(items, p.expression())
		}
	}
	p.Expect(last)
	return items
}

func (p *parser) atom() *code.Node {
	defer p.Nest()()
	switch kind := p.Tokens[0].kind; {
	case kind == number:
		return code.NewNumber(p.Next().text)
	case kind == text:
		return code.New(code.String, p.Next().text)
	case kind == pattern:
		p.Next()
		return opaque()
	case p.Take("null"):
		return code.New(code.Constant, "")
	case p.At("true", "false"):
		return code.New(code.Constant, p.Next().text)
	case p.Take("("):
		return p.enclosed(")")
	case p.Take("["):
		return code.New(code.List, "", p.items("]")...)
	case p.Take("{"):
		return p.record()
	case p.Take("`"):
		return p.template()
	case p.At("function") || p.At("async") && p.peek(1).is("function") && !p.peek(1).startsLine:
		return p.functionExpression()
	case p.At("class"):
		return p.class()
	case p.Take("new"):
		n := code.New(code.Call, "", p.chain(p.atom(), false))
		if p.typeArguments(); p.Take("(") {
			n.Kids = append(n.Kids, p.items(")")...)
		}
		return n
	case p.At("this", "super"):
		return code.New(code.Refused, p.Next().text)
	case p.At("import"):
		return code.New(code.Name, p.Next().text)
	}
	return code.New(code.Name, p.name())
}

func (p *parser) template() *code.Node {
	all := code.New(code.Template, "", code.New(code.String, p.Next().text))
	for p.Take("${") {
		all.Kids = append(all.Kids, p.enclosed("}"), code.New(code.String, p.Next().text))
	}
	return all
}

func (p *parser) record() *code.Node {
	defer p.inBrackets()()
	all := code.New(code.Record, "")
	for more := true; more && !p.At("}"); more = p.Take(",") {
		if p.Take("...") {
			all.Kids = append(all.Kids, code.New(code.Spread, "", p.expression()))
			continue
		}
		special := p.modifiers()
		first := p.Tokens[0]
		key := p.key()
		var value *code.Node
		switch {
		case special:
			value = code.New(code.Refused, "a getter, setter or generator", p.callable(false))
		case p.At("("):
			value = p.callable(false)
		case p.Take(":"):
			value = p.expression()
		case !first.isName():
			p.Fail()
		case p.Take("="):
			value = assign(code.New(code.Name, first.text), p.expression())
		default:
			value = code.New(code.Name, first.text)
		}
		all.Kids = append(all.Kids, code.New(code.Pair, "", key, value))
	}
	p.Expect("}")
	return all
}

// modifiers skips the words before a method's name, and reports whether there were any.
func (p *parser) modifiers() (found bool) {
	for p.At("*") || p.At("get", "set", "async", "static") && !p.peek(1).is("(", ":", ",", "}", "=") {
		p.Next()
		found = true
	}
	return found
}

func (p *parser) key() *code.Node {
	switch t := p.Next(); {
	case t.is("["):
		return p.enclosed("]")
	case t.kind == number:
		return code.NewNumber(t.text)
	case t.kind != text && !t.isWord():
		p.Fail()
		return nil
	default:
		return code.New(code.String, t.text)
	}
}

// class is never understood, but what its methods do is still seen.
func (p *parser) class() *code.Node {
	all := code.New(code.Refused, "a class")
	if p.Expect("class"); p.Tokens[0].isName() {
		p.Next()
	}
	if p.Take("extends") {
		all.Kids = append(all.Kids, p.chain(p.atom(), true))
	}
	for p.Expect("{"); !p.Take("}"); p.Take(";") {
		p.modifiers()
		all.Kids = append(all.Kids, p.key())
		if p.annotation(); p.At("(") {
			all.Kids = append(all.Kids, p.callable(false))
		} else if p.Take("=") {
			all.Kids = append(all.Kids, p.expression())
		}
	}
	return all
}

func (p *parser) functionParts() (name string, function *code.Node) {
	p.Take("async")
	p.Expect("function")
	isGenerator := p.Take("*")
	if !p.At("(") {
		name = p.name()
	}
	if function = p.callable(false); isGenerator {
		function = code.New(code.Refused, "a generator", function)
	}
	return name, function
}

func (p *parser) functionExpression() *code.Node {
	name, function := p.functionParts()
	if name == "" {
		return function
	}
	scope := code.New(code.Scope, "", assign(code.New(code.Name, name), function))
	scope.Names = []string{name}
	return scope
}

// callable parses parameters and a body.
func (p *parser) callable(isArrow bool) *code.Node {
	params := code.New(code.List, "")
	function := code.New(code.Function, "", params)
	// The body's var names get a scope of their own, which defaults do not see.
	outer, body := p.function, code.New(code.Scope, "")
	p.function = body
	if !p.Take("(") {
		params.Kids = append(params.Kids, code.New(code.Name, p.name()))
	} else {
		params.Kids = p.parameters()
	}
	declare(function, params)
	if isArrow {
		p.Expect("=>")
	} else {
		p.annotation()
	}
	if isArrow && !p.At("{") {
		body.Kids = append(body.Kids, code.New(code.Return, "", p.expression()))
	} else {
		leave := p.inBrackets()
		body.Kids = append(body.Kids, p.braces())
		leave()
	}
	// A var with a parameter's name starts with its value.
	for _, name := range body.Names {
		for _, param := range function.Names {
			if name == param {
				body.Kids = append(body.Kids, assign(code.New(code.Name, name), code.New(code.Outer, "", code.New(code.Name, name))))
			}
		}
	}
	p.function, function.Kids = outer, append(function.Kids, body)
	return function
}

func (p *parser) parameters() (params []*code.Node) {
	defer p.inBrackets()()
	for more := true; more && !p.At(")"); more = p.Take(",") {
		isRest := p.Take("...")
		param := p.target()
		p.Take("?")
		if p.annotation(); isRest {
			param = code.New(code.Spread, "", param)
		} else if p.Take("=") {
			param = code.New(code.Default, "", param, p.expression())
		}
		params = append(params, param)
	}
	p.Expect(")")
	return params
}
