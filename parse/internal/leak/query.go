package leak

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/bounded"
)

// key is a string that names a member, as opposed to one that is its value.
type key string

// query imitates the part of jq that picks and lists. It may give more than jq
// would, and never less.
func (c Call) query() func(Text) Text {
	const flags = "-r --raw-output -c --compact-output -e --exit-status -S --sort-keys -M --monochrome-output --tab --indent --arg -o --output-format -P"
	operands := c.Operands
	if c.Program == "yq" && len(operands) > 0 && (operands[0] == "e" || operands[0] == "eval") {
		operands = operands[1:]
	}
	if !c.hasOnly(flags) {
		return nil
	}
	filter := "."
	if len(operands) > c.Files {
		filter = operands[0]
	}
	return func(t Text) Text {
		secrets := t.secrets()
		documents, parsed := decodeDocuments(t.text)
		if !parsed || t.opaque || t.shuffled && !t.sample || len(filter) > maxPattern {
			return t.Scrambled()
		}
		// A secret that is spelled with escapes would not be found again.
		whole := render(documents)
		if slices.ContainsFunc(secrets, func(secret string) bool { return !strings.Contains(whole, secret) }) {
			return t.Scrambled()
		}
		var q querier
		results := q.pipeline(filter, documents)
		if q.failed {
			return t.Scrambled()
		}
		out := plain(render(results))
		if slices.ContainsFunc(results, holdsValue) {
			out = marked(out.text, markValue)
		}
		for _, secret := range secrets {
			parts := out.split(secret)
			for i := 1; i < len(parts); i++ {
				parts[i] = join([]piece{marked(secret, markSecret), parts[i]}, "")
			}
			out = join(parts, "")
		}
		// Only the usual layout is imitated.
		return Text{piece: out, sample: t.sample, shuffled: true, opaque: c.Program == "yq" || c.has("-c --compact-output") || len(results) == 0}
	}
}

// secrets returns each run of secret bytes.
func (t Text) secrets() (runs []string) {
	for at := 0; at < len(t.marks); at++ {
		size := len(t.marks[at:]) - len(strings.TrimLeft(t.marks[at:], markSecret))
		if run := strings.Trim(t.text[at:at+size], `"', `); run != "" {
			runs = append(runs, run)
		}
		at += size
	}
	return runs
}

// decodeDocuments reads YAML, and so JSON.
func decodeDocuments(text string) (documents []any, parsed bool) {
	for decode := bounded.YAMLDecoder(text); ; {
		var document any
		if err := decode(&document); err != nil {
			return documents, errors.Is(err, io.EOF)
		}
		documents = append(documents, document)
	}
}

func render(values []any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	for _, v := range values {
		_ = encoder.Encode(v) // what is left out fails the search for the secrets
	}
	return out.String()
}

func members(v any) []any {
	if object, isObject := v.(map[string]any); isObject {
		var values []any
		for _, name := range slices.Sorted(maps.Keys(object)) {
			values = append(values, object[name])
		}
		return values
	}
	list, _ := v.([]any)
	return list
}

func holdsValue(v any) bool {
	switch v.(type) {
	case nil, bool, key:
		return false
	case []any, map[string]any:
		return slices.ContainsFunc(members(v), holdsValue)
	}
	return true
}

type querier struct {
	failed bool
	steps  int
}

// splitOutside splits at a separator that is outside brackets and strings.
func splitOutside(text, separator string) (parts []string) {
	depth, start := 0, 0
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '"':
			content, _, _ := cutDelimited(text[i+1:], '"')
			i += len(content) + 1
		case strings.IndexByte("([{", text[i]) >= 0:
			depth++
		case strings.IndexByte(")]}", text[i]) >= 0:
			depth--
		case depth == 0 && strings.HasPrefix(text[i:], separator):
			parts, start = append(parts, text[start:i]), i+len(separator)
			i = start - 1
		}
	}
	return append(parts, text[start:])
}

func (q *querier) pipeline(filter string, values []any) []any {
	for _, stage := range splitOutside(filter, "|") {
		var results []any
		for _, item := range splitOutside(stage, ",") {
			for _, term := range splitOutside(item, "//") {
				for _, v := range values {
					results = append(results, q.term(strings.TrimSpace(term), v)...)
				}
			}
		}
		values = results
	}
	return values
}

// enclosed returns what is between the brackets, if they span the whole term.
func enclosed(term, open, end string) (string, bool) {
	inner, opens := strings.CutPrefix(term, open)
	inner, ends := strings.CutSuffix(inner, end)
	depth := 0
	for i := 0; i < len(inner) && depth >= 0; i++ {
		depth += strings.Count("([{", inner[i:i+1]) - strings.Count(")]}", inner[i:i+1])
	}
	return inner, opens && ends && depth == 0
}

