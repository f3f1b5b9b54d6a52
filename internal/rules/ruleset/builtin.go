package ruleset

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// CompileBuiltin returns the built-in layer: as it was precompiled, if that was from this very Rego.
func CompileBuiltin() (*Set, error) { return loadBuiltin(enforcedBuiltin()) }

func loadBuiltin(files Files) (*Set, error) {
	if set, fresh, err := readPrecompiled(files, precompiled); fresh {
		return set, err
	}
	set, _, err := compileFromRego(files)
	return set, err
}

func enforcedBuiltin() Files {
	files := Builtin()
	files.List = slices.DeleteFunc(slices.Clone(files.List), File.IsTest)
	return files
}

// compileFromRego compiles the built-in layer, without the checks that its tests make.
func compileFromRego(files Files) (set *Set, data ast.Object, err error) {
	var problems Problems
	layer := &Layer{Files: files, Modules: map[string]*ast.Module{}, Data: loadData(files, &problems)}
	if len(problems) > 0 {
		return nil, nil, problems
	}
	for _, file := range files.List {
		if !file.IsRego() {
			continue
		}
		if layer.Modules[file.Name], err = ast.ParseModuleWithOpts(file.Name, file.Text, ast.ParserOptions{Capabilities: capabilities()}); err != nil {
			return nil, nil, err
		}
	}
	set = newSet(layer, ast.NewCompiler().WithCapabilities(capabilities()).WithSkipStages(ast.StageCheckTypes), true)
	if problems := layer.Check(set.compiler); len(problems) > 0 {
		return nil, nil, problems
	}
	return set, layer.Data, nil
}
