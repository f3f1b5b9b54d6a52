package spec

import (
	cmdline "flag" // the package has a type of that name
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var update = cmdline.Bool("update", false, "write docs/spec-reference.md again")

func TestSpecReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	const path = "../../../docs/spec-reference.md"
	page := newReference(t)
	page.WriteString("# Spec reference\n\nGenerated from the comments in `internal/reader/spec` by `go test ./internal/reader/spec -run Reference -update`. " +
		"[Program specs](specs.md) starts with an example, and the [input reference](policy-input.md#effects) lists the effects.\n")
	page.section("Headers", "section", "Header", page.forms("section"))
	page.section("Keys before the first section", "", "Key", page.keys("fileDefaults"))
	page.section("Keys of a section", "", "Key", page.keys("definition"))
	page.section("Keys of a section or a rule", "meaning", "Key", page.keys("meaning"))
	page.section("Keys of a rule", "", "Key", page.keys("rule"))
	page.section("Conditions", "", "Condition", page.forms("condition"))
	page.section("Options", "option", "Entry", page.forms("option"))
	page.section("Syntax", "", "Word", page.syntaxWords())
	page.section("Roles", "role", "Role", append(page.cases("findRole"), page.cases("findCodeRole")...))
	page.section("Kinds of edit", "", "Kind", page.edits())
	page.section("Context", "contextReader", "Context", page.cases("contextReader"))
	// The readers without a comment only patch up one built-in spec.
	page.section("Readers for programs with a language of their own", "", "Reader",
		slices.DeleteFunc(page.cases("reader"), func(e referenceRow) bool { return e.meaning == "" }))
	page.section("Examples", "checkExample", "In a reading", page.forms("checkExample"))

	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != page.String() {
		t.Errorf("%s is out of date (%v); run: go test ./internal/reader/spec -run Reference -update", path, err)
	}
}

// reference is the page, and the source that it is made from.
type reference struct {
	strings.Builder
	t *testing.T
	// declared holds the package's types, functions and constants by name.
	declared map[string]declaration
}

type declaration struct {
	// node is the function, or the whole block that declares the name.
	node     ast.Node
	doc      string
	comments ast.CommentMap
}

type referenceRow struct{ name, meaning string }

func newReference(t *testing.T) *reference {
	r, positions := &reference{t: t, declared: map[string]declaration{}}, token.NewFileSet()
	paths, _ := filepath.Glob("*.go") // the pattern is valid
	for _, path := range paths {
		file, err := parser.ParseFile(positions, path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		comments := ast.NewCommentMap(positions, file, file.Comments)
		for _, node := range file.Decls {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Recv == nil {
					r.declared[node.Name.Name] = declaration{node, node.Doc.Text(), comments}
				}
			case *ast.GenDecl:
				for _, spec := range nodesIn[*ast.TypeSpec](node) {
					r.declared[spec.Name.Name] = declaration{node, node.Doc.Text(), comments}
				}
				for _, spec := range nodesIn[*ast.ValueSpec](node) {
					r.declared[spec.Names[0].Name] = declaration{node, node.Doc.Text(), comments}
				}
			}
		}
	}
	return r
}

func nodesIn[T ast.Node](root ast.Node) (found []T) {
	for node := range ast.Preorder(root) {
		if wanted, ok := node.(T); ok {
			found = append(found, wanted)
		}
	}
	return found
}

// section writes a table, after the second paragraph of the comment on the declaration named intro, if one is.
func (r *reference) section(title, intro, column string, rows []referenceRow) {
	fmt.Fprintf(r, "\n## %s\n\n", title)
	if intro != "" {
		fmt.Fprintf(r, "%s\n\n", strings.TrimSpace(strings.Split(r.declared[intro].doc, "\n\n")[1]))
	}
	if len(rows) == 0 {
		r.t.Errorf("%s: the source has nothing to list", title)
	}
	fmt.Fprintf(r, "| %s | Meaning |\n|---|---|\n", column)
	for _, row := range rows {
		meaning := strings.Join(strings.Fields(row.meaning), " ")
		if meaning == "" {
			r.t.Fatalf("%s: %s needs a comment", title, row.name)
		}
		escape := strings.NewReplacer("|", `\|`).Replace
		fmt.Fprintf(r, "| `%s` | %s |\n", escape(row.name), escape(strings.ToUpper(meaning[:1])+meaning[1:]))
	}
}

// forms reads the indented lines of a comment, each a form and its meaning.
func (r *reference) forms(name string) (rows []referenceRow) {
	for line := range strings.Lines(r.declared[name].doc) {
		if indented, ok := strings.CutPrefix(line, "\t"); ok {
			form, meaning, _ := strings.Cut(indented, "  ")
			rows = append(rows, referenceRow{form, meaning})
		}
	}
	return rows
}

func (r *reference) keys(structName string) (rows []referenceRow) {
	for _, field := range nodesIn[*ast.Field](r.declared[structName].node) {
		if field.Tag != nil {
			rows = append(rows, referenceRow{reflect.StructTag(r.text(field.Tag)).Get("toml"), field.Doc.Text()})
		}
	}
	return rows
}

// cases reads the words that a function switches on, with the comment above each case.
func (r *reference) cases(function string) (rows []referenceRow) {
	declared := r.declared[function]
	for _, clause := range nodesIn[*ast.CaseClause](declared.node) {
		var words []string
		for _, word := range clause.List {
			if text := r.text(word); text != "" {
				words = append(words, text)
			}
		}
		row := referenceRow{name: strings.Join(words, "`, `")}
		for _, comment := range declared.comments[clause] {
			row.meaning += comment.Text()
		}
		rows = append(rows, row)
	}
	return rows
}

func (r *reference) syntaxWords() (rows []referenceRow) {
	constants := nodesIn[*ast.ValueSpec](r.declared["abbreviates"].node)
	for i, word := range syntaxNames {
		rows = append(rows, referenceRow{word, constants[i].Comment.Text()})
	}
	return rows
}

func (r *reference) edits() (rows []referenceRow) {
	for _, constant := range nodesIn[*ast.ValueSpec](r.declared["EditMove"].node) {
		rows = append(rows, referenceRow{r.text(constant.Values[0]), constant.Comment.Text()})
	}
	return rows
}

// text is the value of a string literal or of a string constant.
func (r *reference) text(value ast.Expr) string {
	if name, ok := value.(*ast.Ident); ok {
		constants := nodesIn[*ast.ValueSpec](r.declared[name.Name].node)
		value = constants[slices.IndexFunc(constants, func(c *ast.ValueSpec) bool { return c.Names[0].Name == name.Name })].Values[0]
	}
	text, err := strconv.Unquote(value.(*ast.BasicLit).Value)
	if err != nil {
		r.t.Fatal(err)
	}
	return text
}
