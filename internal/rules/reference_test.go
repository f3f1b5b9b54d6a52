package rules

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/guardexec/guardexec/internal/rules/ruleset"
)

const generatedNote = "Generated from %s by `go test ./internal/rules -update`. [Writing policy](policy.md) explains how it is used.\n\n"

func TestRuleReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	page := bytes.NewBufferString("# Built-in rules\n\n")
	fmt.Fprintf(page, generatedNote, "the rules' metadata")
	page.WriteString("`guardexec policy rules FILE` prints a rule's source. A waiver goes in the package of its rule.\n")
	for _, entry := range []ruleset.Entry{ruleset.Request, ruleset.Command} {
		fmt.Fprintf(page, "\n## %s\n\n| Rule | Verdict | For | Hint | File |\n|---|---|---|---|---|\n", strings.TrimPrefix(string(entry), "data."))
		for _, rule := range ruleset.Rules(ruleset.Builtin()) {
			verdict := rule.Verdict()
			if rule.Set == ruleset.Unallowed {
				verdict += ", unless a layer allows"
			}
			if rule.Entry == entry {
				writeRow(page, "`"+rule.ID+"`", verdict, rule.Description, rule.Hint, fmt.Sprintf("[%s](../policy/rego/%[1]s)", rule.File))
			}
		}
	}
	checkGenerated(t, "../../docs/policy-rules.md", page.Bytes())
}

func TestInputReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	page := bytes.NewBufferString("# Policy input and helpers\n\n")
	fmt.Fprintf(page, generatedNote, "the [JSON Schema](../policy/rego/input.schema.json) and the helpers' metadata")
	root := inputSchema(t)
	page.WriteString(root.Description + "\n")
	writeFields(page, "input", root)
	for _, name := range typeNames(reflect.TypeFor[document](), map[string]bool{}) {
		writeFields(page, name, root.Definitions[name])
	}
	constants := readDeclarations(t).constants
	for _, list := range [][2]string{
		{"Effects", "Effect"}, {"Zones", "Zone"}, {"Sources of standard input", "Stdin"},
		{"Sources of code", "CodeSource"}, {"Kinds of unknown", "UnknownKind"},
	} {
		fmt.Fprintf(page, "\n## %s\n\n| Value | Meaning |\n|---|---|\n", list[0])
		for _, constant := range constants[list[1]] {
			writeRow(page, fmt.Sprintf("`%q`", constant.value), constant.comment)
		}
	}
	writeHelpers(page, ruleset.Library())
	checkGenerated(t, "../../docs/policy-input.md", page.Bytes())
}

// typeNames lists the structs below a type, in the order of their first use.
func typeNames(goType reflect.Type, seen map[string]bool) (names []string) {
	for field := range goType.Fields() {
		inner := field.Type
		if inner.Kind() == reflect.Slice {
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct && !seen[inner.Name()] {
			seen[inner.Name()] = true
			names = append(append(names, inner.Name()), typeNames(inner, seen)...)
		}
	}
	return names
}

func writeFields(page *bytes.Buffer, title string, object *schema) {
	fmt.Fprintf(page, "\n## %s\n\n| Field | Type | Meaning |\n|---|---|---|\n", title)
	for _, name := range object.order {
		writeRow(page, "`"+name+"`", typeInWords(object.Properties[name]), object.Properties[name].Description)
	}
}

func typeInWords(s *schema) string {
	if name, ok := strings.CutPrefix(s.Ref, "#/definitions/"); ok {
		return fmt.Sprintf("[%s](#%s)", name, strings.ToLower(name))
	}
	if values, ok := s.Additional.(*schema); ok {
		return "map to " + typeInWords(values)
	}
	if s.Items != nil {
		return "list of " + typeInWords(s.Items)
	}
	if s.Type == "" {
		return "any value"
	}
	return s.Type
}

func writeHelpers(page *bytes.Buffer, library *ast.Module) {
	page.WriteString("\n## Helpers\n\nAfter `import data.guardexec.lib`:\n\n| Function | Meaning |\n|---|---|\n")
	for _, rule := range library.Rules {
		for _, annotations := range rule.Annotations {
			writeRow(page, fmt.Sprintf("`lib.%s%s`", ruleset.Name(rule), rule.Head.Args), annotations.Description)
		}
	}
}

func writeRow(page *bytes.Buffer, cells ...string) {
	for _, cell := range cells {
		fmt.Fprintf(page, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
	}
	page.WriteString("|\n")
}
