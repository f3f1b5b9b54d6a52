package bounded

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxMappingKeys is there because the decoder compares each key of a mapping with every other.
const maxMappingKeys = 2000

// ErrRepeated is in the error for a mapping that has a key twice.
var ErrRepeated = errors.New("is already set")

var errAliases = fmt.Errorf("with its aliases written out, it is %w of %d MiB", ErrLimit, maxExpanded>>20)

// YAML is yaml.Unmarshal within the limits.
func YAML(data []byte, into any) error {
	err := YAMLDecoder(string(data))(into)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// YAMLDecoder returns a function that decodes the next document, or returns io.EOF.
func YAMLDecoder(text string) func(into any) error {
	decoder, walk, tooMany := yaml.NewDecoder(strings.NewReader(text)), yamlWalk{maxValues: MaxValues, checksKeys: true}, countYAML(text, MaxValues)
	return func(into any) error {
		if tooMany != nil {
			return tooMany
		}
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return err
		}
		if err := walk.visit(&document, 0); err != nil {
			return err
		}
		return document.Decode(into)
	}
}

// CheckYAML returns the limit that a text passes, if any. It is for another decoder,
// which takes mappings of any size, and has its own words for what is not valid.
func CheckYAML(text string, maxValues int) error {
	if err := countYAML(text, maxValues); err != nil {
		return err
	}
	var document yaml.Node
	_ = yaml.Unmarshal([]byte(text), &document) // it then stays empty
	walk := yamlWalk{maxValues: maxValues}
	return walk.visit(&document, 0)
}

// countYAML counts the marks that can start a key or a value, since parsing is already
// too dear. It cannot tell those in strings and comments from the others.
func countYAML(text string, maxValues int) error {
	values := 0
	for i := range len(text) {
		endsWord := i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~'
		switch c := text[i]; {
		case c == ',', c == '[', c == '{', c == '-' && endsWord:
			values++
		case (c == ':' || c == '?') && endsWord:
			values += 2
		}
	}
	if values > maxValues {
		return errValues(maxValues)
	}
	return nil
}

// yamlWalk measures documents with their aliases followed.
type yamlWalk struct {
	maxValues     int
	checksKeys    bool
	values, bytes int
}

func (w *yamlWalk) visit(node *yaml.Node, depth int) error {
	if node.Alias != nil {
		node = node.Alias
	}
	w.values++
	w.bytes += len(node.Value)
	switch {
	case depth > MaxDepth:
		return errDepth
	case w.values > w.maxValues:
		return errValues(w.maxValues)
	case w.bytes > maxExpanded:
		return errAliases
	case w.checksKeys && node.Kind == yaml.MappingNode:
		if err := checkKeys(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := w.visit(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// checkKeys stops at the first repeated key, where the decoder would write a message for every pair.
func checkKeys(mapping *yaml.Node) error {
	if len(mapping.Content)/2 > maxMappingKeys {
		return fmt.Errorf("line %d: the mapping is %w of %d keys", mapping.Line, ErrLimit, maxMappingKeys)
	}
	type key struct {
		kind yaml.Kind
		text string
	}
	lines := map[key]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		node := mapping.Content[i]
		if first, seen := lines[key{node.Kind, node.Value}]; seen {
			return fmt.Errorf("line %d: the key %.80q %w in line %d", node.Line, node.Value, ErrRepeated, first)
		}
		lines[key{node.Kind, node.Value}] = node.Line
	}
	return nil
}
