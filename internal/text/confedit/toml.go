package confedit

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/guardexec/guardexec/internal/text/bounded"
)

// SetTOML makes value the table section.name, or removes the table if value is nil.
func SetTOML(text, section, name string, value any) (string, error) {
	var before, want tree
	if err := decodeTOML(text, &before); err != nil {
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
	if err := decodeTOML(edited, &after); errors.Is(err, bounded.ErrLimit) {
		return "", err
	} else if err != nil {
		return "", errLayout
	}
	return edited, verify(before, after, section, name, wanted)
}

// withoutTable drops every statement at or below section.name.
func withoutTable(text, section, name string) (string, error) {
	var kept strings.Builder
	statements, err := tomlStatements(text)
	for i, statement := range statements {
		switch key := statement.key; {
		case !statement.header && slices.Equal(key, toml.Key{section}):
			return "", fmt.Errorf("%s is an inline table, which cannot be extended: write it as [%[1]s.NAME] tables", section)
		case len(key) < 2 || key[0] != section || key[1] != name:
			kept.WriteString(statement.text)
		case i+1 == len(statements) || strings.TrimSpace(statements[i+1].text) == "":
			trimmed := Cut(kept.String(), "")
			kept.Reset()
			kept.WriteString(trimmed)
		}
	}
	return kept.String(), err
}

// tomlStatement is a header, an assignment, or a line that has neither.
type tomlStatement struct {
	text   string
	header bool
	// key is the whole path from the top of the document.
	key toml.Key
}

// tomlStatements splits valid TOML.
func tomlStatements(text string) ([]tomlStatement, error) {
	var table toml.Key
	texts, err := bounded.TOMLStatements(text)
	statements := make([]tomlStatement, 0, len(texts))
	for _, text := range texts {
		if start := strings.TrimSpace(text); start == "" || start[0] == '#' {
			statements = append(statements, tomlStatement{text: text})
			continue
		}
		var decoded tree
		meta, err := toml.Decode(text, &decoded)
		if err != nil {
			return nil, errLayout
		}
		statement := tomlStatement{text: text, header: strings.HasPrefix(strings.TrimSpace(text), "[")}
		if keys := meta.Keys(); statement.header {
			table = keys[0]
			statement.key = table
		} else if len(keys) > 0 {
			// An inline table lists its inner keys too.
			own := slices.MinFunc(keys, func(a, b toml.Key) int { return len(a) - len(b) })
			statement.key = slices.Concat(table, own)
		}
		statements = append(statements, statement)
	}
	return statements, err
}
