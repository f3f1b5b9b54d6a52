package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/spec"
	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// An assignment is NAME=value or one of its relatives, with its words expanded.
type assignment struct {
	name string
	// index is set for one element of an array.
	index *value.Value
	// values holds one value, or with isArray any number. Without either the
	// name stands alone, as in "export NAME".
	values           []value.Value
	isArray, appends bool
	keyed            bool
	at               extent
}

func (r *run) expandAssignment(a *syntax.Assign) assignment {
	e := assignment{name: a.Name.Value, appends: a.Append, at: r.src.extentOf(a)}
	if a.Index != nil {
		index := r.subscript(e.name, a.Index)
		e.index = &index
	}
	switch {
	case a.Array != nil:
		e.isArray, r.inArray = true, true
		defer func() { r.inArray = false }()
		for _, elem := range a.Array.Elems {
			if elem.Index == nil {
				e.values = append(e.values, valuesOf(r.words([]*syntax.Word{elem.Value}))...)
				continue
			}
			// Bash expands these subscripts twice.
			if key, ok := elem.Index.(*syntax.Word); ok && r.attributesOf(e.name)&associative != 0 {
				if k := r.text(key); !k.Known() && !k.Trusted() || strings.ContainsAny(k.Text, "$`") {
					r.plainName(k.Text, e.at)
				}
			} else {
				r.arithmetic(elem.Index)
			}
			e.values, e.keyed = append(e.values, r.assignedText(elem.Value)), true
		}
	case !a.Naked:
		e.values = []value.Value{r.withheld(e.name, r.assignedText(a.Value))}
	}
	return e
}

// withheld hides a credential that a file on disk assigns, as a sourced .env
// does, since the facts are logged. A path is kept, as it may be acted on.
func (r *run) withheld(name string, v value.Value) value.Value {
	if r.src.path == "" || !v.Known() || v.Text == "" || strings.ContainsAny(v.Text[:1], "/.") || !isCredential(name, v.Text) {
		return v
	}
	r.withholds = true
	return inheritedHole(name).With(r.provenance.ofVariable(name))
}

func (r *run) assign(a assignment) {
	switch {
	case a.isArray:
		var attrs attributes
		if a.appends {
			old := r.binding(a.name)
			a.values, attrs = slices.Concat(old.values, a.values), old.attrs&unordered
			r.spend(len(a.values) / 8)
		}
		if a.keyed || r.attributesOf(a.name)&associative != 0 {
			attrs = unordered
		}
		r.setArray(a.name, a.values, attrs, a.at)
	case len(a.values) == 0:
	case a.index != nil:
		v := a.values[0]
		if a.appends {
			v = value.Concat(value.Cover("$"+a.name, append([]value.Value{{}}, r.binding(a.name).values...)...), v)
		}
		r.setElement(a.name, *a.index, v, a.at)
	case a.appends && r.attributesOf(a.name)&integer != 0:
		r.evaluate(a.values[0], a.at)
		r.set(a.name, value.Unknown("$"+a.name, value.Number), a.at)
	case a.appends:
		// Appending to an unset variable is the usual way to start one.
		old, _, _ := r.setting(a.name)
		r.set(a.name, value.Concat(old, a.values[0]), a.at)
	default:
		r.set(a.name, a.values[0], a.at)
	}
}

func (r *run) setElement(name string, index, v value.Value, at extent) {
	i, known := number(index)
	r.store(name, v, at, func(b binding, v value.Value) binding {
		r.spend(len(b.values) / 8)
		b.values = slices.Clone(b.values)
		switch {
		case known && b.countable() && 0 <= i && i < len(b.values):
			b.values[i] = v
		case known && b.countable() && i == len(b.values):
			b.values = append(b.values, v)
		default:
			b.values, b.attrs = mergeValues("$"+name, b.values, []value.Value{v}, maxBraceWords), b.attrs|unordered
		}
		return b
	})
}

// setNamed assigns to a variable or element that an argument names.
func (c *command) setNamed(name, v value.Value) {
	switch variable, isElement, ok := c.variableReference(name, c.at); {
	case ok && isElement:
		c.setElement(variable, value.Unknown("…", value.Number), v, c.at)
	case ok:
		c.set(variable, v, c.at)
	}
}

func (r *run) addAttributes(name string, add, remove attributes) {
	if add|remove != 0 {
		r.update(name, func(b binding) binding {
			b.attrs = b.attrs&^remove | add
			return b
		})
	}
}

// A declaration is one use of declare or a relative.
type declaration struct {
	add, remove attributes
	flags       string
	named       bool
}

