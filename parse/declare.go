package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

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
		if w := asWord(a); w != nil && (a.Name == nil || !c.inZsh()) {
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
	case c.Program == "local" && !c.call.inFunction() && !c.inZsh():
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
	// Given only the name of a variable that is set, zsh prints it.
	if len(a.values) == 0 && !a.isArray && d.flags == "" && d.add == 0 && c.inZsh() && !c.call.inFunction() {
		c.printVariables([]assignment{a}, true)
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
