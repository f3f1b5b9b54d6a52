package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/tomlfile"
)

// overlay copies the keys that one file sets onto the configuration.
//
// Tables merge key by key and maps entry by entry. A list replaces the one
// below it unless its field is tagged merge:"append".
type overlay struct {
	file   *tomlfile.File
	dir    string
	locked bool
	onto   *Config
}

func (o overlay) apply(layer *Config) {
	from := reflect.ValueOf(layer).Elem()
	o.resolvePaths(from)
	o.table(reflect.ValueOf(o.onto).Elem(), from, nil, !o.locked)
}

func (o overlay) table(onto, from reflect.Value, parent []string, permitted bool) {
	for field := range from.Type().Fields() {
		key := append(slices.Clone(parent), tomlfile.KeyOf(field))
		if !o.file.Defines(key...) {
			continue
		}
		target, value := onto.FieldByIndex(field.Index), from.FieldByIndex(field.Index)
		permitted := permitted || field.Tag.Get("user") == "always"
		switch {
		case field.Type.Kind() == reflect.Struct:
			o.table(target, value, key, permitted)
		case !permitted:
			o.ignore(key, target, value)
		case field.Type.Kind() == reflect.Map && !target.IsNil():
			for name, entry := range value.Seq2() {
				target.SetMapIndex(name, entry)
			}
		case field.Tag.Get("merge") == "append":
			target.Set(reflect.AppendSlice(target, value))
		default:
			target.Set(value)
		}
	}
}

func (o overlay) ignore(key []string, fixed, wanted reflect.Value) {
	if reflect.DeepEqual(fixed.Interface(), wanted.Interface()) {
		return
	}
	note := o.file.Errorf(key, "%s has no effect: %s sets locked = true", strings.Join(key, "."), o.onto.Dirs.SystemFile())
	o.onto.Ignored = append(o.onto.Ignored, note.Error())
}

// resolvePaths makes every Path below value absolute.
func (o overlay) resolvePaths(value reflect.Value) {
	switch value.Kind() {
	case reflect.String:
		if path, ok := reflect.TypeAssert[Path](value); ok {
			value.SetString(path.Absolute(o.dir, o.onto.Dirs.Home))
		} else if pattern, ok := reflect.TypeAssert[Pattern](value); ok {
			value.SetString(expandHome(string(pattern), o.onto.Dirs.Home))
		}
	case reflect.Pointer:
		o.resolvePaths(value.Elem())
	case reflect.Struct:
		for field, inner := range value.Fields() {
			if field.IsExported() {
				o.resolvePaths(inner)
			}
		}
	case reflect.Slice:
		for _, element := range value.Seq2() {
			o.resolvePaths(element)
		}
	case reflect.Map:
		for name, entry := range value.Seq2() {
			settable := reflect.New(entry.Type()).Elem()
			settable.Set(entry)
			o.resolvePaths(settable)
			value.SetMapIndex(name, settable)
		}
	}
}
