package code

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Code that needs more than this is not understood.
const (
	maxPasses = 48
	maxWork   = 2_000_000
	maxDepth  = 2000
)

// A reader goes over a tree again and again, until no cell grows.
type reader struct {
	*Language
	Setting
	findings

	global, scope *scope
	function      *function
	scopes        map[*Node]*scope
	functions     map[*Node]*function
	objects       map[site]*object
	evaluated     map[string]*Node
	// search and dirs gather what is added to the module path, and given to chdir.
	search, dirs cell

	changed           bool
	pass, work, depth int
}

// findings is what one pass has seen. Only the last one's count.
type findings struct {
	Footprint
	// emptied lists the paths whose content is replaced, and blanked those that get a fixed text.
	emptied, blanked []string
	// makesPaths is set when data may be a path object, and mayMove names a
	// method that would then move it.
	makesPaths bool
	mayMove    string
	// passesField is set when an unlisted member is taken for a column of a table.
	passesField bool
	// In JavaScript, a key that cannot be known may fetch the Function
	// constructor. That is harmless unless it is then stored as a method.
	fetchesAnyMember bool
	stored, called   []string
}

type scope struct {
	outer   *scope
	cells   map[string]*cell
	isClass bool
}

type function struct {
	node    *Node
	args    []cell
	returns cell
	escaped bool
}

// Read returns what the source may do.
func (l *Language) Read(source string, setting Setting) Footprint {
	tree, err := l.parse(source)
	if err != nil {
		return Footprint{Doubt: err.Error()}
	}
	e := &reader{
		Language: l, Setting: setting, global: &scope{cells: map[string]*cell{}}, changed: true,
		scopes: map[*Node]*scope{}, functions: map[*Node]*function{}, objects: map[site]*object{}, evaluated: map[string]*Node{},
	}
	for e.changed && e.pass < maxPasses && e.work < maxWork {
		e.pass++
		e.findings, e.changed, e.scope = findings{}, false, e.global
		e.eval(tree)
	}
	if e.changed || e.work >= maxWork {
		e.Doubt = "code that is too involved to follow"
	}
	e.conclude()
	return e.Footprint
}

func (e *reader) doubt(format string, args ...any) values {
	if e.Doubt == "" {
		e.Doubt = strings.Map(func(r rune) rune {
			if strings.ContainsRune(Holes, r) {
				return '*'
			}
			return r
		}, fmt.Sprintf(format, args...))
	}
	return data()
}

func shortName(name string) string { return strings.TrimPrefix(name, globalModule+".") }

func (e *reader) eval(n *Node) values {
	e.depth++
	defer func() { e.depth-- }()
	if e.work++; e.depth > maxDepth {
		e.work = maxWork
	}
	if e.work >= maxWork {
		return nil
	}
	switch n.Kind {
	case String:
		return one(isText, bounded(n.Text))
	case Number:
		return one(isNumber, n.Text)
	case Constant:
		return one(isConstant, n.Text)
	case Name:
		return e.lookUp(n)
	case Member:
		return e.member(n, e.eval(n.Kids[0]), n.Text)
	case Index:
		return e.index(n, e.eval(n.Kids[0]), e.eval(n.Kids[1]))
	case Call:
		return e.call(n)
	case Template:
		return e.concat(e.evalAll(n.Kids)...)
	case Operator:
		return e.operate(n, e.evalAll(n.Kids))
	case Either:
		return e.union(e.evalAll(n.Kids)...)
	case Block:
		return e.block(n)
	case List:
		return e.list(n)
	case Record:
		return e.record(n)
	case Element:
		return e.elements(e.eval(n.Kids[0]))
	case Assign:
		vs := e.eval(n.Kids[1])
		e.assign(n.Kids[0], vs, n.Kids[1])
		return vs
	case Scope, Class:
		return e.scoped(n)
	case Outer:
		inner := e.scope
		e.scope = inner.outer
		defer func() { e.scope = inner }()
		return e.eval(n.Kids[0])
	case Function:
		return e.define(n)
	case Return:
		if vs := e.eval(n.Kids[0]); e.function != nil {
			e.put(&e.function.returns, vs)
		}
		return nil
	case Result:
		if vs := e.eval(n.Kids[0]); e.PrintsResult {
			e.show(vs)
		}
		return nil
	case Import:
		return e.load(n.Text)
	case Refused:
		e.doubt("%s", n.Text)
	default:
	}
	e.escape(slices.Concat(e.evalAll(n.Kids)...))
	return data()
}

func (e *reader) evalAll(nodes []*Node) []values {
	all := make([]values, len(nodes))
	for i, n := range nodes {
		all[i] = e.eval(n)
	}
	return all
}

func (e *reader) block(n *Node) (last values) {
	for _, kid := range n.Kids {
		last = e.eval(kid)
	}
	return last
}

// enter moves into the scope of a node, and returns the way back.
func (e *reader) enter(n *Node) (leave func()) {
	outer := e.scope
	if e.scopes[n] == nil {
		e.scopes[n] = &scope{outer: outer, cells: map[string]*cell{}, isClass: n.Kind == Class}
		for _, name := range n.Names {
			e.scopes[n].cells[name] = &cell{}
		}
	}
	e.scope = e.scopes[n]
	return func() { e.scope = outer }
}

func (e *reader) scoped(n *Node) values {
	defer e.enter(n)()
	last := e.block(n)
	if n.Kind == Scope {
		return last
	}
	for _, name := range n.Names {
		e.escape(e.scope.cells[name].values)
	}
	// Its methods have escaped, so making an instance adds nothing.
	return one(isNamed, globalModule+".object")
}

