package confedit

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/guardexec/guardexec/internal/text/bounded"
)

// SetYAML makes value the entry section.name, or removes the entry if value is
// nil. The library's encoder would reflow the whole file, so it only locates
// the lines to change.
func SetYAML(text, section, name string, value any) (string, error) {
	var before, after tree
	if err := decodeYAML(text, &before); err != nil {
		return "", err
	}
	encoded, err := yaml.Marshal(value)
	var wanted any
	if err := errors.Join(err, yaml.Unmarshal(encoded, &wanted)); err != nil {
		return "", err
	}
	_, have := without(before, section, name)
	if reflect.DeepEqual(have, wanted) {
		return text, nil
	}
	if text, err = removeYAML(text, section, name, value == nil); err != nil {
		return "", err
	}
	if value != nil {
		if text, err = addYAML(text, section, name, wanted); err != nil {
			return "", err
		}
	}
	if err := decodeYAML(text, &after); errors.Is(err, bounded.ErrLimit) {
		return "", err
	} else if err != nil {
		return "", errLayout
	}
	return text, verify(before, after, section, name, wanted)
}

// findSection returns the key and the value of a top-level entry, or nils.
func findSection(text, section string) (key, value *yaml.Node, err error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, nil, errLayout
	}
	if len(document.Content) > 0 {
		if i := findKey(document.Content[0], section); i >= 0 {
			return document.Content[0].Content[i], document.Content[0].Content[i+1], nil
		}
	}
	return nil, nil, nil
}

func findKey(mapping *yaml.Node, name string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return i
		}
	}
	return -1
}

// splitLines counts lines as the YAML library does, which also ends one at a lone CR and at Unicode's breaks.
func splitLines(text string) (lines []string) {
	for text != "" {
		end := strings.IndexAny(text, "\n\r\u0085\u2028\u2029")
		if end < 0 {
			return append(lines, text)
		}
		_, size := utf8.DecodeRuneInString(text[end:])
		if strings.HasPrefix(text[end:], "\r\n") {
			size = 2
		}
		lines, text = append(lines, text[:end+size]), text[end+size:]
	}
	return lines
}

// offset returns the byte at which node starts.
func offset(text string, node *yaml.Node) int {
	lines := splitLines(text)
	row := min(node.Line-1, len(lines)-1)
	runes := []rune(lines[row])
	return len(strings.Join(lines[:row], "")) + len(string(runes[:min(node.Column-1, len(runes))]))
}

// addYAML puts the entry first in its section, where no block has to be measured.
func addYAML(text, section, name string, value any) (string, error) {
	key, entries, err := findSection(text, section)
	if err != nil {
		return "", err
	}
	if key == nil {
		block, err := yamlBlock(tree{section: tree{name: value}}, 0)
		return Append(text, block), err
	}
	indent := key.Column + 1
	switch at := offset(text, entries); {
	case entries.Kind == yaml.MappingNode && len(entries.Content) > 0 && entries.Style&yaml.FlowStyle != 0:
		flow, err := json.Marshal(value)
		at = offset(text, entries.Content[0])
		return text[:at] + name + ": " + string(flow) + ", " + text[at:], err
	case entries.Kind == yaml.MappingNode && len(entries.Content) > 0:
		indent = entries.Content[0].Column - 1
	case strings.HasPrefix(text[at:], "{}"):
		text = strings.TrimRight(text[:at], " ") + text[at+len("{}"):]
	case entries.Tag == "!!null":
		text = strings.TrimRight(text[:at], " ") + strings.TrimPrefix(text[at:], entries.Value)
	default:
		return "", errors.New(section + " is not a mapping")
	}
	block, err := yamlBlock(tree{name: value}, indent)
	lines, eol := splitLines(text), LineEnd(text)
	row := min(key.Line, len(lines))
	if !strings.HasSuffix(lines[row-1], "\n") {
		lines[row-1] += eol
	}
	return strings.Join(slices.Insert(lines, row, strings.ReplaceAll(block, "\n", eol)), ""), err
}

func yamlBlock(value any, indent int) (string, error) {
	var plain, indented strings.Builder
	encoder := yaml.NewEncoder(&plain)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(value), encoder.Close()); err != nil {
		return "", err
	}
	for line := range strings.Lines(plain.String()) {
		indented.WriteString(strings.Repeat(" ", indent) + line)
	}
	return indented.String(), nil
}

func removeYAML(text, section, name string, prune bool) (string, error) {
	key, entries, err := findSection(text, section)
	if key == nil {
		return text, err
	}
	i := findKey(entries, name)
	if i < 0 {
		return text, nil
	}
	entry := entries.Content[i]
	if entries.Style&yaml.FlowStyle != 0 {
		if i+2 == len(entries.Content) {
			return "", errLayout
		}
		return text[:offset(text, entry)] + text[offset(text, entries.Content[i+2]):], nil
	}
	lines := splitLines(text)
	start := min(entry.Line-1, len(lines))
	before, after := strings.Join(lines[:start], ""), strings.Join(lines[blockEnd(lines, start, entry.Column):], "")
	if prune && len(entries.Content) == 2 && key.Line == start && strings.TrimSpace(lines[start-1]) == section+":" {
		return Cut(strings.Join(lines[:start-1], ""), after), nil
	}
	return before + after, nil
}

// blockEnd returns the row after the last one that belongs to the key at
// start and column. Comments that follow the block are not part of it.
func blockEnd(lines []string, start, column int) int {
	end := min(start+1, len(lines))
	for row := end; row < len(lines); row++ {
		content := strings.TrimLeft(lines[row], " ")
		if strings.TrimSpace(content) == "" || strings.HasPrefix(content, "#") {
			continue
		}
		if len(lines[row])-len(content) < column {
			break
		}
		end = row + 1
	}
	return end
}
