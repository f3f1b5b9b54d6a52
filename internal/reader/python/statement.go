package python

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/code"
	"github.com/guardexec/guardexec/internal/text/lazy"
)

type parser struct {
	code.Cursor[token]
	// bound lists the names that the present function assigns, and shared those that it declares global or nonlocal.
	bound, shared []string
	// functions counts the functions and classes around the present place.
	functions int
}

// otherEncoding finds the comment with which a file says that its bytes mean something else.
var otherEncoding = lazy.Regexp(`^(?:.*\n)?[ \t]*#.*?coding[:=][ \t]*([^\s]+)`)

func parse(source string) (*code.Node, error) {
	return code.Parse(source, func() *code.Node {
		source = strings.ReplaceAll(strings.TrimPrefix(source, "\ufeff"), "\r\n", "\n")
		if strings.Contains(source, "\r") {
			code.Fail("a carriage return")
		}
		first, rest, _ := strings.Cut(source, "\n")
		for _, head := range []string{first, "\n" + strings.SplitN(rest, "\n", 2)[0]} {
			if m := otherEncoding().FindStringSubmatch(head); m != nil && !strings.EqualFold(strings.ReplaceAll(m[1], "-", ""), "utf8") {
				code.Fail("an encoding other than UTF-8")
			}
		}
		p := parser{Cursor: code.Cursor[token]{Tokens: lex(source)}}
		return p.statementsUntil(end)
	})
}

var keywords = strings.Fields(`False None True and as assert async await break class continue def del elif else except finally for
	from global if import in is lambda nonlocal not or pass raise return try while with yield`)

func (p *parser) atName() bool {
	return p.Tokens[0].kind == word && isLetter(p.Tokens[0].text[0]) && !p.At(keywords...)
}

func (p *parser) name() string {
	if !p.atName() {
		p.Fail()
	}
	return p.Next().text
}

func block(kids ...*code.Node) *code.Node { return code.New(code.Block, "", kids...) }

func opaque() *code.Node { return code.New(code.Opaque, "") }

// shown is for values that the interpreter may print.
func shown(kids ...*code.Node) *code.Node { return code.New(code.Operator, "compare", kids...) }

func namesIn(target *code.Node) (names []string) {
	if target.Kind == code.Name {
		return []string{target.Text}
	}
	if target.Kind == code.List || target.Kind == code.Spread {
		for _, kid := range target.Kids {
			names = append(names, namesIn(kid)...)
		}
	}
	return names
}

func (p *parser) assign(target, value *code.Node) *code.Node {
	p.bound = append(p.bound, namesIn(target)...)
	return code.New(code.Assign, "", target, value)
}

func (p *parser) bind(name string, value *code.Node) *code.Node {
	return p.assign(code.New(code.Name, name), value)
}

func (p *parser) statementsUntil(last tokenKind) *code.Node {
	all := block()
	for p.Tokens[0].kind != last {
		all.Kids = append(all.Kids, p.statement())
	}
	return all
}

func (p *parser) suite() *code.Node {
	if p.Expect(":"); p.Tokens[0].kind != newline {
		return p.simpleLine()
	}
	if p.Next(); p.Next().kind != indent {
		p.Fail()
	}
	body := p.statementsUntil(dedent)
	p.Next()
	return body
}

func (p *parser) statement() *code.Node {
	defer p.Nest()()
	p.Take("async")
	all := block()
	add := func(nodes ...*code.Node) { all.Kids = append(all.Kids, nodes...) }
	switch {
	case p.Take("if", "while"):
		for more := true; more; more = p.Take("elif") {
			add(p.named(), p.suite())
		}
	case p.Take("for"):
		target := p.targets()
		p.Expect("in")
		add(p.assign(target, code.New(code.Element, "", p.expressions())), p.suite())
	case p.Take("try"):
		for add(p.suite()); p.Take("except"); add(p.suite()) {
			if p.Take("*"); !p.At(":") {
				add(p.expression())
			}
			if p.Take("as") {
				add(p.bind(p.name(), opaque()))
			}
		}
	case p.Take("with"):
		return block(p.withItems(), p.suite())
	case p.At("def", "class", "@"):
		return p.definition()
	default:
		return p.simpleLine()
	}
	for p.Take("else", "finally") {
		add(p.suite())
	}
	return all
}

func (p *parser) withItems() *code.Node {
	all, bracketed := block(), p.atBracketedItems()
	if bracketed {
		p.Next()
	}
	for more := true; more && !p.At(")"); more = p.Take(",") {
		item := p.expression()
		if p.Take("as") {
			item = p.assign(p.primary(), item)
		}
		all.Kids = append(all.Kids, item)
	}
	if bracketed {
		p.Expect(")")
	}
	return all
}

// atBracketedItems reports whether brackets enclose all that follows "with".
func (p *parser) atBracketedItems() bool {
	open := 0
	for i, t := range p.Tokens {
		if t.kind == word && t.text == "(" {
			open++
		} else if t.kind == word && t.text == ")" {
			open--
		}
		if open == 0 {
			return i > 0 && p.Tokens[i+1].kind == word && p.Tokens[i+1].text == ":"
		}
	}
	return false
}

func (p *parser) definition() *code.Node {
	var decorators []*code.Node
	for p.Take("@") {
		if decorators = append(decorators, p.named()); p.Next().kind != newline {
			p.Fail()
		}
	}
	p.Take("async")
	isClass := p.Take("class")
	if !isClass {
		p.Expect("def")
	}
	name, before := p.name(), opaque()
	var made *code.Node
	if isClass {
		if p.Take("(") {
			before.Kids = p.arguments()
		}
		made = p.scoped(code.Class, func() []*code.Node { return []*code.Node{p.suite()} })
	} else {
		p.Expect("(")
		params := p.parameters(")", before)
		if p.Take("->") {
			before.Kids = append(before.Kids, block(p.expression(), block()))
		}
		made = p.function(params, p.suite)
	}
	for _, decorator := range slices.Backward(decorators) {
		made = code.New(code.Call, "", decorator, made)
	}
	return block(before, p.bind(name, made))
}

