package parse

import (
	"slices"
	"strings"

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
	r.trace(a.values...)
	switch {
	case r.inZsh() && r.assignInZsh(a):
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
