// Package tomlfile decodes TOML strictly, with errors that name file and line.
package tomlfile

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/guardexec/guardexec/internal/text/bounded"
	"github.com/guardexec/guardexec/internal/text/nearest"
)

// File is a decoded file. It remembers which keys it set, and where.
type File struct {
	name string
	text string
	keys []toml.Key
}

// Decode fills the struct that target points to. An unknown key is an error.
func Decode(name string, data []byte, target any) (*File, error) {
	file := &File{name: name, text: string(data)}
	meta, err := bounded.DecodeTOML(file.text, target)
	if parseErr, ok := errors.AsType[toml.ParseError](err); ok {
		message := parseErr.Message
		if parseErr.LastKey != "" {
			message = parseErr.LastKey + ": " + message
		}
		return nil, fmt.Errorf("%s:%d: %s", name, parseErr.Position.Line, message)
	} else if err != nil {
		return nil, file.typeError(err)
	}
	file.keys = meta.Keys()
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		known := knownKeys(reflect.TypeOf(target), "", unknown[0])
		return nil, file.Errorf(unknown[0], "unknown key %q; the nearest known key is %q",
			unknown[0].String(), nearestKey(unknown[0], known))
	}
	return file, file.refuseTwoSpellings()
}

// DecodeVersion is Decode for a file whose key "version" names its format. If the file
// fails and is of a later version than known, that is the error, since its keys may be right.
func DecodeVersion(name string, data []byte, target any, known int) (*File, error) {
	file, err := Decode(name, data, target)
	if err == nil {
		return file, nil
	}
	var stated struct{ Version int }
	if _, unreadable := bounded.DecodeTOML(string(data), &stated); unreadable == nil && stated.Version > known {
		return nil, fmt.Errorf("%s: version is %d, and this build of guardexec reads version %d", name, stated.Version, known)
	}
	return nil, err
}

// Defines reports whether the file sets key or anything below it. Letter case
// is ignored, as it is when decoding.
func (f *File) Defines(key ...string) bool {
	return f.spelling(key) != nil
}

// Errorf returns an error that starts with the place where key is set.
func (f *File) Errorf(key []string, format string, args ...any) error {
	place := f.name
	if line := f.line(f.spelling(key)); line > 0 {
		place = fmt.Sprintf("%s:%d", f.name, line)
	}
	return fmt.Errorf("%s: %w", place, fmt.Errorf(format, args...))
}

// spelling returns the first key in the file that starts with key.
func (f *File) spelling(key []string) toml.Key {
	for _, written := range f.keys {
		if len(written) >= len(key) && slices.EqualFunc(written[:len(key)], key, strings.EqualFold) {
			return written
		}
	}
	return nil
}

// refuseTwoSpellings exists because the decoder would pick one of them at random.
func (f *File) refuseTwoSpellings() error {
	first := map[string]string{}
	for _, key := range f.keys {
		folded := strings.ToLower(key.String())
		if earlier, seen := first[folded]; seen && earlier != key.String() && !slices.ContainsFunc(key, isFlagLike) {
			return fmt.Errorf("%s:%d: %q is also set as %q", f.name, f.line(key), key.String(), earlier)
		}
		first[folded] = key.String()
	}
	return nil
}

func isFlagLike(part string) bool { return strings.HasPrefix(part, "-") }

// typeError rewords the decoder's one kind of error that has no fields.
func (f *File) typeError(err error) error {
	var line int
	var key string
	if n, _ := fmt.Sscanf(err.Error(), "toml: line %d (last key %q)", &line, &key); n != 2 {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	_, cause, _ := strings.Cut(err.Error(), "): ")
	return fmt.Errorf("%s:%d: %s has the wrong type (%s)", f.name, line, key, strings.TrimPrefix(cause, "incompatible types: "))
}

// line finds a key by failing to decode it: the decoder shows positions only in errors.
func (f *File) line(key toml.Key) int {
	var top map[string]toml.Primitive
	meta, err := toml.Decode(f.text, &top)
	if err != nil || len(key) == 0 {
		return 0
	}
	return lineIn(&meta, top, key)
}

func lineIn(meta *toml.MetaData, table map[string]toml.Primitive, key toml.Key) int {
	value, found := table[key[0]]
	if !found {
		return 0
	}
	if len(key) == 1 {
		parseErr, _ := errors.AsType[toml.ParseError](meta.PrimitiveDecode(value, &undecodable{}))
		return parseErr.Position.Line
	}
	var tables []map[string]toml.Primitive
	if meta.PrimitiveDecode(value, &tables) != nil {
		tables = make([]map[string]toml.Primitive, 1)
		_ = meta.PrimitiveDecode(value, &tables[0]) // a value that is no table has no such key
	}
	for _, inner := range tables {
		if line := lineIn(meta, inner, key[1:]); line > 0 {
			return line
		}
	}
	return 0
}

type undecodable struct{}

func (*undecodable) UnmarshalTOML(any) error { return errors.ErrUnsupported }

// knownKeys lists the dotted keys of a type, to one level deeper than typed
// goes. The names in a map are taken from typed.
func knownKeys(t reflect.Type, prefix string, typed toml.Key) []string {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	rest := typed[min(1, len(typed)):]
	if t.Kind() == reflect.Map && len(typed) > 0 {
		return knownKeys(t.Elem(), prefix+typed[0]+".", rest)
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	var keys []string
	for _, field := range reflect.VisibleFields(t) {
		if name := KeyOf(field); name != "" {
			keys = append(keys, prefix+name)
			if len(typed) > 0 {
				keys = append(keys, knownKeys(field.Type, prefix+name+".", rest)...)
			}
		}
	}
	return keys
}

// nearestKey prefers the same name in another table, since a key written
// below the wrong header is the commonest slip.
func nearestKey(typed toml.Key, known []string) string {
	name := typed[len(typed)-1]
	for _, key := range known {
		if strings.EqualFold(key[strings.LastIndex(key, ".")+1:], name) {
			return key
		}
	}
	return nearest.Name(typed.String(), known)
}

// KeyOf returns the key that sets a struct field, or "" if none does.
func KeyOf(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
	switch {
	case !field.IsExported() || field.Anonymous || name == "-":
		return ""
	case name == "":
		return strings.ToLower(field.Name)
	}
	return name
}
