package audit

import (
	"reflect"
	"slices"
	"strings"
)

const maxElements = 256

// limits bound the size of each text and the length of each list.
type limits struct{ text, elements int }

// clip shortens the fields that are past the limits, and names them in Cut.
// It goes by type, so that a new field is bounded without being listed here.
func (r *Record) clip(to limits) {
	for field, value := range reflect.ValueOf(r).Elem().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "command" || name == "input" || name == "votes" || name == "cut" || value.IsZero() {
			continue
		}
		if clipped, cut := to.apply(value); cut {
			value.Set(clipped)
			r.noteCut(name)
		}
	}
}

// apply returns a copy of value within the limits, since the original is the caller's.
func (l limits) apply(value reflect.Value) (clipped reflect.Value, cut bool) {
	within := func(part reflect.Value) reflect.Value {
		part, partCut := l.apply(part)
		cut = cut || partCut
		return part
	}
	clipped = reflect.New(value.Type()).Elem()
	clipped.Set(value)
	switch value.Kind() {
	case reflect.String:
		if text := value.String(); len(text) > l.text {
			clipped.SetString(text[:runeStart(text, l.text)] + "…")
			cut = true
		}
	case reflect.Struct:
		for field, inner := range clipped.Fields() {
			if field.IsExported() {
				inner.Set(within(inner))
			}
		}
	case reflect.Slice:
		cut = value.Len() > l.elements
		clipped.SetZero()
		for i := range min(value.Len(), l.elements) {
			clipped.Set(reflect.Append(clipped, within(value.Index(i))))
		}
	case reflect.Map:
		cut = value.Len() > l.elements
		keys := value.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		clipped.Set(reflect.MakeMap(value.Type()))
		for _, key := range keys[:min(len(keys), l.elements)] {
			clipped.SetMapIndex(within(key), within(value.MapIndex(key)))
		}
	}
	return clipped, cut
}
