package code

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/lazy"
)

// className finds a member that is spelled as a class is, which may be imported and shown.
var className = lazy.Regexp(`\.[A-Z][A-Za-z0-9]*[a-z][A-Za-z0-9]*$`)

func parentName(name string) string { return name[:max(strings.LastIndexByte(name, '.'), 0)] }

// named returns what a module's member is.
func (e *reader) named(n *Node, name string) values {
	name = e.canonical(name)
	switch role := e.Role(name); {
	case roles[role].is != nil:
		return roles[role].is(e, n)
	case role == "" && e.IsPackage(parentName(name)) && className().MatchString(name):
		return one(isSealed, name)
	case role == "refused" || role == "" && !e.isModule(name):
		return e.doubt("%s", shortName(name))
	}
	return one(isNamed, name)
}

// isHarmless reports whether a function may be called with any arguments, unseen.
func (e *reader) isHarmless(name string) bool {
	return roles[e.Role(name)].harmless || e.Globals.has(name) && roles[e.Role(globalModule+"."+name)].harmless && name != "Object"
}

// ownsMembers reports whether a value's members are listed under its name, unlike those of data.
func (e *reader) ownsMembers(v value) bool {
	return v.sort == isNamed && (e.isModule(v.text) || !e.isHarmless(v.text))
}

func (e *reader) member(n *Node, of values, name string) values {
	return e.each(of, func(v value) values {
		switch {
		case e.About.has(name) && v.sort != isEnvironment && !e.OpenMembers:
			return data()
		case e.OpenMembers && v.sort == isNamed && name == "default":
			return values{v}
		case e.ownsMembers(v):
			return e.named(n, v.text+"."+name)
		case v.sort == isEnvironment && e.OpenMembers:
			return e.getenv(one(isText, name))
		case name == "__class__":
			return one(isSealed, "a type")
		case v.sort == isEnvironment || v.sort == isSealed || e.RefusedMembers.match(name):
			return e.doubt(".%s", name)
		case v.sort == isProject:
			return e.projectMember(name)
		case e.OpenMembers && name == "length" && (v.object == nil || !v.object.isRecord):
			if v.sort == isText || v.sort == isObject {
				return one(isNumber, AnyNumber)
			}
			return data()
		case v.text == ownStream && v.sort == isHandle && (name == "fd" || name == "buffer"):
			return values{v}
		case e.OpenMembers && v.sort == isObject:
			return e.item(v.object, value{sort: isText, text: name})
		case e.OpenMembers:
			return data()
		}
		switch role := roles[e.Role("."+name)]; {
		case role.part != nil:
			return role.part(e, v)
		case role.harmless:
			e.escapeReceiver(v)
			return data()
		case role.call != nil || e.Role("."+name) == "refused" || strings.HasPrefix(name, "to_"):
			return one(isSealed, "."+name)
		}
		e.escapeReceiver(v)
		return one(isField, "."+name)
	})
}

// escapeReceiver is for a value whose method is not followed.
func (e *reader) escapeReceiver(v value) {
	if v.sort == isObject || v.sort == isFunction {
		e.escape(values{v})
	}
}

func (e *reader) projectMember(name string) values {
	if e.RefusedProject.match(strings.ToLower(name)) || e.RefusedMembers.match(name) && !isPrivate(name) {
		return e.doubt("%s, from the project's code", name)
	}
	return one(isProject, "")
}

// isPrivate tells a name such as _helper from the language's own, such as __dict__.
func isPrivate(name string) bool {
	return strings.HasPrefix(name, "_") && !strings.HasPrefix(name, "__")
}

func isKey(key value) bool { return (key.sort == isText || key.sort == isNumber) && isKnown(key.text) }

func (e *reader) index(n *Node, of, keys values) values {
	e.show(keys)
	return e.each(of, func(v value) values {
		if v.sort == isEnvironment {
			return e.getenv(keys)
		}
		return e.each(keys, func(key value) values {
			if e.OpenMembers && key.sort == isText && isKey(key) {
				return e.member(n, values{v}, key.text)
			}
			anyMember := e.OpenMembers && key.sort != isNumber
			e.fetchesAnyMember = e.fetchesAnyMember || anyMember
			switch {
			case v.sort == isObject && key.sort == isHandle && key.text == sliceKey:
				return e.slice(n, v)
			case v.sort == isObject && anyMember:
				return e.union(e.contents(v.object), one(isHandle, ""))
			case v.sort == isObject:
				return e.item(v.object, key)
			case v.sort == isProject && !anyMember && key.sort == isText:
				return e.projectMember(key.text)
			case v.sort == isProject && !anyMember || v.sort == isField || v.sort == isSealed:
				return values{v}
			case v.sort == isProject || e.ownsMembers(v):
				return e.doubt("a member whose name cannot be known")
			}
			return data()
		})
	})
}

