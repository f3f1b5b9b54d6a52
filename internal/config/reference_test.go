package config

import (
	"bytes"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/text/tomlfile"
)

var update = flag.Bool("update", false, "regenerate docs/settings.md")

const settingsIntroduction = "# Settings\n\n" +
	"Generated from the configuration's structs by `go test ./internal/config -run Reference -update`. " +
	"[Configuration](configuration.md) says where the files are, and how paths, durations and sizes are written.\n\n" +
	"The user's file overrides the system's key by key, except for the lists that add up. " +
	"Under `locked = true`, the user's file cannot change a key that the lock fixes.\n"

func TestSettingsReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	page := &settingsPage{t: t, comments: fieldComments(t), firstUse: map[reflect.Type]string{}}
	page.WriteString(settingsIntroduction + "\n## Top level\n")
	page.table("", reflect.ValueOf(*defaults(Dirs{})), true)

	const path = "../../docs/settings.md"
	if *update {
		if err := os.WriteFile(path, page.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, page.Bytes()) {
		t.Errorf("%s is out of date (%v); run: go test ./internal/config -run Reference -update", path, err)
	}
}

type settingsPage struct {
	bytes.Buffer
	t *testing.T
	// comments holds each field's, by "Type.Field".
	comments map[string]string
	// firstUse names the table that lists a struct's keys.
	firstUse map[reflect.Type]string
}

// table writes the plain keys of a struct, and then a section for each table in it.
func (p *settingsPage) table(prefix string, value reflect.Value, fixed bool) {
	var tables []reflect.StructField
	p.WriteString("\n| Key | Type | Default | Lock fixes it | Meaning |\n|---|---|---|---|---|\n")
	for field, inner := range value.Fields() {
		switch key := tomlfile.KeyOf(field); {
		case key == "":
		case isTable(field.Type):
			tables = append(tables, field)
		default:
			kind := typeInWords(field.Type)
			if addsUp(field) {
				kind += "; adds up"
			}
			lock := "no"
			if fixed && lockFixes(field) {
				lock = "yes"
			}
			fmt.Fprintf(p, "| `%s` | %s | %s | %s | %s |\n", key, kind, defaultInTOML(inner), lock, p.meaning(value.Type(), field))
		}
	}
	for _, field := range tables {
		p.section(prefix+tomlfile.KeyOf(field), value, field, fixed && lockFixes(field))
	}
}

func (p *settingsPage) section(key string, parent reflect.Value, field reflect.StructField, fixed bool) {
	heading, value := "["+key+"]", parent.FieldByIndex(field.Index)
	if kind := field.Type.Kind(); kind == reflect.Slice {
		heading, value = "["+heading+"]", reflect.Zero(field.Type.Elem())
	} else if kind == reflect.Map {
		heading, value = "["+key+".NAME]", reflect.Zero(field.Type.Elem())
	}
	fmt.Fprintf(p, "\n## `%s`\n\n%s", heading, p.meaning(parent.Type(), field))
	if addsUp(field) {
		p.WriteString(" The entries of all files add up.")
	}
	if first, listed := p.firstUse[value.Type()]; listed {
		fmt.Fprintf(p, " The keys are those of `%s`.\n", first)
		return
	}
	p.firstUse[value.Type()] = heading
	p.WriteString("\n")
	p.table(key+".", value, fixed)
}

// codeInComment finds what Markdown should show as code, if it does not yet.
var codeInComment = regexp.MustCompile("`[^`]*`" + `|"[^"]*"|\*|~/\S*\w`)

// meaning turns "Expiry is how long ..." into "How long ...".
func (p *settingsPage) meaning(owner reflect.Type, field reflect.StructField) string {
	text, named := strings.CutPrefix(p.comments[owner.Name()+"."+field.Name], field.Name+" ")
	if !named {
		p.t.Fatalf("%s.%s needs a comment that starts with its name", owner.Name(), field.Name)
	}
	text = strings.TrimPrefix(strings.TrimPrefix(text, "is "), "are ")
	text = codeInComment.ReplaceAllStringFunc(text, func(code string) string { return "`" + strings.Trim(code, "`") + "`" })
	return strings.ToUpper(text[:1]) + text[1:]
}

func addsUp(field reflect.StructField) bool    { return field.Tag.Get("merge") == "append" }
func lockFixes(field reflect.StructField) bool { return field.Tag.Get("user") != "always" }

func isTable(goType reflect.Type) bool {
	if goType.Kind() == reflect.Slice || goType.Kind() == reflect.Map {
		goType = goType.Elem()
	}
	return goType.Kind() == reflect.Struct && goType != reflect.TypeFor[time.Time]()
}

func typeInWords(goType reflect.Type) string {
	if goType.Kind() == reflect.Slice {
		return "list of " + typeInWords(goType.Elem()) + "s"
	}
	switch name := strings.ToLower(goType.Name()); name {
	case "bool":
		return "boolean"
	case "int":
		return "integer"
	default:
		return name
	}
}

// defaultInTOML is empty for a key that is not set by default.
func defaultInTOML(value reflect.Value) string {
	if value.IsZero() && value.Kind() != reflect.Bool {
		return ""
	}
	var text string
	switch v := value.Interface().(type) {
	case Duration:
		text = inLargestUnit(int64(v)/int64(time.Millisecond), []unit{{"d", 86400_000}, {"h", 3600_000}, {"m", 60_000}, {"s", 1000}, {"ms", 1}})
	case Size:
		text = inLargestUnit(int64(v), []unit{{"GB", 1 << 30}, {"MB", 1 << 20}, {"KB", 1 << 10}, {"B", 1}})
	default:
		text = fmt.Sprintf("%#v", v)
	}
	return "`" + text + "`"
}

type unit struct {
	name string
	size int64
}

func inLargestUnit(amount int64, units []unit) string {
	largest := units[slices.IndexFunc(units, func(u unit) bool { return amount%u.size == 0 })]
	return strconv.Quote(fmt.Sprint(amount/largest.size, largest.name))
}

func fieldComments(t *testing.T) map[string]string {
	t.Helper()
	comments := map[string]string{}
	paths, _ := filepath.Glob("*.go") // the pattern is well-formed
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.TypeSpec)
			if !ok {
				continue
			}
			if fields, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range fields.Fields.List {
					for _, name := range field.Names {
						comments[spec.Name.Name+"."+name.Name] = strings.Join(strings.Fields(field.Doc.Text()), " ")
					}
				}
			}
		}
	}
	return comments
}