// scoped parses what has variables of its own.
func (p *parser) scoped(kind code.Kind, kids func() []*code.Node) *code.Node {
	bound, shared := p.bound, p.shared
	p.bound, p.shared = nil, nil
	p.functions++
	n := code.New(kind, "", kids()...)
	n.Names = slices.DeleteFunc(p.bound, func(name string) bool { return slices.Contains(p.shared, name) })
	p.bound, p.shared = bound, shared
	p.functions--
	return n
}

func (p *parser) function(params *code.Node, body func() *code.Node) *code.Node {
	return p.scoped(code.Function, func() []*code.Node {
		for _, param := range params.Kids {
			if param.Kind == code.Default {
				param = param.Kids[0]
			}
			p.bound = append(p.bound, namesIn(param)...)
		}
		return []*code.Node{params, body()}
	})
}

// parameters parses up to last. Annotations, which run too, are added to before.
func (p *parser) parameters(last string, before *code.Node) *code.Node {
	params := code.New(code.List, "")
	for more := true; more && !p.At(last); more = p.Take(",") {
		starred := p.Take("*", "**")
		if p.Take("/") || starred && p.At(",") {
			continue
		}
		param := code.New(code.Name, p.name())
		if last == ")" && p.Take(":") {
			before.Kids = append(before.Kids, block(p.expression(), block()))
		}
		if starred {
			param = code.New(code.Spread, "", param)
		} else if p.Take("=") {
			param = code.New(code.Default, param.Text, param, code.New(code.Outer, "", p.expression()))
		}
		params.Kids = append(params.Kids, param)
	}
	p.Expect(last)
	return params
}

func (p *parser) simpleLine() *code.Node {
	all := block(p.simple())
	for p.Take(";") && p.Tokens[0].kind != newline {
		all.Kids = append(all.Kids, p.simple())
	}
	if p.Tokens[0].kind != newline {
		p.Fail()
	}
	p.Next()
	return all
}

func (p *parser) atEnd() bool { return p.Tokens[0].kind == newline || p.At(";") }

func (p *parser) simple() *code.Node {
	switch {
	case p.Take("pass", "break", "continue"):
		return block()
	case p.Take("return"):
		if p.atEnd() {
			return block()
		}
		return code.New(code.Return, "", p.expressions())
	case p.Take("raise", "assert"):
		all := shown()
		for more := !p.atEnd(); more; more = p.Take("from", ",") {
			all.Kids = append(all.Kids, p.expression())
		}
		return all
	case p.Take("del"):
		return p.assign(p.expressions(), code.New(code.Constant, ""))
	case p.At("global", "nonlocal"):
		// Such a name would skip the function in between, which scopes cannot express.
		nested := p.Next().text == "global" && p.functions > 1
		for more := true; more; more = p.Take(",") {
			p.shared = append(p.shared, p.name())
		}
		if nested {
			return code.New(code.Refused, "global in a nested function")
		}
		return block()
	case p.Take("import"):
		return p.imports()
	case p.Take("from"):
		return p.importsFrom()
	}
	return p.assignment()
}

func (p *parser) assignment() *code.Node {
	left, annotation := p.expressions(), block()
	if t := p.Tokens[0]; t.kind == word && len(t.text) > 1 && strings.HasSuffix(t.text, "=") && t.text != ":=" {
		p.Next()
		return p.assign(left, code.New(code.Operator, t.text, left, p.expressions()))
	}
	if p.Take(":") {
		annotation = p.expression()
	}
	var targets []*code.Node
	for p.Take("=") {
		targets, left = append(targets, left), p.expressions()
	}
	if len(targets) == 0 && annotation.Kind != code.Block && left.Kind == code.Name {
		return block(annotation, p.assign(left, block()))
	}
	for _, target := range targets {
		left = p.assign(target, left)
	}
	return block(annotation, left)
}

func (p *parser) dotted() string {
	parts := []string{p.name()}
	for p.Take(".") {
		parts = append(parts, p.name())
	}
	return strings.Join(parts, ".")
}

func (p *parser) imports() *code.Node {
	all := block()
	for more := true; more; more = p.Take(",") {
		name := p.dotted()
		if top, _, _ := strings.Cut(name, "."); p.Take("as") {
			all.Kids = append(all.Kids, p.bind(p.name(), code.New(code.Import, name)))
		} else {
			all.Kids = append(all.Kids, code.New(code.Import, name), p.bind(top, code.New(code.Import, top)))
		}
	}
	return all
}

func (p *parser) importsFrom() *code.Node {
	module := code.New(code.Refused, "a relative import")
	if !p.At(".", "...") {
		module = code.New(code.Import, p.dotted())
	}
	for p.Take(".", "...") {
		if p.atName() {
			p.dotted()
		}
	}
	if p.Expect("import"); p.Take("*") {
		return code.New(code.Refused, "import *")
	}
	all, bracketed := block(), p.Take("(")
	for more := true; more && !p.At(")"); more = p.Take(",") {
		name := p.name()
		member := code.New(code.Member, name, module)
		if p.Take("as") {
			name = p.name()
		}
		all.Kids = append(all.Kids, p.bind(name, member))
	}
	if bracketed {
		p.Expect(")")
	}
	return all
}