func (q *querier) term(term string, v any) []any {
	const maxSteps = 2000
	if q.steps++; q.steps > maxSteps || q.failed {
		q.failed = true
		return nil
	}
	inside := func(open, end string) (ok bool) {
		if inner, found := enclosed(term, open, end); found {
			term, ok = inner, true
		}
		return ok
	}
	object, _ := v.(map[string]any)
	switch {
	case term == "empty":
		return nil
	case slices.Contains([]string{"length", "type", "not", "null", "true", "false"}, term), inside("has(", ")"), isComparison(term):
		return []any{nil}
	case strings.HasPrefix(term, `"`) && strings.Count(term, `"`) == 2 && strings.HasSuffix(term, `"`) && !strings.Contains(term, `\`):
		return []any{key(term)}
	case strings.HasPrefix(term, "keys"):
		names := []any{}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			names = append(names, key(name))
		}
		return q.path(strings.TrimPrefix(strings.TrimPrefix(term, "keys"), "_unsorted"), names)
	case strings.HasPrefix(term, "to_entries"):
		entries := []any{}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			entries = append(entries, map[string]any{"key": key(name), "value": object[name]})
		}
		q.failed = object == nil && v != nil
		return q.path(strings.TrimPrefix(term, "to_entries"), entries)
	case inside("select(", ")"), term == "sort":
		return []any{v}
	case inside("(", ")"):
		return q.pipeline(term, []any{v})
	case inside("[", "]"):
		return []any{q.pipeline(term, []any{v})}
	case inside("map(", ")"):
		return []any{q.pipeline(term, members(v))}
	case inside("{", "}"):
		return []any{q.object(term, v)}
	case inside("del(", ")"):
		for _, target := range splitOutside(term, ",") {
			v = without(v, q.stepsOf(strings.TrimSpace(target)))
		}
		return []any{v}
	case strings.HasPrefix(term, "."):
		return q.path(term, v)
	}
	q.failed = true
	return nil
}

// isComparison reports whether the term is a path compared with a constant.
func isComparison(term string) bool {
	words := strings.Fields(term)
	return len(words) == 3 && (words[1] == "==" || words[1] == "!=") && !strings.ContainsAny(term, "()")
}

func (q *querier) object(text string, v any) any {
	built := map[string]any{}
	for _, member := range splitOutside(text, ",") {
		name, filter, explicit := strings.Cut(strings.TrimSpace(member), ":")
		if name == "" {
			continue
		} else if !explicit {
			filter = "." + name
		}
		results := q.pipeline(filter, []any{v})
		name = strings.Trim(name, `" `)
		if q.failed = q.failed || nameLength(name) != len(name) || len(results) > 1; len(results) == 1 {
			built[name] = results[0]
		}
	}
	return built
}

// everyMember is the step [], and anyElement an index, which is taken for any.
const everyMember, anyElement = "[]", "[n]"

func (q *querier) stepsOf(path string) (steps []string) {
	for path != "" && !q.failed {
		var step string
		switch dotted := path[0] == '.'; {
		case path[0] == '?', dotted && !strings.HasPrefix(path, "..") && (len(path) == 1 || path[1] == '['):
			path = path[1:]
			continue
		case strings.HasPrefix(path, `."`), strings.HasPrefix(path, `["`):
			var closed bool
			step, path, closed = cutDelimited(path[2:], '"')
			path, q.failed = strings.TrimPrefix(path, "]"), !closed || strings.ContainsAny(step, `\*`)
		case path[0] == '[':
			var index string
			index, path, _ = strings.Cut(path[1:], "]")
			if step, q.failed = everyMember, strings.Trim(index, "-0123456789") != ""; index != "" {
				step = anyElement
			}
		default:
			step, _, _ = strings.Cut(path[1:1+nameLength(path[1:])], ".")
			path, q.failed = path[1+len(step):], !dotted || step == ""
		}
		steps = append(steps, step)
	}
	return steps
}

func (q *querier) path(path string, v any) []any {
	values := []any{v}
	for _, step := range q.stepsOf(path) {
		var next []any
		for _, v := range values {
			if object, _ := v.(map[string]any); step != everyMember && step != anyElement {
				next = append(next, object[step])
			} else {
				next = append(next, members(v)...)
			}
		}
		values = next
	}
	return values
}

// without deletes what a path leads to, unless it has an index.
func without(v any, steps []string) any {
	object, isObject := v.(map[string]any)
	if list, isList := v.([]any); isList && len(steps) > 1 && steps[0] == everyMember {
		list = slices.Clone(list)
		for i := range list {
			list[i] = without(list[i], steps[1:])
		}
		return list
	}
	if !isObject || len(steps) == 0 {
		return v
	}
	kept := map[string]any{}
	for name, member := range object {
		if steps[0] != name && steps[0] != everyMember {
			kept[name] = member
		} else if len(steps) > 1 {
			kept[name] = without(member, steps[1:])
		}
	}
	return kept
}
