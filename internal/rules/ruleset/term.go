package ruleset

import (
	"reflect"
	"slices"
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
	case reflect.Interface: // decoded JSON
		return ast.NewTerm(ast.MustInterfaceToValue(value.Interface()))
	case reflect.Struct:
		return layoutOf(value.Type()).object(value)
	}
	panic("the policy input has a field of type " + value.Type().String())
}

// layout is what stays the same between values of one struct type.
type layout struct {
	fields []int
	// blank holds the keys, each with its empty value, and empty is their object.
	// Most commands have several empty paths, which can all be that one.
	blank [][2]*ast.Term
	empty *ast.Term
}

var layouts sync.Map

func layoutOf(structType reflect.Type) *layout {
	if known, ok := layouts.Load(structType); ok {
		return known.(*layout)
	}
	l := new(layout)
	for field := range structType.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" && field.IsExported() {
			l.fields = append(l.fields, field.Index[0])
			l.blank = append(l.blank, ast.Item(ast.StringTerm(name), term(reflect.Zero(field.Type))))
		}
	}
	l.empty = ast.ObjectTerm(l.blank...)
	layouts.Store(structType, l)
	return l
}

func (l *layout) object(value reflect.Value) *ast.Term {
	if value.IsZero() {
		return l.empty
	}
	items := slices.Clone(l.blank)
	for i, field := range l.fields {
		items[i][1] = term(value.Field(field))
	}
	if slices.Equal(items, l.blank) {
		return l.empty
	}
	return ast.ObjectTerm(items...)
}