func (e *reader) define(n *Node) values {
	params := n.Kids[0].Kids
	if e.functions[n] == nil {
		e.functions[n] = &function{node: n, args: make([]cell, len(params))}
	}
	f, outer := e.functions[n], e.function
	defer e.enter(n)()
	e.function = f
	for i, param := range params {
		if param.Kind == Spread {
			param = param.Kids[0]
			e.put(&f.args[i], data())
		} else if f.escaped {
			e.put(&f.args[i], data())
		}
		e.assign(param, f.args[i].values, nil)
	}
	e.eval(n.Kids[1])
	if e.function = outer; f.escaped {
		e.escape(f.returns.values)
	}
	return values{{sort: isFunction, function: f}}
}

// lookUp returns a variable's values. A global one may still be the built-in of that name.
func (e *reader) lookUp(n *Node) (vs values) {
	name, bound := n.Text, false
	for s := e.scope; s != nil; s = s.outer {
		if c := s.cells[name]; c != nil {
			if vs, bound = e.union(vs, c.values), true; !s.isClass && s != e.global {
				return vs
			}
		}
	}
	switch {
	case e.Globals.has(name):
		return e.union(vs, one(isNamed, name))
	case e.Role(globalModule+"."+name) != "" || !bound:
		return e.union(vs, e.named(n, globalModule+"."+name))
	}
	return vs
}

func (e *reader) variable(name string) *cell {
	for s := e.scope; s != nil; s = s.outer {
		// A function in a class does not see the class's variables.
		if c := s.cells[name]; c != nil && (!s.isClass || s == e.scope) {
			return c
		}
	}
	e.global.cells[name], e.changed = &cell{}, true
	return e.global.cells[name]
}

// assign gives values to a target. from is their expression, if they have one.
func (e *reader) assign(target *Node, vs values, from *Node) {
	switch target.Kind {
	case Name:
		if strings.HasPrefix(target.Text, "__") && e.Role(globalModule+"."+target.Text) == "refused" {
			e.doubt("an assignment to %s", target.Text)
		}
		e.put(e.variable(target.Text), vs)
	case Default:
		e.assign(target.Kids[0], e.union(vs, e.eval(target.Kids[1])), nil)
	case List:
		counted := true
		for i, item := range target.Kids {
			switch {
			case item.Kind == Spread:
				counted = false
				e.assign(item.Kids[0], e.listOf(item, "", e.elements(vs)), nil)
			case counted:
				e.assign(item, e.nth(vs, i), nil)
			default:
				e.assign(item, e.elements(vs), nil)
			}
		}
	case Record:
		for _, item := range target.Kids {
			if item.Kind == Spread {
				e.escape(vs)
				e.assign(item.Kids[0], data(), nil)
			} else {
				e.assign(item.Kids[1], e.index(item, vs, e.eval(item.Kids[0])), nil)
			}
		}
	case Member:
		e.setMember(e.eval(target.Kids[0]), target.Text, vs)
	case Index:
		keys := e.eval(target.Kids[1])
		if !keepsKey(target, from) {
			e.noteStore(keys, vs)
		}
		e.setItem(e.eval(target.Kids[0]), keys, vs)
	default:
		e.doubt("an assignment to something that is no variable")
	}
}

func (e *reader) list(n *Node) values {
	o := e.objectAt(n, "")
	for i, item := range n.Kids {
		if item.Kind == Spread {
			e.raise(&o.loose)
			e.store(o, &o.rest, e.elements(e.eval(item.Kids[0])))
		} else {
			e.store(o, o.field(strconv.Itoa(i)), e.eval(item))
		}
	}
	// A set has no order.
	if n.Text != "" {
		e.raise(&o.loose)
	}
	return o.value()
}

func (e *reader) record(n *Node) values {
	o := e.objectAt(n, "")
	o.isRecord = true
	for _, item := range n.Kids {
		if item.Kind == Spread {
			e.escape(e.union(e.eval(item.Kids[0]), o.value()))
			continue
		}
		keys, vs := e.eval(item.Kids[0]), e.eval(item.Kids[1])
		e.noteStore(keys, vs)
		e.setItem(o.value(), keys, vs)
	}
	return o.value()
}

// load returns a module.
func (e *reader) load(module string) values {
	name := e.canonical(strings.TrimPrefix(module, "node:"))
	top, _, _ := strings.Cut(name, ".")
	switch {
	case !isKnown(module) || name == globalModule:
	case e.isModule(name):
		e.Imports = addNew(e.Imports, top)
		return one(isNamed, name)
	case e.OpenMembers && strings.HasSuffix(module, ".json") && strings.IndexAny(module, "./") == 0:
		if module[0] == '.' && e.File != "" {
			module = parentOf(e.File) + "/" + module
		}
		e.touch(Read, one(isText, module))
		return data()
	case e.OpenMembers && strings.HasSuffix(module, "/package.json") && !strings.ContainsAny(module, ":#") && !strings.Contains(module, ".."):
		e.touch(Read, one(isText, "node_modules/"+module))
		return data()
	case !e.IsStandard(top) && !e.IsPackage(top) && e.IsProject(module, e.texts(e.search.values)):
		if e.RunsProject = true; !e.OpenMembers {
			for part := range strings.SplitSeq(strings.TrimPrefix(module, top), ".") {
				e.projectMember(part)
			}
		}
		return one(isProject, "")
	}
	return e.doubt("the module %s", module)
}

func addNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
