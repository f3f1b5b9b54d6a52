package javascript

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/code"
)

type parser struct {
	code.Cursor[token]
	// scope gets the names of let and const, and function those of var. At the
	// top there is no function, and such names are global.
	scope, function *code.Node
	// inLoopHead is set where "in" is no operator.
	inLoopHead bool
}

func parse(source string) (*code.Node, error) {
	return code.Parse(source, func() *code.Node {
		source = strings.ReplaceAll(strings.TrimPrefix(source, "\ufeff"), "\r\n", "\n")
		if strings.ContainsAny(source, "\r\u2028\u2029") {
			code.Fail("an unusual line break")
		}
		p := parser{Cursor: code.Cursor[token]{Tokens: lex(source)}}
		return p.scoped(func() {
			for p.Tokens[0].kind != end {
				p.add(p.statement())
			}
		})
	})
}

func (p *parser) peek(i int) token { return p.Tokens[min(i, len(p.Tokens)-1)] }

func (t token) is(words ...string) bool { return t.kind == word && slices.Contains(words, t.text) }

var keywords = strings.Fields(`await break case catch class const continue debugger default delete do else enum export extends false finally for
	function if import in instanceof let new null return super switch this throw true try typeof var void while with yield`)

func (t token) isWord() bool { return t.kind == word && isLetter(t.text[0]) && t.text != "${" }

func (t token) isName() bool { return t.isWord() && !t.is(keywords...) }

func (p *parser) name() string {
	if !p.Tokens[0].isName() {
		p.Fail()
	}
	return p.Next().text
}

func block(kids ...*code.Node) *code.Node { return code.New(code.Block, "", kids...) }

func opaque(kids ...*code.Node) *code.Node { return code.New(code.Opaque, "", kids...) }

func shown(kids ...*code.Node) *code.Node { return code.New(code.Operator, "compare", kids...) }

func assign(target, value *code.Node) *code.Node { return code.New(code.Assign, "", target, value) }

func (p *parser) add(n *code.Node) { p.scope.Kids = append(p.scope.Kids, n) }

// scoped returns a scope, to which fill adds.
func (p *parser) scoped(fill func()) *code.Node {
	outer, inner := p.scope, code.New(code.Scope, "")
	p.scope = inner
	fill()
	p.scope = outer
	return inner
}

func declare(scope, target *code.Node) {
	switch target.Kind {
	case code.Name:
		if scope != nil {
			scope.Names = append(scope.Names, target.Text)
		}
	case code.Default, code.Spread:
		declare(scope, target.Kids[0])
	case code.Pair:
		declare(scope, target.Kids[1])
	case code.List, code.Record:
		for _, kid := range target.Kids {
			declare(scope, kid)
		}
	default:
	}
}

func (p *parser) braces() *code.Node {
	p.Expect("{")
	return p.scoped(func() {
		for !p.Take("}") {
			p.add(p.statement())
		}
	})
}

func (p *parser) condition() *code.Node {
	p.Expect("(")
	n := p.expressions()
	p.Expect(")")
	return n
}

// endStatement allows a missing semicolon only where the next token cannot go on with the statement.
func (p *parser) endStatement() {
	if t := p.Tokens[0]; !p.Take(";") && !t.is("}") && (!t.startsLine || t.kind == pattern || t.is("`")) {
		p.Fail()
	}
}

func (p *parser) statement() *code.Node {
	defer p.Nest()()
	switch {
	case p.Take(";"):
		return block()
	case p.At("{"):
		return p.braces()
	case p.Take("if"):
		n := block(p.condition(), p.statement())
		if p.Take("else") {
			n.Kids = append(n.Kids, p.statement())
		}
		return n
	case p.Take("while"):
		return block(p.condition(), p.statement())
	case p.Take("do"):
		body := p.statement()
		p.Expect("while")
		return block(body, p.condition())
	case p.Take("for"):
		return p.scoped(p.loop)
	case p.Take("try"):
		return p.try()
	case p.Take("switch"):
		return block(p.condition(), p.scoped(p.cases))
	case p.At("function") || p.At("async") && p.peek(1).is("function") && !p.peek(1).startsLine:
		return p.functionDeclaration()
	case p.At("class") && p.peek(1).isName():
		name := code.New(code.Name, p.peek(1).text)
		declare(p.scope, name)
		return assign(name, p.class())
	case p.Take("export"):
		p.Take("default")
		return code.New(code.Refused, "export", p.statement())
	case p.Tokens[0].isName() && p.peek(1).is(":"):
		p.Tokens = p.Tokens[2:]
		return p.statement()
	}
	n := p.simple()
	p.endStatement()
	return n
}

func (p *parser) simple() *code.Node {
	switch {
	case p.At("const", "let", "var"):
		return p.declarations()
	case p.Take("return"):
		if p.At(";", "}") || p.Tokens[0].startsLine {
			return block()
		}
		return code.New(code.Return, "", p.expressions())
	case p.Take("throw"):
		return opaque(p.expressions())
	case p.Take("break", "continue"):
		if t := p.Tokens[0]; t.isName() && !t.startsLine {
			p.Next()
		}
		return block()
	case p.At("import") && !p.peek(1).is("(", "."):
		p.Next()
		return p.imports()
	}
	n := p.expressions()
	// Outside functions, any statement may be the one whose value -p prints.
	if p.function == nil {
		return code.New(code.Result, "", n)
	}
	return n
}

