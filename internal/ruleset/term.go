package ruleset

import (
	"reflect"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Term converts a value to the Rego form of its JSON, except that nil lists
// and maps become empty ones: a rule that reads a null fails silently. It
// takes a fraction of the time of a trip through JSON.
func Term(value any) *ast.Term { return term(reflect.ValueOf(value)) }

func term(value reflect.Value) *ast.Term {
	switch value.Kind() {
	case reflect.String:
		return ast.InternedTerm(value.String())
	case reflect.Bool:
		return ast.InternedTerm(value.Bool())
	case reflect.Int:
		return ast.InternedTerm(int(value.Int()))
	case reflect.Slice:
		if value.Len() == 0 {
			return ast.InternedEmptyArray
		}
		items := make([]*ast.Term, value.Len())
		for i := range items {
			items[i] = term(value.Index(i))
		}
		return ast.ArrayTerm(items...)
	case reflect.Map:
		if value.Len() == 0 {
			return ast.InternedEmptyObject
		}
		items := make([][2]*ast.Term, 0, value.Len())
		for entry := value.MapRange(); entry.Next(); {
			items = append(items, ast.Item(term(entry.Key()), term(entry.Value())))
		}
		return ast.ObjectTerm(items...)
	case reflect.Struct:
		layout := layoutOf(value.Type())
		if value.IsZero() {
			return layout.zero
		}
		return layout.object(value)
	}
	panic("the policy input has a field of type " + value.Type().String())
}

// layout is what stays the same between values of one struct type.
type layout struct {
	fields []int
	keys   []*ast.Term
	zero   *ast.Term
}

var layouts sync.Map

func layoutOf(structType reflect.Type) *layout {
	if known, ok := layouts.Load(structType); ok {
		return known.(*layout)
	}
	l := new(layout)
	for field := range structType.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" && field.IsExported() {
			l.fields, l.keys = append(l.fields, field.Index[0]), append(l.keys, ast.StringTerm(name))
		}
	}
	l.zero = l.object(reflect.Zero(structType))
	layouts.Store(structType, l)
	return l
}

func (l *layout) object(value reflect.Value) *ast.Term {
	items := make([][2]*ast.Term, len(l.keys))
	for i, key := range l.keys {
		items[i] = ast.Item(key, term(value.Field(l.fields[i])))
	}
	return ast.ObjectTerm(items...)
}
