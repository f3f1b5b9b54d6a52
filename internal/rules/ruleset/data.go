package ruleset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/util"

	"github.com/guardexec/guardexec/internal/text/bounded"
)

// maxJSONValues is for one file. YAML costs several times the memory, and has the limit of settings.
const maxJSONValues = 1_000_000

// loadData merges the data files, each under the path of its directory, as
// OPA does for a bundle.
func loadData(files Files, problems *Problems) ast.Object {
	data := ast.NewObject()
	for _, file := range files.List {
		if file.IsRego() {
			continue
		}
		object, err := mount(file)
		if err == nil {
			if merged, ok := data.Merge(object); ok {
				data = merged
				continue
			}
			err = errors.New("sets a value that another data file sets too")
		}
		*problems = append(*problems, Problem{File: files.Path(file), Line: errorLine(file, err), Message: err.Error()})
	}
	return data
}

func mount(file File) (ast.Object, error) {
	unmarshal, check, limit := util.Unmarshal, bounded.CheckYAML, bounded.MaxValues
	if path.Ext(file.Name) == ".json" {
		unmarshal, check, limit = util.UnmarshalJSON, bounded.CheckJSON, maxJSONValues
	}
	if err := check(file.Text, limit); err != nil {
		return nil, err
	}
	var document any
	if err := unmarshal([]byte(file.Text), &document); err != nil {
		return nil, fmt.Errorf("is not valid data: %w", err)
	}
	if err := checkNothingIsLost(file.Text); err != nil {
		return nil, err
	}
	if document == nil {
		return ast.NewObject(), nil
	}
	value, err := ast.InterfaceToValue(document)
	if err != nil {
		return nil, err
	}
	if dir := path.Dir(file.Name); dir != "." {
		for _, key := range slices.Backward(strings.Split(dir, "/")) {
			value = ast.NewObject(ast.Item(ast.StringTerm(key), ast.NewTerm(value)))
		}
	}
	object, ok := value.(ast.Object)
	if !ok {
		return nil, errors.New("must hold an object; a list goes under a key, or in a directory of its own")
	}
	if object.Get(ast.StringTerm(root)) != nil {
		return nil, fmt.Errorf("data.%s is reserved for rules; use another name", root)
	}
	return object, nil
}

// errorLine finds the line of a JSON syntax error. YAML errors name their own.
func errorLine(file File, err error) int {
	var syntax *json.SyntaxError
	if !errors.As(err, &syntax) {
		return 0
	}
	return 1 + bytes.Count([]byte(file.Text)[:min(int(syntax.Offset), len(file.Text))], []byte("\n"))
}
