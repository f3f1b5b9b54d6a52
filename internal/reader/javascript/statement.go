package javascript

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/code"
)

type parser struct {
	tokens []token
	// scope gets the names of let and const, and function those of var. At the
	// top there is no function, and such names are global.
	scope, function *code.Node
	depth           int
	// inLoopHead is set where "in" is no operator.
	inLoopHead bool
}

func parse(source string) (*code.Node, error) {
	return code.Parse(source, func() *code.Node {
		source = strings.ReplaceAll(strings.TrimPrefix(source, "\ufeff"), "\r\n", "\n")
		if strings.ContainsAny(source, "\r\u2028\u2029") {
			code.Fail("an unusual line break")
		}
		p := parser{tokens: lex(source)}
		return p.scoped(func() {
			for p.tokens[0].kind != end {
				p.add(p.statement())
			}
		})
	})
}

func (p *parser) peek(i int) token { return p.tokens[min(i, len(p.tokens)-1)] }

func (t token) is(words ...string) bool { return t.kind == word && slices.Contains(words, t.text) }

func (p *parser) at(words ...string) bool { return p.tokens[0].is(words...) }

func (p *parser) next() token {
	t := p.tokens[0]
	if t.kind == end {
		p.fail()
	}
	p.tokens = p.tokens[1:]
	return t
}

func (p *parser) take(words ...string) bool {
	found := p.at(words...)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.take(text) {
		p.fail()
	}
}

func (p *parser) fail() {
	if t := p.tokens[0]; t.kind == word {
		code.Fail("the syntax at %q", t.text)
	}
	code.Fail("its syntax")
}

var keywords = strings.Fields(`await break case catch class const continue debugger default delete do else enum export extends false finally for
	function if import in instanceof let new null return super switch this throw true try typeof var void while with yield`)

func (t token) isWord() bool { return t.kind == word && isLetter(t.text[0]) && t.text != "${" }

func (t token) isName() bool { return t.isWord() && !t.is(keywords...) }

func (p *parser) name() string {
	if !p.tokens[0].isName() {
		p.fail()
	}
	return p.next().text
}

// nest guards against input that would exhaust the stack.
func (p *parser) nest() (leave func()) {
	if p.depth++; p.depth > code.MaxNesting {
		code.Fail("nesting deeper than %d", code.MaxNesting)
	}
	return func() { p.depth-- }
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
	p.expect("{")
	return p.scoped(func() {
		for !p.take("}") {
			p.add(p.statement())
		}
	})
}

func (p *parser) condition() *code.Node {
	p.expect("(")
	n := p.expressions()
	p.expect(")")
	return n
}

// endStatement allows a missing semicolon only where the next token cannot go on with the statement.
func (p *parser) endStatement() {
	if t := p.tokens[0]; !p.take(";") && !t.is("}") && (!t.startsLine || t.kind == pattern || t.is("`")) {
		p.fail()
	}
}

func (p *parser) statement() *code.Node {
	defer p.nest()()
	switch {
	case p.take(";"):
		return block()
	case p.at("{"):
		return p.braces()
	case p.take("if"):
		n := block(p.condition(), p.statement())
		if p.take("else") {
			n.Kids = append(n.Kids, p.statement())
		}
		return n
	case p.take("while"):
		return block(p.condition(), p.statement())
	case p.take("do"):
		body := p.statement()
		p.expect("while")
		return block(body, p.condition())
	case p.take("for"):
		return p.scoped(p.loop)
	case p.take("try"):
		return p.try()
	case p.take("switch"):
		return block(p.condition(), p.scoped(p.cases))
	case p.at("function") || p.at("async") && p.peek(1).is("function") && !p.peek(1).startsLine:
		return p.functionDeclaration()
	case p.at("class") && p.peek(1).isName():
		name := code.New(code.Name, p.peek(1).text)
		declare(p.scope, name)
		return assign(name, p.class())
	case p.take("export"):
		p.take("default")
		return code.New(code.Refused, "export", p.statement())
	case p.tokens[0].isName() && p.peek(1).is(":"):
		p.tokens = p.tokens[2:]
		return p.statement()
	}
	n := p.simple()
	p.endStatement()
	return n
}

