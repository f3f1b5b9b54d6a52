package parse

import "github.com/guardexec/guardexec/parse/internal/value"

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
			if tiedTo(name) != "" && c.inZsh() {
				name = tiedTo(name)
			}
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
