package tokenmask

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// Facts masks a policy input, as valid JSON, and keeps its shape. It leaves
// alone the fields that hold a vocabulary, such as zones and effects, so that
// a password of "workspace" cannot change what the facts say.
func (m *Masker) Facts(input []byte) []byte { return mapStrings(input, m.field) }

// vocabulary lists the fields whose values are not taken from the command.
var vocabulary = []string{
	"program", "family", "subcommand", "wrappers", "effects", "zone", "contains", "stdin", "source", "language", "kind",
	"role", "sha256", "name", "expands", "secretRefs", "target", "profile", "ask", "time", "waived",
	"agent", "session", "user", "host", "network", "ecosystem", "scheme",
}

// mapStrings changes the string values in JSON, and the keys that are flags.
func mapStrings(input []byte, change func(key, text string) string) []byte {
	var out []byte
	var key string
	for {
		start := bytes.IndexByte(input, '"')
		if start < 0 {
			return append(out, input...)
		}
		end := stringEnd(input, start)
		literal := input[start:end]
		out, input = append(out, input[:start]...), input[end:]

		text := unquote(literal)
		isKey := bytes.HasPrefix(bytes.TrimLeft(input, " \t\r\n"), []byte(":"))
		if isKey {
			key = text
		}
		if text != "" && (!isKey || strings.HasPrefix(key, "-")) {
			if changed := change(key, text); changed != text {
				literal, _ = json.Marshal(changed) // A string always encodes.
			}
		}
		out = append(out, literal...)
	}
}

func (m *Masker) field(key, text string) string {
	switch {
	case slices.Contains(vocabulary, key):
		return text
	case key == "command" || key == "text" || key == "parents":
		return m.Part(text)
	}
	return m.Value(text)
}

// stringEnd returns the offset after the string that opens at start.
func stringEnd(data []byte, start int) int {
	for i := start + 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(data)
}

func unquote(literal []byte) (text string) {
	if bytes.IndexByte(literal, '\\') < 0 {
		return strings.Trim(string(literal), `"`)
	}
	_ = json.Unmarshal(literal, &text) // Encoding the record reports invalid JSON.
	return text
}
