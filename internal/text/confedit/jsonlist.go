package confedit

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/tailscale/hujson"
)

// list treats an object and an array alike, as items between brackets. For any
// other value it is empty and closing is nil.
type list struct {
	object *hujson.Object
	array  *hujson.Array
	// closing is the space and comments before the closing bracket.
	closing *hujson.Extra
}

// layout is how a value is laid out: over several lines, from this
// indentation, or on one.
type layout struct {
	multiline bool
	indent    string
}

func listOf(value *hujson.Value) list {
	switch container := value.Value.(type) {
	case *hujson.Object:
		return list{object: container, closing: &container.AfterExtra}
	case *hujson.Array:
		return list{array: container, closing: &container.AfterExtra}
	}
	return list{}
}

func (l list) len() int {
	switch {
	case l.object != nil:
		return len(l.object.Members)
	case l.array != nil:
		return len(l.array.Elements)
	}
	return 0
}

func (l list) value(i int) *hujson.Value {
	if l.object != nil {
		return &l.object.Members[i].Value
	}
	return &l.array.Elements[i]
}

// lead returns the space and comments before item i, or closing past the last.
func (l list) lead(i int) *hujson.Extra {
	switch {
	case i == l.len():
		return l.closing
	case l.object != nil:
		return &l.object.Members[i].Name.BeforeExtra
	}
	return &l.array.Elements[i].BeforeExtra
}

// find returns the index of an item, or -1. Of members with one name it picks
// the last, as JavaScript does.
func (l list) find(step string) int {
	if l.object != nil {
		for i, member := range slices.Backward(l.object.Members) {
			if member.Name.Value.(hujson.Literal).String() == step {
				return i
			}
		}
	} else if i, err := strconv.Atoi(step); err == nil && i < l.len() {
		return i
	}
	return -1
}

func (l list) layoutOf(i int, outer layout) layout {
	if indent, ok := indentAfter(*l.lead(i)); ok {
		return layout{multiline: true, indent: indent}
	}
	return layout{indent: outer.indent}
}

// add appends a null item in the style of its neighbour. A comment on the
// neighbour's line stays there.
func (l list) add(name string, outer layout, eol, unit string) (*hujson.Value, layout) {
	item, place := hujson.Value{Value: hujson.Literal("null")}, layout{outer.multiline, outer.indent + unit}
	count := l.len()
	if count > 0 {
		place = l.layoutOf(count-1, outer)
		if l.value(count-1).AfterExtra != nil {
			item.AfterExtra = hujson.Extra{} // keeps the trailing comma
		}
	}
	var lead hujson.Extra
	if place.multiline {
		comments, space := splitLastBreak(*l.closing)
		if count == 0 && len(space) == 0 {
			space = hujson.Extra(eol + outer.indent)
		}
		lead, *l.closing = slices.Concat(comments, hujson.Extra(eol+place.indent)), space
	}
	if l.object != nil {
		if place.multiline {
			item.BeforeExtra = hujson.Extra(" ")
		}
		l.object.Members = append(l.object.Members, hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: item})
	} else {
		l.array.Elements = append(l.array.Elements, item)
	}
	*l.lead(count) = lead
	return l.value(count), place
}

// remove is the inverse of add. Comments before the item are kept.
func (l list) remove(i int) {
	lead, trailingComma := *l.lead(i), l.value(l.len()-1).AfterExtra != nil
	if l.object != nil {
		l.object.Members = slices.Delete(l.object.Members, i, i+1)
	} else {
		l.array.Elements = slices.Delete(l.array.Elements, i, i+1)
	}
	next := l.lead(i)
	kept, _ := splitLastBreak(lead)
	if !kept.IsValid() && !startsLine(*next) {
		kept = lead // a line comment needs its line end
	}
	*next = slices.Concat(kept, *next)
	if i == 0 || i < l.len() {
		return
	}
	if last := l.value(i - 1); !trailingComma {
		*next, last.AfterExtra = slices.Concat(last.AfterExtra, *next), nil
	} else if last.AfterExtra == nil {
		last.AfterExtra = hujson.Extra{}
	}
}

func startsLine(extra hujson.Extra) bool {
	return bytes.HasPrefix(extra, []byte("\n")) || bytes.HasPrefix(extra, []byte("\r\n"))
}

// splitLastBreak splits a final line end and the indentation after it off extra.
func splitLastBreak(extra hujson.Extra) (before, space hujson.Extra) {
	rest, found := bytes.CutSuffix(bytes.TrimRight(extra, " \t"), []byte("\n"))
	if !found {
		return extra, nil
	}
	at := len(bytes.TrimSuffix(rest, []byte("\r")))
	return extra[:at], extra[at:]
}

// indentAfter returns the indentation of what follows extra, if that starts a line.
func indentAfter(extra hujson.Extra) (string, bool) {
	_, space := splitLastBreak(extra)
	return string(bytes.TrimLeft(space, "\r\n")), len(space) > 0
}
