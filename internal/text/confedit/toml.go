package confedit

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// SetTOML makes value the table section.name, or removes the table if value is nil.
func SetTOML(text, section, name string, value any) (string, error) {
	var before, want tree
	if _, err := toml.Decode(text, &before); err != nil {
		return "", err
	}
	var table string
	if value != nil {
		body, err := toml.Marshal(value)
		if err != nil {
			return "", err
		}
		table = fmt.Sprintf("[%s.%s]\n%s", section, name, body)
		if _, err := toml.Decode(table, &want); err != nil {
			return "", err
		}
	}
	_, have := without(before, section, name)
	_, wanted := without(want, section, name)
	if reflect.DeepEqual(have, wanted) {
		return text, nil
	}
	edited, err := withoutTable(text, section, name)
	if err != nil {
		return "", err
	}
	if value != nil {
		edited = Append(edited, table)
	}
	var after tree
	if _, err := toml.Decode(edited, &after); err != nil {
		return "", errLayout
	}
	return edited, verify(before, after, section, name, wanted)
}

// withoutTable drops every statement at or below section.name.
func withoutTable(text, section, name string) (string, error) {
	var kept string
	statements := tomlStatements(text)
	for i, statement := range statements {
		switch key := statement.key; {
		case !statement.header && slices.Equal(key, toml.Key{section}):
			return "", fmt.Errorf("%s is an inline table, which cannot be extended: write it as [%[1]s.NAME] tables", section)
		case len(key) < 2 || key[0] != section || key[1] != name:
			kept += statement.text
		case i+1 == len(statements) || strings.TrimSpace(statements[i+1].text) == "":
			kept = Cut(kept, "")
		}
	}
	return kept, nil
}

// tomlStatement is a header, an assignment, or a line that has neither.
type tomlStatement struct {
	text   string
	header bool
	// key is the whole path from the top of the document.
	key toml.Key
}

// tomlStatements splits valid TOML. A statement ends at the first line end at
// which it parses by itself, so the library decides what is inside a string.
func tomlStatements(text string) []tomlStatement {
	var statements []tomlStatement
	var table toml.Key
	var pending string
	for line := range strings.Lines(text) {
		pending += line
		var decoded tree
		meta, err := toml.Decode(pending, &decoded)
		if err != nil {
			continue
		}
		statement := tomlStatement{text: pending, header: strings.HasPrefix(strings.TrimSpace(pending), "[")}
		if keys := meta.Keys(); statement.header {
			table = keys[0]
			statement.key = table
		} else if len(keys) > 0 {
			// An inline table lists its inner keys too.
			own := slices.MinFunc(keys, func(a, b toml.Key) int { return len(a) - len(b) })
			statement.key = slices.Concat(table, own)
		}
		statements, pending = append(statements, statement), ""
	}
	return statements
}