func (p *parser) simple() *code.Node {
	switch {
	case p.at("const", "let", "var"):
		return p.declarations()
	case p.take("return"):
		if p.at(";", "}") || p.tokens[0].startsLine {
			return block()
		}
		return code.New(code.Return, "", p.expressions())
	case p.take("throw"):
		return opaque(p.expressions())
	case p.take("break", "continue"):
		if t := p.tokens[0]; t.isName() && !t.startsLine {
			p.next()
		}
		return block()
	case p.at("import") && !p.peek(1).is("(", "."):
		p.next()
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
	if p.next().text == "var" {
		scope = p.function
	}
	for more := true; more; more = p.take(",") {
		target, value := p.target(), block()
		declare(scope, target)
		if p.annotation(); p.take("=") {
			value = p.expression()
		}
		all.Kids = append(all.Kids, assign(target, value))
	}
	return block(all, block())
}

// target parses a name or a pattern that is being declared.
func (p *parser) target() *code.Node {
	if p.at("[", "{") {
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
	p.take("await")
	p.expect("(")
	first := block()
	p.inLoopHead = true
	if p.at("const", "let", "var") {
		first = p.declarations()
	} else if !p.at(";") {
		first = p.expressions()
	}
	if p.inLoopHead = false; p.at("of", "in") {
		if first.Kind == code.Block && len(first.Kids) == 2 && first.Kids[0].Kind == code.Block && len(first.Kids[0].Kids) == 1 {
			declaration := first.Kids[0].Kids[0]
			if declaration.Kind != code.Assign {
				p.fail()
			}
			p.add(declaration)
			first = declaration.Kids[0]
		}
		overKeys, items := p.next().text == "in", p.expressions()
		if overKeys {
			items = code.New(code.Operator, "keys", items)
		}
		p.add(assign(asTarget(first), code.New(code.Element, "", items)))
	} else {
		p.add(first)
		for range 2 {
			if p.expect(";"); !p.at(";", ")") {
				p.add(p.expressions())
			}
		}
	}
	p.expect(")")
	p.add(p.statement())
}

func (p *parser) try() *code.Node {
	all := block(p.braces())
	if p.take("catch") {
		all.Kids = append(all.Kids, p.scoped(func() {
			if p.take("(") {
				target := p.target()
				declare(p.scope, target)
				p.annotation()
				p.expect(")")
				p.add(assign(target, opaque()))
			}
			p.add(p.braces())
		}))
	}
	if p.take("finally") {
		all.Kids = append(all.Kids, p.braces())
	}
	return all
}

func (p *parser) cases() {
	for p.expect("{"); !p.take("}"); {
		switch {
		case p.take("case"):
			p.add(p.expressions())
			p.expect(":")
		case p.take("default"):
			p.expect(":")
		default:
			p.add(p.statement())
		}
	}
}

func (p *parser) functionDeclaration() *code.Node {
	name, function := p.functionParts()
	if name == "" {
		p.fail()
	}
	target := code.New(code.Name, name)
	declare(p.scope, target)
	all := block(assign(target, function), block())
	// The name may also be seen outside its block, by calls that are not followed.
	if p.depth > 1 {
		all.Kids = append(all.Kids, opaque(target))
	}
	return all
}

func (p *parser) imports() *code.Node {
	var targets []*code.Node
	for more := p.tokens[0].kind != text; more; more = p.take(",") {
		if !p.take("{") {
			if p.take("*") {
				p.expect("as")
			}
			targets = append(targets, code.New(code.Name, p.name()))
			continue
		}
		members := code.New(code.Record, "")
		for more := true; more && !p.at("}"); more = p.take(",") {
			member := p.next().text
			name := member
			if p.take("as") {
				name = p.name()
			}
			members.Kids = append(members.Kids, code.New(code.Pair, "", code.New(code.String, member), code.New(code.Name, name)))
		}
		p.expect("}")
		targets = append(targets, members)
	}
	if len(targets) > 0 {
		p.expect("from")
	}
	if p.tokens[0].kind != text {
		p.fail()
	}
	module := code.New(code.Import, p.next().text)
	all := block(module)
	if p.take("with") {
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
	if p.take(":") {
		p.skipType()
	}
}

// skipType accepts only names, literals and brackets of them, none of which could run.
func (p *parser) skipType() {
	defer p.nest()()
	for more := true; more; more = p.take("|", "&", ".") {
		switch t := p.next(); {
		case t.is("{", "["):
			for !p.take("}", "]") {
				if !p.take(",", ";", ":", "?") {
					p.skipType()
				}
			}
		case t.kind != text && t.kind != number && !t.isName() && !t.is("null", "void", "const", "true", "false"):
			p.fail()
		}
		p.typeArguments()
		for p.at("[") && p.peek(1).is("]") {
			p.tokens = p.tokens[2:]
		}
	}
}

func (p *parser) typeArguments() {
	if !p.take("<") {
		return
	}
	for more := true; more; more = p.take(",") {
		p.skipType()
	}
	if p.at(">>", ">>>") {
		p.tokens[0].text = p.tokens[0].text[1:]
	} else {
		p.expect(">")
	}
}