func (e *reader) item(o *object, key value) values {
	if c := o.fields[key.text]; isKey(key) && c != nil && (o.isRecord || !o.loose) {
		return e.union(c.values, o.rest.values)
	}
	// It may be inherited. A number in quotes is still a position.
	if e.OpenMembers && key.sort == isText && strings.Trim(key.text, "0123456789") != "" {
		return e.union(o.rest.values, one(isHandle, ""))
	}
	return e.contents(o)
}

// sliceKey is the operator, and marks the value, of a subscript such as 1:3.
const sliceKey = ":"

func (e *reader) slice(n *Node, v value) values {
	items := e.elements(values{v})
	// sys.argv[1:] leaves out the interpreter's own word.
	if bounds := n.Kids[1].Kids; len(bounds) == 2 && bounds[0].Kind == Number && bounds[0].Text == "1" && !v.object.loose && !v.object.isRecord {
		items = nil
		for i := 1; i < len(v.object.fields); i++ {
			items = e.union(items, e.nth(values{v}, i))
		}
	}
	return e.listOf(n, "slice", items)
}

func (e *reader) setMember(of values, name string, vs values) {
	key := one(isText, name)
	e.noteStore(key, vs)
	if e.OpenMembers {
		e.setItem(slices.DeleteFunc(slices.Clone(of), func(v value) bool { return v.sort == isNamed && e.Role(v.text+"."+name) == "value" }), key, vs)
		return
	}
	if e.escape(vs); e.RefusedMembers.match(name) || has(of, isNamed, isEnvironment, isSealed) {
		e.doubt("an assignment to .%s", name)
	}
}

func (e *reader) setItem(of, keys, vs values) {
	e.escape(slices.DeleteFunc(slices.Clone(keys), func(key value) bool { return key.sort == isField && !has(of, isObject) }))
	for _, v := range of {
		o := v.object
		if has(values{v}, isEnvironment, isSealed) || v.sort == isNamed && (e.OpenMembers || e.ownsMembers(v)) {
			e.doubt("a change to a module or the environment")
		}
		for _, key := range keys {
			if e.work++; e.OpenMembers && key.sort == isText && e.RefusedMembers.match(key.text) {
				e.doubt("an assignment to .%s", key.text)
			}
			switch {
			case o == nil:
				e.escape(vs)
			case o.isRecord && isKey(key):
				e.put(&o.keys, values{key})
				e.store(o, o.field(key.text), vs)
			default:
				e.raise(&o.loose)
				e.put(&o.keys, values{key})
				e.store(o, &o.rest, vs)
				if key.text == sliceKey {
					e.store(o, &o.rest, e.elements(vs))
				}
			}
		}
	}
}

// noteStore records the keys under which a function may be stored.
func (e *reader) noteStore(keys, vs values) {
	if !e.OpenMembers || only(vs, isText, isNumber, isConstant, isObject) {
		return
	}
	for _, key := range keys {
		if isKey(key) {
			e.stored = addNew(e.stored, key.text)
		} else if key.sort != isNumber {
			e.stored = addNew(e.stored, AnyText)
		}
	}
}

// keepsKey reports whether an assignment is like a[k] = b[k] || [], which gives nothing a new name.
func keepsKey(target, from *Node) bool {
	switch {
	case from == nil:
		return false
	case from.Kind == Either:
		return !slices.ContainsFunc(from.Kids, func(kid *Node) bool { return !keepsKey(target, kid) })
	case from.Kind == Index:
		return sameVariable(target.Kids[1], from.Kids[1]) && (from.Kids[0].Kind == Name || from.Kids[0].Kind == Member && from.Kids[0].Kids[0].Kind == Name)
	}
	return slices.Contains([]Kind{List, Record, Number, String, Constant}, from.Kind)
}

func sameVariable(a, b *Node) bool {
	return a.Kind == b.Kind && a.Text == b.Text && (a.Kind == Name || a.Kind == Member && sameVariable(a.Kids[0], b.Kids[0]))
}

func (e *reader) getenv(names values) values {
	return e.each(names, func(name value) values {
		if name.sort != isText || !isKey(name) {
			return e.doubt("a variable whose name cannot be known")
		}
		e.Variables = addNew(e.Variables, name.text)
		return one(isText, e.Getenv(name.text))
	})
}
