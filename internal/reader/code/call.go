package code

import (
	"maps"
	"slices"
)

// A call is one use of a function or method, with its arguments worked out.
type call struct {
	*reader
	node *Node
	name string
	// self is the receiver of a method.
	self     values
	args     []values
	keywords map[string]values
	// spread is set when the arguments cannot be counted.
	spread bool
}

func (e *reader) call(n *Node) values {
	callee := n.Kids[0]
	isMethod := callee.Kind == Member
	if isMethod {
		callee = callee.Kids[0]
	}
	targets := e.eval(callee)
	c := call{reader: e, node: n, keywords: map[string]values{}}
	for _, arg := range n.Kids[1:] {
		switch arg.Kind {
		case Keyword:
			if c.keywords[arg.Text] = e.eval(arg.Kids[0]); e.RefusedKeywords.match(arg.Text) {
				e.doubt("the argument %s", arg.Text)
			}
		case Spread:
			// ** may hold any keyword, also a refused one.
			vs := e.eval(arg.Kids[0])
			if arg.Text == "**" {
				c.keywords[arg.Text] = vs
			} else {
				c.args = append(c.args, e.elements(vs))
			}
			c.spread = true
		default:
			c.args = append(c.args, e.eval(arg))
		}
	}
	if !isMethod {
		return c.apply(targets)
	}
	if e.called = addNew(e.called, n.Kids[0].Text); len(targets) == 0 && e.Role("."+n.Kids[0].Text) == "" {
		e.doubt(".%s()", n.Kids[0].Text)
	}
	return e.each(targets, func(v value) values { return c.method(v, n.Kids[0].Text) })
}

func (c call) apply(targets values) values {
	if len(targets) == 0 {
		c.doubt("a call of something that cannot be known")
	}
	return c.each(targets, func(v value) values {
		switch v.sort {
		case isFunction:
			return c.invoke(v.function)
		case isProject:
			c.escapeAll()
			return values{v}
		case isNamed:
			if c.name = v.text; c.Globals.has(v.text) {
				c.name = globalModule + "." + v.text
			}
			return c.play()
		case isConstant:
			return nil
		default:
			c.escapeAll()
			return c.doubt("a call of something that cannot be known")
		}
	})
}

func (c call) method(v value, name string) values {
	switch {
	case v.sort == isEnvironment && name == "get" && !c.OpenMembers:
		return playGetenv(c)
	case c.ownsMembers(v) || has(values{v}, isProject, isEnvironment, isSealed):
		return c.apply(c.member(c.node, values{v}, name))
	case c.OpenMembers && v.sort == isObject && v.object.fields[name] != nil && !v.object.escaped:
		return c.apply(c.item(v.object, value{sort: isText, text: name}))
	}
	if c.OpenMembers && v.sort == isObject && (v.object.isRecord || v.object.fields[name] != nil) {
		// The method may be one that the code has put there.
		c.escape(values{v})
		c.escapeAll()
	}
	c.name, c.self = "."+name, values{v}
	return c.play()
}

// play carries out the role of a listed name.
func (c call) play() values {
	role := roles[c.Role(c.name)]
	if role.call == nil || c.spread && !role.harmless && !role.spreads {
		c.escapeAll()
		return c.doubt("%s()", shortName(c.name))
	}
	if c.spread && !role.spreads {
		return playPure(c)
	}
	return role.call(c)
}

// invoke passes the arguments to one of the code's own functions.
func (c call) invoke(f *function) values {
	params := f.node.Kids[0].Kids
	if c.spread {
		c.escapeAll()
		c.raise(&f.escaped)
		return f.returns.values
	}
	counted := slices.IndexFunc(params, func(p *Node) bool { return p.Kind == Spread })
	for i, arg := range c.args {
		if counted >= 0 && i >= counted {
			c.escape(arg)
		} else if i < len(params) {
			c.put(&f.args[i], arg)
		}
	}
	for _, keyword := range c.keywordNames() {
		i := slices.IndexFunc(params, func(p *Node) bool { return p.Text == keyword })
		if i >= 0 {
			c.put(&f.args[i], c.keywords[keyword])
		}
		if i < 0 || counted >= 0 {
			c.escape(c.keywords[keyword])
		}
	}
	return f.returns.values
}

// callBack calls functions that were passed as an argument.
func (c call) callBack(functions values, args ...values) values {
	return c.each(functions, func(f value) values {
		if f.sort == isNamed && c.isHarmless(f.text) {
			c.escape(args[0])
			return data()
		}
		if f.sort != isFunction && f.sort != isProject && f.sort != isConstant && !c.OpenMembers {
			c.escape(c.union(values{f}, args[0]))
			return data()
		}
		if f.sort == isNamed {
			return c.doubt("%s used as a value", shortName(f.text))
		}
		return call{reader: c.reader, node: c.node, args: args}.apply(values{f})
	})
}

func (c call) keywordNames() []string { return slices.Sorted(maps.Keys(c.keywords)) }

func (c call) arg(i int) values {
	if i < len(c.args) {
		return c.args[i]
	}
	return nil
}

// operands returns the receiver, if there is one, and the arguments.
func (c call) operands() []values {
	if c.self == nil {
		return c.args
	}
	return append([]values{c.self}, c.args...)
}

// subject returns the receiver, or else the first argument.
func (c call) subject() values {
	if c.self != nil {
		return c.self
	}
	return c.arg(0)
}

func (c call) all() values {
	lists := slices.Clone(c.args)
	for _, keyword := range c.keywordNames() {
		lists = append(lists, c.keywords[keyword])
	}
	return slices.Concat(lists...)
}

func (c call) escapeAll() {
	c.escape(c.all())
	for _, v := range c.self {
		c.escapeReceiver(v)
	}
}

// options returns the keyword arguments, or the fields of the records from an argument on.
func (c call) options(from int) map[string]values {
	options := maps.Clone(c.keywords)
	for _, v := range slices.Concat(c.args[min(from, len(c.args)):]...) {
		switch {
		case !c.OpenMembers || v.sort == isFunction:
			c.escape(values{v})
		case v.sort == isObject && v.object.isRecord && !v.object.loose:
			for key, field := range v.object.fields {
				options[key] = c.union(options[key], field.values)
			}
		case !only(values{v}, isText, isNumber, isConstant) || !isKnown(v.text):
			c.doubt("options of %s that cannot be known", shortName(c.name))
		}
	}
	return options
}

// isOn reports whether an option may be switched on.
func isOn(option values) bool {
	return slices.ContainsFunc(option, func(v value) bool { return v.sort != isConstant || v.text == "true" })
}
