package code

import (
	"maps"
	"slices"
	"strconv"
)

type sort int

const (
	isData        sort = iota // any plain value
	isText                    // a string
	isPath                    // a pathlib.Path, or the like
	isNumber                  // its text is its value, or AnyNumber
	isConstant                // true, false or none
	isHandle                  // plain data that is no path, such as an open file
	isField                   // an unlisted member of data: a column, or a method that can act
	isSealed                  // can only be shown, as a type can
	isNamed                   // a module or function of the vocabulary
	isEnvironment             // all the variables
	isProject                 // anything that comes from the project's own code
	isFunction
	isObject
)

// A value is one thing that an expression may be.
type value struct {
	sort     sort
	text     string
	function *function
	object   *object
}

// values holds all that an expression may be. It is never changed in place.
type values []value

func one(s sort, text string) values { return values{{sort: s, text: text}} }

func data() values { return one(isData, "") }

// A cell gathers what a variable, or a part of an object, is ever given.
type cell struct {
	values values
	// growths counts the passes in which it grew, of which pass was the last.
	growths, pass int
}

// A cell that is past these limits takes further texts as unknown, so that loops end.
const (
	maxGrowths = 4
	maxValues  = 128
)

func (e *reader) put(c *cell, vs values) {
	for _, v := range vs {
		if e.work += len(c.values) / 8; slices.Contains(c.values, v) {
			continue
		}
		if c.growths >= maxGrowths || len(c.values) >= maxValues {
			switch v.sort {
			case isText, isPath:
				v.text = AnyText
			case isNumber:
				v.text = AnyNumber
			default:
			}
			if slices.Contains(c.values, v) {
				continue
			}
		}
		if c.pass != e.pass {
			c.pass, c.growths = e.pass, c.growths+1
		}
		c.values, e.changed = append(slices.Clip(c.values), v), true
	}
}

// union drops repeats.
func (e *reader) union(lists ...values) (all values) {
	for _, vs := range lists {
		for _, v := range vs {
			if e.work += 1 + len(all)/8; e.work < maxWork && !slices.Contains(all, v) {
				all = append(all, v)
			}
		}
	}
	return all
}

// each gathers what f makes of each value.
func (e *reader) each(vs values, f func(value) values) values {
	var lists []values
	for _, v := range vs {
		if e.work++; e.work < maxWork {
			lists = append(lists, f(v))
		}
	}
	return e.union(lists...)
}

func (e *reader) raise(flag *bool) {
	e.changed, *flag = e.changed || !*flag, true
}

// An object stands for the lists or records that one place in the code makes.
type object struct {
	isRecord bool
	// fields holds what is under known keys or positions, and rest the remainder.
	fields     map[string]*cell
	keys, rest cell
	// loose is set when items may have moved, and escaped when code that is not
	// followed may change it.
	loose, escaped bool
}

type site struct {
	node *Node
	part string
}

func (e *reader) objectAt(n *Node, part string) *object {
	if e.objects[site{n, part}] == nil {
		e.objects[site{n, part}] = &object{fields: map[string]*cell{}}
	}
	return e.objects[site{n, part}]
}

func (o *object) value() values { return values{{sort: isObject, object: o}} }

func (o *object) field(key string) *cell {
	if o.fields[key] == nil {
		o.fields[key] = &cell{}
	}
	return o.fields[key]
}

// store puts values into an object. They are still followed there, but must be fit to escape.
func (e *reader) store(o *object, c *cell, vs values) {
	for _, v := range vs {
		if v.sort != isObject && v.sort != isSealed || o.escaped {
			e.escape(values{v})
		}
	}
	e.put(c, vs)
}

// listOf returns a list of any number of the items.
func (e *reader) listOf(n *Node, part string, items values) values {
	o := e.objectAt(n, part)
	e.raise(&o.loose)
	e.store(o, &o.rest, items)
	return o.value()
}

// tupleOf returns a list of exactly these items.
func (e *reader) tupleOf(n *Node, part string, items ...values) values {
	o := e.objectAt(n, part)
	for i, item := range items {
		e.store(o, o.field(strconv.Itoa(i)), item)
	}
	return o.value()
}

func (e *reader) contents(o *object) values {
	lists := []values{o.rest.values}
	for _, key := range slices.Sorted(maps.Keys(o.fields)) {
		lists = append(lists, o.fields[key].values)
	}
	return e.union(lists...)
}

// elements returns what a loop over the values gets.
func (e *reader) elements(vs values) values {
	return e.each(vs, func(v value) values {
		switch {
		case v.sort == isObject && v.object.isRecord && !e.OpenMembers:
			return v.object.keys.values
		case v.sort == isObject && !v.object.isRecord:
			return e.contents(v.object)
		case v.sort == isProject || v.sort == isSealed:
			return values{v}
		case v.sort == isObject:
			e.escape(values{v})
		}
		e.show(values{v})
		return data()
	})
}

// nth returns what unpacking the values puts in one position.
func (e *reader) nth(vs values, i int) values {
	return e.each(vs, func(v value) values {
		if o := v.object; o != nil && !o.isRecord && !o.loose && o.fields[strconv.Itoa(i)] != nil {
			return e.union(o.fields[strconv.Itoa(i)].values, o.rest.values)
		}
		return e.elements(values{v})
	})
}

// show is for values that are looked at, as by print, but neither kept nor called.
func (e *reader) show(vs values) {
	for _, v := range vs {
		if v.sort == isEnvironment {
			e.doubt("a use of the whole environment")
		} else if v.sort == isNamed && e.Role(v.text) == "" && e.Role(globalModule+"."+v.text) == "" {
			e.doubt("%s used as a value", v.text)
		}
	}
}

// escape is for values that go where they are not followed, and may be called or changed there.
func (e *reader) escape(vs values) {
	for _, v := range vs {
		switch v.sort {
		case isEnvironment:
			e.show(values{v})
		case isField, isSealed:
			e.doubt("%s used as a value", v.text)
		case isNamed:
			if !e.isHarmless(v.text) {
				e.doubt("%s used as a value", shortName(v.text))
			}
		case isFunction:
			e.raise(&v.function.escaped)
		case isObject:
			if o := v.object; !o.escaped {
				e.raise(&o.escaped)
				e.raise(&o.loose)
				e.put(&o.rest, data())
				e.put(&o.keys, data())
				e.escape(e.contents(o))
			}
		default:
		}
	}
}

func has(vs values, sorts ...sort) bool {
	return slices.ContainsFunc(vs, func(v value) bool { return slices.Contains(sorts, v.sort) })
}

func only(vs values, sorts ...sort) bool {
	return !slices.ContainsFunc(vs, func(v value) bool { return !slices.Contains(sorts, v.sort) })
}
