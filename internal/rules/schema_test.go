package rules

import (
	"bytes"
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

var update = flag.Bool("update", false, "regenerate the schema and the reference, and format the Rego")

// document is the union of the inputs of the two packages.
type document struct {
	// Request is the request and its circumstances.
	Request policy.Request `json:"request"`
	// Command is the command being judged. It exists only in guardexec.command.
	Command parse.Command `json:"command"`
	// Commands lists every command that can run.
	Commands []parse.Command `json:"commands"`
	// Unknowns lists the text that could not be parsed or that bash may read
	// differently.
	Unknowns []parse.Unknown `json:"unknowns"`
	// Session is what this layer remembers of the session.
	Session policy.Session `json:"session"`
}

// schema is the part of JSON Schema that the input needs.
type schema struct {
	Schema      string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Type        string             `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	// Additional is false for a struct and the values' schema for a map.
	Additional  any                `json:"additionalProperties,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`
	// order lists the properties as they are declared.
	order []string
}

func TestSchemaMatchesTheGoTypes(t *testing.T) {
	t.Parallel()
	text, err := json.MarshalIndent(inputSchema(t), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	checkGenerated(t, "../../policy/rego/input.schema.json", append(text, '\n'))
}

func checkGenerated(t *testing.T, path string, want []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s is out of date (%v); run: go test ./internal/rules -update", path, err)
	}
}

func inputSchema(t *testing.T) *schema {
	b := schemaBuilder{declarations: readDeclarations(t), definitions: map[string]*schema{}}
	root := b.object(reflect.TypeFor[document]())
	root.Schema, root.Title = "http://json-schema.org/draft-07/schema#", "guardexec policy input"
	root.Description = "What guardexec.request and guardexec.command see. Lists and maps are empty, never null."
	root.Required, root.Definitions = []string{"request", "commands", "unknowns"}, b.definitions
	return root
}

type schemaBuilder struct {
	declarations
	definitions map[string]*schema
}

func (b schemaBuilder) of(goType reflect.Type) *schema {
	switch goType.Kind() {
	case reflect.Struct:
		if b.definitions[goType.Name()] == nil {
			b.definitions[goType.Name()] = b.object(goType)
		}
		return &schema{Ref: "#/definitions/" + goType.Name()}
	case reflect.Slice:
		return &schema{Type: "array", Items: b.of(goType.Elem())}
	case reflect.Map:
		return &schema{Type: "object", Additional: b.of(goType.Elem())}
	case reflect.Interface:
		return &schema{}
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Int:
		return &schema{Type: "integer"}
	}
	text := &schema{Type: goType.Kind().String()}
	for _, constant := range b.constants[goType.Name()] {
		text.Enum = append(text.Enum, constant.value)
	}
	return text
}

func (b schemaBuilder) object(goType reflect.Type) *schema {
	object := &schema{Type: "object", Description: b.comments[goType.Name()], Properties: map[string]*schema{}, Additional: false}
	for field := range goType.Fields() {
		name := field.Tag.Get("json")
		if name == "-" || !field.IsExported() {
			continue
		}
		object.Properties[name] = b.of(field.Type)
		object.Properties[name].Description = b.inJSONTerms(b.comments[goType.Name()+"."+field.Name], goType)
		object.order = append(object.order, name)
	}
	object.Required = object.order
	return object
}

// inJSONTerms replaces the Go names of fields and constants in a comment.
func (b schemaBuilder) inJSONTerms(comment string, goType reflect.Type) string {
	names := map[string]string{}
	for field := range goType.Fields() {
		names[field.Name] = "`" + field.Tag.Get("json") + "`"
	}
	for _, constants := range b.constants {
		for _, constant := range constants {
			names[constant.name] = strconv.Quote(constant.value)
		}
	}
	words := strings.Fields(comment)
	for i, word := range words {
		if bare := strings.TrimRight(word, ".,;:"); names[bare] != "" {
			words[i] = names[bare] + word[len(bare):]
		}
	}
	return strings.Join(words, " ")
}

// declarations is what the Go source says of the input's types.
type declarations struct {
	// comments maps "Type" and "Type.Field" to their doc comments.
	comments map[string]string
	// constants maps a type's name to its string constants.
	constants map[string][]constant
}

type constant struct{ name, value, comment string }

func readDeclarations(t *testing.T) declarations {
	d := declarations{map[string]string{}, map[string][]constant{}}
	for _, path := range []string{"../../policy/input.go", "schema_test.go", "../../parse/facts.go", "../../parse/reach.go", "../reader/spec/effect.go"} {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.FromSlash(path), nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if general, ok := declaration.(*ast.GenDecl); ok {
				d.add(general)
			}
		}
	}
	return d
}

func (d declarations) add(general *ast.GenDecl) {
	for _, spec := range general.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			d.comments[spec.Name.Name] = oneLine(general.Doc)
			if fields, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range fields.Fields.List {
					for _, name := range field.Names {
						d.comments[spec.Name.Name+"."+name.Name] = oneLine(field.Doc)
					}
				}
			}
		case *ast.ValueSpec:
			if typeName, ok := spec.Type.(*ast.Ident); ok && general.Tok == token.CONST {
				value, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
				d.constants[typeName.Name] = append(d.constants[typeName.Name], constant{spec.Names[0].Name, value, oneLine(spec.Comment)})
			}
		}
	}
}

func oneLine(comment *ast.CommentGroup) string {
	return strings.Join(strings.Fields(comment.Text()), " ")
}