// declareClause follows declare, export, local, readonly and typeset as the
// parser sees them. Bash expands all the words before it assigns any.
func (c *command) declareClause(clause *syntax.DeclClause) outcome {
	if clause.Variant.Value == "nameref" || c.funcs.Get(clause.Variant.Value) != nil {
		c.notFollowed(c.at, clause.Variant.Value+" is not the built-in that it looks like here; use another name")
	}
	c.asBuiltin(clause.Variant.Value, spec.ShellState)
	var d declaration
	var assignments []assignment
	var args []value.Value
	for _, a := range clause.Args {
		if w := asWord(a); w != nil {
			words := valuesOf(c.words([]*syntax.Word{w}))
			args, assignments = append(args, words...), append(assignments, c.readDeclared(&d, words)...)
			continue
		}
		if d.named = true; a.Array != nil && d.add&associative != 0 {
			c.addAttributes(a.Name.Value, associative|unordered, 0)
		}
		e := c.expandAssignment(a)
		arg := value.Of(e.name)
		if !a.Naked {
			arg = value.Concat(arg, value.Of("="), value.Join(e.values, " "))
		}
		args, assignments = append(args, arg), append(assignments, e)
	}
	c.setArguments(args)
	return c.declare(d, assignments)
}

// asWord returns an argument of a declaration that bash expands as an ordinary
// word: one without a name, or with braces to expand.
func asWord(a *syntax.Assign) *syntax.Word {
	if a.Name == nil || a.Value == nil {
		return a.Value
	}
	if !syntax.SplitBraces(&syntax.Word{Parts: a.Value.Parts}) {
		return nil
	}
	start := *a.Name
	switch {
	case a.Index != nil:
		start.Value += "[$]=" // not followed, and reported as such
	case a.Append:
		start.Value += "+="
	default:
		start.Value += "="
	}
	return &syntax.Word{Parts: append([]syntax.WordPart{&start}, a.Value.Parts...)}
}

// readDeclared reads options, and assignments that are only text.
func (c *command) readDeclared(d *declaration, args []value.Value) []assignment {
	var assignments []assignment
	for _, arg := range args {
		if !d.named && arg.Is("--") {
			continue
		}
		if !d.named && arg.Known() && len(arg.Text) > 1 && (arg.Text[0] == '-' || arg.Text[0] == '+') {
			for _, letter := range []byte(arg.Text[1:]) {
				c.checkOption(letter)
			}
			d.addFlags(arg.Text)
			continue
		}
		d.named = true
		target, v, hasValue := arg.Cut("=")
		a := assignment{at: c.at, appends: strings.HasSuffix(target.Text, "+")}
		if arg.Many && arg.Has(value.Wild) {
			target = arg
		}
		name, isElement, ok := c.variableReference(target.TrimRight("+"), c.at)
		if a.name = name; hasValue {
			a.values = []value.Value{v}
		}
		if isElement {
			index := value.Unknown("…", value.Number)
			a.index = &index
		}
		if ok {
			assignments = append(assignments, a)
		}
	}
	return assignments
}

func (d *declaration) addFlags(flags string) {
	var attrs attributes
	for _, letter := range flags[1:] {
		attrs |= map[rune]attributes{
			'x': exported, 'r': readonly, 'i': integer, 'l': recased, 'u': recased, 'c': recased, 'A': associative | unordered,
		}[letter]
	}
	if flags[0] == '+' {
		d.remove |= attrs & (exported | integer)
		return
	}
	d.add, d.flags = d.add|attrs, d.flags+flags[1:]
}

func (d *declaration) has(letters string) bool { return strings.ContainsAny(d.flags, letters) }

func (c *command) declare(d declaration, assignments []assignment) outcome {
	switch {
	case d.has("fF"):
		return c.declareFunctions(d, assignments)
	case !d.named || d.has("p") && c.Program != "export" && c.Program != "readonly":
		return c.printVariables(assignments, d.named)
	case c.Program == "export" && d.has("n"):
		d.remove |= exported
	case c.Program == "export":
		d.add |= exported
	case c.Program == "readonly":
		d.add |= readonly
	case d.has("nI"):
		c.notFollowed(c.at, "a name reference makes one variable stand for another; use the variable itself")
	case c.Program == "local" && !c.call.inFunction():
		return fails(c.state)
	}
	for _, a := range assignments {
		c.declareOne(d, a)
	}
	if d.flags != "" {
		return either(c.state)
	}
	return succeeds(c.state)
}