func (p *parser) declarations() *code.Node {
	scope, all := p.scope, block()
	if p.Next().text == "var" {
		scope = p.function
	}
	for more := true; more; more = p.Take(",") {
		target, value := p.target(), block()
		declare(scope, target)
		if p.annotation(); p.Take("=") {
			value = p.expression()
		}
		all.Kids = append(all.Kids, assign(target, value))
	}
	return block(all, block())
}

// target parses a name or a pattern that is being declared.
func (p *parser) target() *code.Node {
	if p.At("[", "{") {
		return asTarget(p.atom())
	}
	return code.New(code.Name, p.name())
}

// asTarget turns the assignments in a list or record into defaults.
func asTarget(n *code.Node) *code.Node {
	switch n.Kind {
	case code.Assign:
		n.Kind = code.Default
	case code.Pair:
		asTarget(n.Kids[1])
	case code.List, code.Record, code.Spread:
		for _, kid := range n.Kids {
			asTarget(kid)
		}
	case code.Constant:
		*n = *code.New(code.List, "") // a gap takes nothing
	default:
	}
	return n
}

func (p *parser) loop() {
	p.Take("await")
	p.Expect("(")
	first := block()
	p.inLoopHead = true
	if p.At("const", "let", "var") {
		first = p.declarations()
	} else if !p.At(";") {
		first = p.expressions()
	}
	if p.inLoopHead = false; p.At("of", "in") {
		if first.Kind == code.Block && len(first.Kids) == 2 && first.Kids[0].Kind == code.Block && len(first.Kids[0].Kids) == 1 {
			declaration := first.Kids[0].Kids[0]
			if declaration.Kind != code.Assign {
				p.Fail()
			}
			p.add(declaration)
			first = declaration.Kids[0]
		}
		overKeys, items := p.Next().text == "in", p.expressions()
		if overKeys {
			items = code.New(code.Operator, "keys", items)
		}
		p.add(assign(asTarget(first), code.New(code.Element, "", items)))
	} else {
		p.add(first)
		for range 2 {
			if p.Expect(";"); !p.At(";", ")") {
				p.add(p.expressions())
			}
		}
	}
	p.Expect(")")
	p.add(p.statement())
}

func (p *parser) try() *code.Node {
	all := block(p.braces())
	if p.Take("catch") {
		all.Kids = append(all.Kids, p.scoped(func() {
			if p.Take("(") {
				target := p.target()
				declare(p.scope, target)
				p.annotation()
				p.Expect(")")
				p.add(assign(target, opaque()))
			}
			p.add(p.braces())
		}))
	}
	if p.Take("finally") {
		all.Kids = append(all.Kids, p.braces())
	}
	return all
}

func (p *parser) cases() {
	for p.Expect("{"); !p.Take("}"); {
		switch {
		case p.Take("case"):
			p.add(p.expressions())
			p.Expect(":")
		case p.Take("default"):
			p.Expect(":")
		default:
			p.add(p.statement())
		}
	}
}

func (p *parser) functionDeclaration() *code.Node {
	name, function := p.functionParts()
	if name == "" {
		p.Fail()
	}
	target := code.New(code.Name, name)
	declare(p.scope, target)
	all := block(assign(target, function), block())
	// The name may also be seen outside its block, by calls that are not followed.
	if p.Depth > 1 {
		all.Kids = append(all.Kids, opaque(target))
	}
	return all
}

func (p *parser) imports() *code.Node {
	var targets []*code.Node
	for more := p.Tokens[0].kind != text; more; more = p.Take(",") {
		if !p.Take("{") {
			if p.Take("*") {
				p.Expect("as")
			}
			targets = append(targets, code.New(code.Name, p.name()))
			continue
		}
		members := code.New(code.Record, "")
		for more := true; more && !p.At("}"); more = p.Take(",") {
			member := p.Next().text
			name := member
			if p.Take("as") {
				name = p.name()
			}
			members.Kids = append(members.Kids, code.New(code.Pair, "", code.New(code.String, member), code.New(code.Name, name)))
		}
		p.Expect("}")
		targets = append(targets, members)
	}
	if len(targets) > 0 {
		p.Expect("from")
	}
	if p.Tokens[0].kind != text {
		p.Fail()
	}
	module := code.New(code.Import, p.Next().text)
	all := block(module)
	if p.Take("with") {
		all.Kids = append(all.Kids, p.atom())
	}
	for _, target := range targets {
		declare(p.scope, target)
		all.Kids = append(all.Kids, assign(target, module))
	}
	return block(all, block())
}

// annotation skips a TypeScript type after a colon.
func (p *parser) annotation() {
	if p.Take(":") {
		p.skipType()
	}
}

// skipType accepts only names, literals and brackets of them, none of which could run.
func (p *parser) skipType() {
	defer p.Nest()()
	for more := true; more; more = p.Take("|", "&", ".") {
		switch t := p.Next(); {
		case t.is("{", "["):
			for !p.Take("}", "]") {
				if !p.Take(",", ";", ":", "?") {
					p.skipType()
				}
			}
		case t.kind != text && t.kind != number && !t.isName() && !t.is("null", "void", "const", "true", "false"):
			p.Fail()
		}
		p.typeArguments()
		for p.At("[") && p.peek(1).is("]") {
			p.Tokens = p.Tokens[2:]
		}
	}
}

func (p *parser) typeArguments() {
	if !p.Take("<") {
		return
	}
	for more := true; more; more = p.Take(",") {
		p.skipType()
	}
	if p.At(">>", ">>>") {
		p.Tokens[0].text = p.Tokens[0].text[1:]
	} else {
		p.Expect(">")
	}
}
