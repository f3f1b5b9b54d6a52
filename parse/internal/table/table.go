// Package table provides an immutable map that is cheap to copy and to merge
// with a close relative, as the two sides of a branch are.
package table

import "slices"

const fanout = 8

// A Table maps names to pointers. The zero Table is empty, and two Tables are
// equal under == if neither has changed since one was copied from the other.
type Table[T any] struct{ root *node[T] }

type node[T any] struct {
	children [fanout]*node[T]
	entries  []entry[T] // sorted by name; only in leaves
}

type entry[T any] struct {
	name  string
	value *T
}

// levels gives 512 leaves, which keeps them short at the limit on commands.
const levels = 3

// hash is FNV-1a, so that iteration order is the same in every process.
func hash(name string) uint32 {
	h := uint32(2166136261)
	for i := range len(name) {
		h = (h ^ uint32(name[i])) * 16777619
	}
	return h ^ h>>16
}

// Empty reports whether nothing was ever set.
func (t Table[T]) Empty() bool { return t.root == nil }

// Get returns the value of name, or nil.
func (t Table[T]) Get(name string) *T {
	n := t.root
	if n == nil {
		return nil
	}
	for h, level := hash(name), 0; level < levels; h, level = h/fanout, level+1 {
		if n = n.children[h%fanout]; n == nil {
			return nil
		}
	}
	for _, e := range n.entries {
		if e.name == name {
			return e.value
		}
	}
	return nil
}

// With returns a table in which name has the value; nil removes it.
func (t Table[T]) With(name string, value *T) Table[T] {
	if t.Get(name) == value {
		return t
	}
	return Table[T]{t.root.with(entry[T]{name, value}, hash(name), 0)}
}

func (n *node[T]) with(e entry[T], h uint32, level int) *node[T] {
	var changed node[T]
	if n != nil {
		changed = *n
	}
	if level < levels {
		changed.children[h%fanout] = changed.children[h%fanout].with(e, h/fanout, level+1)
		return &changed
	}
	entries := slices.Clone(changed.entries)
	i := 0
	for i < len(entries) && entries[i].name < e.name {
		i++
	}
	switch {
	case e.value == nil:
		entries = slices.Delete(entries, i, i+1)
	case i < len(entries) && entries[i].name == e.name:
		entries[i] = e
	default:
		entries = slices.Insert(entries, i, e)
	}
	changed.entries = entries
	return &changed
}

// Differences calls visit for each name that has different values in t and
// other. A missing value is nil. Parts that the tables share cost nothing.
func (t Table[T]) Differences(other Table[T], visit func(name string, mine, theirs *T)) {
	differences(t.root, other.root, visit)
}

func differences[T any](a, b *node[T], visit func(string, *T, *T)) {
	if a == b {
		return
	}
	var none node[T]
	if a == nil {
		a = &none
	}
	if b == nil {
		b = &none
	}
	for i := range fanout {
		differences(a.children[i], b.children[i], visit)
	}
	for x, y := a.entries, b.entries; len(x)+len(y) > 0; {
		switch {
		case len(y) == 0 || len(x) > 0 && x[0].name < y[0].name:
			visit(x[0].name, x[0].value, nil)
			x = x[1:]
		case len(x) == 0 || y[0].name < x[0].name:
			visit(y[0].name, nil, y[0].value)
			y = y[1:]
		default:
			if x[0].value != y[0].value {
				visit(x[0].name, x[0].value, y[0].value)
			}
			x, y = x[1:], y[1:]
		}
	}
}

// Each calls visit for every entry.
func (t Table[T]) Each(visit func(name string, value *T)) {
	t.Differences(Table[T]{}, func(name string, value, _ *T) { visit(name, value) })
}