func (c *command) declareOne(d declaration, a assignment) {
	isArray := d.has("aA") || c.attributesOf(a.name)&(array|unordered) != 0
	if v := value.Join(a.values, " "); isArray && !a.isArray && (strings.HasPrefix(v.Text, "(") || startsWild(v) || v.Has(value.Odd)) {
		c.notFollowed(a.at, "bash expands a quoted array again, which can run commands; leave out the quotes")
	}
	touched := c.vars.Get(a.name) != nil
	isLocal := c.call.inFunction() && c.Program != "export" && c.Program != "readonly" && !d.has("g")
	if isLocal {
		c.makeLocal(a.name)
	} else if d.has("g") && c.call != nil {
		c.call.mayBeHidden(c, a)
	}
	if d.has("aA") {
		d.add |= array
	}
	c.addAttributes(a.name, d.add&^readonly, d.remove)
	c.assign(a)
	c.addAttributes(a.name, d.add&readonly, 0)
	if len(a.values) == 0 && !a.isArray && (d.add&exported != 0 && touched || isLocal && a.name == "PATH") {
		if v, _, set := c.setting(a.name); set || isLocal {
			c.assigned = append(c.assigned, Variable{Name: a.name, Value: v.String(), Known: v.Known(), Exported: true})
		}
	}
}

// mayBeHidden reports a global assignment to a name that is also a local.
func (a *activation) mayBeHidden(c *command, assigned assignment) {
	for ; a != nil; a = a.outer {
		if slices.Contains(a.locals, assigned.name) {
			c.notFollowed(assigned.at, "this sets a global that a local variable hides; use another name")
		}
	}
}

func (c *command) declareFunctions(d declaration, assignments []assignment) outcome {
	c.protected = c.protected || c.Program == "readonly" || d.has("r")
	for _, a := range assignments {
		if fn := c.funcs.Get(a.name); fn != nil && (c.Program == "export" || d.has("x")) {
			c.funcs = c.funcs.With(a.name, &function{fn.definitions, fn.optional, true})
		}
	}
	if c.Program != "export" {
		c.printUnknown()
	}
	return either(c.state)
}

// printVariables follows a declaration that only shows variables.
func (c *command) printVariables(assignments []assignment, named bool) outcome {
	if !named {
		c.Effects = []string{string(spec.DumpsEnvironment)}
	}
	for _, a := range assignments {
		c.expanded = c.expanded.Union(value.TaintOf(c.binding(a.name).values))
	}
	c.printUnknown()
	return either(c.state)
}

func (c *command) let(clause *syntax.LetClause) {
	for _, expr := range clause.Exprs {
		if w, ok := expr.(*syntax.Word); ok {
			c.letText(c.text(w))
		} else {
			c.arithmetic(expr)
		}
	}
}

// letText evaluates a quoted argument of let, which may start with an assignment.
func (c *command) letText(v value.Value) {
	target, rest, assigns := v.Cut("=")
	name := strings.Trim(target.Text, " +-*/%")
	if !syntax.ValidName(name) || strings.HasPrefix(rest.Text, "=") || !assigns && name == strings.TrimSpace(v.Text) {
		c.evaluate(v, c.at)
		return
	}
	c.evaluate(target, c.at)
	c.evaluate(rest, c.at)
	c.set(name, value.Unknown("$"+name, value.Number), c.at)
}

func (c *command) unsetNames(args []value.Value) outcome {
	flags, names := c.readOptions(args, "")
	for _, arg := range names {
		if flags.has('f') || !flags.has('v') && c.funcs.Get(arg.Text) != nil {
			if fn := c.funcs.Get(arg.Text); fn != nil {
				c.funcs = c.funcs.With(arg.Text, fn.merge(nil))
			}
			if !arg.Known() {
				c.plainName(arg.Text, c.at)
			}
			if flags.has('f') {
				continue
			}
		}
		switch name, isElement, ok := c.variableReference(value.Of(arg.String()), c.at); {
		case ok && isElement:
			c.addAttributes(name, unordered, 0)
		case ok:
			c.unset(name)
			c.revealOuter(name)
			if name == "PATH" {
				c.assigned = append(c.assigned, Variable{Name: name, Known: true, Exported: true})
			}
		}
	}
	return either(c.state)
}

// revealOuter allows for unset uncovering the variable that a caller's local hid.
func (r *run) revealOuter(name string) {
	for a := r.call; a != nil; a = a.outer {
		if outer := r.vars.Get(a.shadowName(name)); outer != nil && a != r.call {
			r.vars = r.vars.With(name, r.lookup(r.state, name).merge(name, only(binding{}).overlay(outer), maxAlternatives))
		}
	}
}
