package confedit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/guardexec/guardexec/internal/text/bounded"
)

// JSON is a JSON object that may hold comments and trailing commas.
//
// A path names members and, by their index, elements. The index End stands
// for a new last element.
type JSON struct {
	root hujson.Value
	eol  string
	unit string // one level of indentation
	// padded is set when a line end was added to close a final line comment.
	padded bool
}

// End is the step of a path that appends to an array.
const End = "-"

// ParseJSON reads text. Blank text counts as an empty object.
func ParseJSON(text string) (*JSON, error) {
	doc := &JSON{eol: LineEnd(text), unit: "  "}
	if strings.TrimSpace(text) == "" {
		text = "{}" + doc.eol
	}
	if doc.padded = !strings.HasSuffix(text, "\n"); doc.padded {
		text += "\n"
	}
	err := bounded.CheckJSON(text, bounded.MaxValues)
	if err != nil {
		return nil, err
	}
	if doc.root, err = hujson.Parse([]byte(text)); err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	object, ok := doc.root.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("the top level is not an object")
	}
	if len(object.Members) > 0 {
		if indent, ok := indentAfter(object.Members[0].Name.BeforeExtra); ok && indent != "" {
			doc.unit = indent
		}
	}
	return doc, nil
}

// String returns the document's text.
func (d *JSON) String() string {
	if d.padded {
		return strings.TrimSuffix(d.root.String(), "\n")
	}
	return d.root.String()
}

// Empty reports whether the document holds neither a member nor a comment.
func (d *JSON) Empty() bool {
	return listOf(&d.root).len() == 0 && strings.Join(strings.Fields(d.root.String()), "") == "{}"
}

// Standard reports whether the document has no comment and no trailing comma.
func (d *JSON) Standard() bool { return d.root.IsStandard() }

// Get decodes the value at path, and reports whether there is one.
func (d *JSON) Get(path []string, into any) (bool, error) {
	value := &d.root
	for _, step := range path {
		list := listOf(value)
		index := list.find(step)
		if index < 0 {
			return false, nil
		}
		value = list.value(index)
	}
	if err := decode(*value, into); err != nil {
		return true, fmt.Errorf("%s has an unexpected shape", strings.Join(path, "."))
	}
	return true, nil
}

func decode(value hujson.Value, into any) error {
	value = value.Clone()
	value.Standardize()
	return json.Unmarshal(value.Pack(), into)
}

// Set puts value at path and makes the containers on the way. A value that is
// already there keeps its formatting.
func (d *JSON) Set(path []string, value any) error {
	parent, place := &d.root, layout{multiline: true}
	for depth, step := range path {
		if parent.Value.Kind() == 'n' {
			return d.replace(parent, nest(path[depth:], value), place)
		}
		list := listOf(parent)
		index := list.find(step)
		if index >= 0 {
			parent, place = list.value(index), list.layoutOf(index, place)
			continue
		}
		if kind := parent.Value.Kind(); (step == End) != (kind == '[') || list.closing == nil {
			return fmt.Errorf("%s has an unexpected shape", strings.Join(path[:depth], "."))
		}
		added, place := list.add(step, place, d.eol, d.unit)
		return d.replace(added, nest(path[depth+1:], value), place)
	}
	return d.replace(parent, value, place)
}

func nest(path []string, value any) any {
	switch {
	case len(path) == 0:
		return value
	case path[0] == End:
		return []any{nest(path[1:], value)}
	default:
		return tree{path[0]: nest(path[1:], value)}
	}
}

func (d *JSON) replace(old *hujson.Value, value any, place layout) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if place.multiline {
		encoder.SetIndent(place.indent, d.unit)
	}
	if err := encoder.Encode(value); err != nil {
		return err
	}
	fresh, err := hujson.Parse(bytes.ReplaceAll(text.Bytes(), []byte("\n"), []byte(d.eol)))
	if err != nil {
		return err
	}
	var was, now any
	if err := errors.Join(decode(*old, &was), decode(fresh, &now)); err != nil || !reflect.DeepEqual(was, now) {
		old.Value = fresh.Value
	}
	return nil
}

// Delete removes the value at path, if there is one.
func (d *JSON) Delete(path []string) { deleteBelow(&d.root, path) }

func deleteBelow(parent *hujson.Value, path []string) (emptied bool) {
	list := listOf(parent)
	index := list.find(path[0])
	if index < 0 || len(path) > 1 && !deleteBelow(list.value(index), path[1:]) {
		return false
	}
	list.remove(index)
	return list.len() == 0 && list.closing.IsStandard()
}

// Index returns the step of a path that names an element.
func Index(i int) string { return strconv.Itoa(i) }
