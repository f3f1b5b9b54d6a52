package ruleset

// This file finds what the decoders of data files drop without a word.

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// checkNothingIsLost takes the text of a data file that has been decoded.
func checkNothingIsLost(text string) error {
	if json.Valid([]byte(text)) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		return checkJSONKeys(decoder, text)
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for first := true; ; first = false {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !first && document.Content[0].Tag != "!!null" {
			return fmt.Errorf("line %d: only the first YAML document would be read; merge them", document.Line)
		}
		if err := checkYAMLKeys(&document); err != nil {
			return err
		}
	}
}

func repeatedKey(line int, key any) error {
	return fmt.Errorf("line %d: the key %q is repeated, and only its last value would count", line, key)
}

// checkJSONKeys reads one value.
func checkJSONKeys(decoder *json.Decoder, text string) error {
	opening, err := decoder.Token()
	if _, nested := opening.(json.Delim); err != nil || !nested {
		return err
	}
	for seen := map[json.Token]bool{}; decoder.More(); {
		if opening == json.Delim('{') {
			key, err := decoder.Token()
			if err != nil {
				return err
			}
			if seen[key] {
				return repeatedKey(1+strings.Count(text[:decoder.InputOffset()], "\n"), key)
			}
			seen[key] = true
		}
		if err := checkJSONKeys(decoder, text); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

func checkYAMLKeys(node *yaml.Node) error {
	seen := map[string]bool{}
	for i, child := range node.Content {
		if isKey := node.Kind == yaml.MappingNode && i%2 == 0; isKey && child.Kind == yaml.ScalarNode && child.Tag != "!!merge" {
			if seen[child.Value] {
				return repeatedKey(child.Line, child.Value)
			}
			seen[child.Value] = true
		}
		if err := checkYAMLKeys(child); err != nil {
			return err
		}
	}
	return nil
}
