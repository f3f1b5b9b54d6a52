package ruleset

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"

	"github.com/guardexec/guardexec/policy/rego"
)

const (
	root = "guardexec"
	// LibraryFile is the file name of the helper library among a layer's modules.
	LibraryFile = "guardexec/lib.rego"
)

// Layer is a parsed layer.
type Layer struct {
	Files Files
	// Modules maps the path of each Rego file to its syntax tree.
	Modules map[string]*ast.Module
	Data    ast.Object
	// incomplete is set if a file did not parse, so that others may seem to be at fault.
	incomplete bool
}

// Parse reads the rules and data of a layer, and its tests if withTests is
// set. It returns what did parse together with every problem, including those
// of shape that would leave a rule silently unevaluated.
func Parse(files Files, withTests bool) (*Layer, Problems) {
	var problems Problems
	layer := &Layer{Files: files, Modules: map[string]*ast.Module{}, Data: loadData(files, &problems)}
	if err := checkTokens(files); err != nil {
		problems.AddError(files.Dir, err)
		layer.incomplete = true
		return layer, problems
	}
	for _, file := range files.List {
		if !file.IsRego() {
			continue
		}
		module, err := parseModule(files.Path(file), file.Source())
		switch {
		case err != nil:
			problems.AddError(files.Path(file), err)
			layer.incomplete = true
		case file.IsTest():
			checkTestModule(module, &problems)
			if withTests {
				layer.Modules[files.Path(file)] = module
			}
		default:
			checkModule(module, &problems)
			layer.Modules[files.Path(file)] = module
		}
	}
	if !layer.incomplete {
		checkPackagesAreUsed(layer.Modules, &problems)
	}
	// A layer that must also build with the stock opa brings a copy.
	if slices.ContainsFunc(files.List, mentionsLibrary) && !slices.ContainsFunc(slices.Collect(maps.Values(layer.Modules)), IsLibrary) {
		layer.Modules[LibraryFile] = Library()
	}
	return layer, problems
}

func parseModule(name, text string) (*ast.Module, error) {
	if err := checkMetadata(name, text); err != nil {
		return nil, err
	}
	return ast.ParseModuleWithOpts(name, text, ast.ParserOptions{ProcessAnnotation: true, Capabilities: capabilities()})
}

// Library parses the helper library.
func Library() *ast.Module {
	module, err := parseModule(LibraryFile, rego.Library)
	if err != nil {
		panic("the embedded helper library does not parse: " + err.Error())
	}
	return module
}

// IsLibrary reports whether a module is the helper library, or a layer's copy of it.
func IsLibrary(module *ast.Module) bool { return module.Package.Path.String() == "data."+root+".lib" }

// mentionsLibrary saves compiling the library for layers that do not call it.
func mentionsLibrary(file File) bool { return strings.Contains(file.Text, root+".lib") }

// Store returns the layer's data for an evaluation.
func (l *Layer) Store() storage.Store { return inmem.NewFromASTObject(l.Data) }

// DataAsJSON returns the layer's merged data as encoding/json would hold it.
func (l *Layer) DataAsJSON() (map[string]any, error) {
	value, err := ast.JSON(l.Data)
	object, _ := value.(map[string]any)
	return object, err
}

// NewCompiler returns a compiler with the settings of enforcement: the input
// is type-checked, and no built-in can reach the network, the clock or chance.
func NewCompiler() *ast.Compiler {
	var schema any
	if err := json.Unmarshal([]byte(rego.Schema), &schema); err != nil {
		panic("the embedded input schema is not JSON: " + err.Error())
	}
	schemas := ast.NewSchemaSet()
	schemas.Put(ast.SchemaRootRef, schema)
	return ast.NewCompiler().WithCapabilities(capabilities()).WithSchemas(schemas).WithEnablePrintStatements(true).SetErrorLimit(50)
}

// Check compiles the layer's modules as they are written.
func (l *Layer) Check(compiler *ast.Compiler) Problems {
	var problems Problems
	if compiler.Compile(l.Modules); compiler.Failed() {
		problems.AddError(l.Files.Dir, compiler.Errors)
	}
	return problems
}

func capabilities() *ast.Capabilities {
	capabilitiesOnce.Do(func() {
		deterministic = ast.CapabilitiesForThisVersion()
		deterministic.Builtins = slices.DeleteFunc(deterministic.Builtins, (*ast.Builtin).IsNondeterministic)
		deterministic.AllowNet = []string{}
	})
	return deterministic
}

var (
	capabilitiesOnce sync.Once
	deterministic    *ast.Capabilities
)
