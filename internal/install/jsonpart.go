package install

import (
	"slices"

	"github.com/guardexec/guardexec/internal/confedit"
)

// jsonPart makes a part of two edits of a JSON document.
func jsonPart(what, path string, put, drop func(*confedit.JSON) error) part {
	edit := func(change func(*confedit.JSON) error) func(string) (string, error) {
		return func(text string) (string, error) {
			doc, err := confedit.ParseJSON(text)
			if err != nil {
				return "", err
			}
			before := doc.String()
			switch err := change(doc); {
			case err != nil || doc.String() == before:
				return text, err
			case doc.Empty():
				return "", nil
			}
			return doc.String(), nil
		}
	}
	return part{what: what, path: path, put: edit(put), drop: edit(drop)}
}

// memberPart is a member of an object.
func memberPart(what, path string, at []string, value any) part {
	return jsonPart(what, path,
		func(doc *confedit.JSON) error { return doc.Set(at, value) },
		func(doc *confedit.JSON) error { doc.Delete(at); return nil })
}

// elementPart is a string in an array.
func elementPart(what, path string, at []string, value string) part {
	find := func(doc *confedit.JSON) (int, error) {
		var elements []any
		_, err := doc.Get(at, &elements)
		return slices.Index(elements, any(value)), err
	}
	return jsonPart(what, path,
		func(doc *confedit.JSON) error {
			if index, err := find(doc); err != nil || index >= 0 {
				return err
			}
			return doc.Set(below(at, confedit.End), value)
		},
		func(doc *confedit.JSON) error {
			index, err := find(doc)
			if index >= 0 {
				doc.Delete(below(at, confedit.Index(index)))
			}
			return err
		})
}

func below(path []string, steps ...string) []string { return slices.Concat(path, steps) }
