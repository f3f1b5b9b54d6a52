// Package schema derives the JSON Schemas of guardexec's JSON from its Go types.
// The MCP tools use them, and a test keeps the files in schemas/ equal to them.
package schema

import (
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Input returns the schema of something that guardexec reads. Unknown fields
// are errors there.
func Input[T any]() *jsonschema.Schema { return derive(reflect.TypeFor[T](), true) }

// Output returns the schema of something that guardexec writes. Later versions
// may add fields to it.
func Output[T any]() *jsonschema.Schema { return derive(reflect.TypeFor[T](), false) }

func derive(goType reflect.Type, input bool) *jsonschema.Schema {
	schema, err := jsonschema.ForType(goType, nil)
	if err != nil {
		panic(err) // only a type that cannot be JSON fails, and the tests derive each one
	}
	refine(schema, goType, input)
	return schema
}

// refine adds what the Go types do not say.
func refine(schema *jsonschema.Schema, goType reflect.Type, input bool) {
	switch goType.Kind() {
	case reflect.Pointer:
		refine(schema, goType.Elem(), input)
	case reflect.Slice:
		refine(schema.Items, goType.Elem(), input)
	case reflect.Struct:
		if !input {
			schema.AdditionalProperties = nil
		}
		for _, field := range reflect.VisibleFields(goType) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if property := schema.Properties[name]; property != nil {
				refine(property, field.Type, input)
				// Some models' tool formats also have no way to say "or null".
				if input || !slices.Contains(schema.Required, name) {
					forbidNull(property)
				}
				annotate(property, goType.Name()+"."+name)
			}
		}
	}
}

func forbidNull(schema *jsonschema.Schema) {
	if len(schema.Types) == 2 && schema.Types[0] == "null" {
		schema.Type, schema.Types = schema.Types[1], nil
	}
}

func annotate(schema *jsonschema.Schema, field string) {
	if description, ok := descriptions()[field]; ok {
		schema.Description = description
	}
	for _, choice := range choices(field) {
		schema.Enum = append(schema.Enum, choice)
	}
	if strings.HasSuffix(field, "Ms") {
		schema.Minimum = new(0.0)
	}
}

func choices(field string) []string {
	switch field {
	case "Request.target":
		return []string{"auto", "host", "sandbox", "node"}
	case "Decision.verdict":
		return []string{"allow", "ask", "deny"}
	case "Finding.verdict":
		return []string{"ask", "deny", "warn"}
	case "Result.status":
		return []string{"completed", "failed", "running", "denied", "pending", "expired", "error", "authorized"}
	case "Job.status":
		return []string{"pending", "running", "completed", "failed", "denied", "expired", "error"}
	case "Approval.state":
		return []string{"pending", "approved", "denied", "expired", "cancelled", "granted", "spent", "stale", "unverified"}
	case "Event.type":
		return []string{"decision", "pending", "progress", "resolved", "warning", "started", "output", "result"}
	case "Event.stream":
		return []string{"stdout", "stderr"}
	}
	return nil
}
