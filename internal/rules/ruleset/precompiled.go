package ruleset

// Compiling the built-in rules would be two thirds of a process that decides for
// itself, so the result is kept in builtin.compiled. The Rego stays the authority:
// that file is used only if it was made from this Rego by this version of OPA.

import (
	_ "embed"
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/version"

	"github.com/guardexec/guardexec/internal/rules/ruleset/asttext"
)

//go:generate go test . -run PrecompiledRulesAreCurrent -update
//go:embed builtin.compiled
var precompiled string

// The kinds of line in builtin.compiled.
const (
	lineOrigin = "origin"
	lineData   = "data"
	lineQuery  = "query"
	lineSite   = "site"
	lineModule = "module"
	lineRule   = "+"
)

func origin(files Files) string { return files.Digest() + " opa " + version.Version }

// precompile returns the text of builtin.compiled.
func precompile(files Files) (string, error) {
	set, data, err := compileFromRego(files)
	if err != nil {
		return "", err
	}
	var w asttext.Writer
	w.Line(lineOrigin)
	w.Quoted(origin(files))
	w.Line(lineData)
	w.Term(ast.NewTerm(data))
	for _, question := range slices.Sorted(maps.Keys(set.queries)) {
		w.Line(lineQuery)
		w.Int(int(question))
		w.Body(set.queries[question])
	}
	for _, site := range set.sites {
		w.Line(lineSite)
		w.Int(slices.Index(files.List, site.file))
		w.Int(site.line)
		w.Quoted(site.comment)
	}
	for _, name := range slices.Sorted(maps.Keys(set.compiler.Modules)) {
		module := set.compiler.Modules[name]
		w.Line(lineModule)
		w.Quoted(name)
		w.Term(ast.NewTerm(module.Package.Path))
		for _, rule := range module.Rules {
			w.Line(lineRule)
			w.Rule(rule)
		}
	}
	return w.Text()
}

// readPrecompiled reads what precompile wrote, unless that was for other files.
func readPrecompiled(files Files, text string) (set *Set, fresh bool, err error) {
	r := asttext.NewReader(text)
	if !r.More() || r.Word() != lineOrigin || r.Quoted() != origin(files) {
		return nil, false, nil
	}
	set = &Set{files: files, queries: map[Question]ast.Body{}}
	modules := map[string]*ast.Module{}
	for r.More() {
		switch r.Word() {
		case lineData:
			set.store = inmem.NewFromASTObject(r.Term().Value.(ast.Object))
		case lineQuery:
			question := Question(r.Int())
			set.queries[question] = r.Body()
		case lineSite:
			set.sites = append(set.sites, site{file: files.List[r.Int()], line: r.Int(), comment: r.Quoted()})
		case lineModule:
			r.File = r.Quoted()
			modules[r.File] = &ast.Module{Package: &ast.Package{Path: r.Term().Value.(ast.Ref)}}
		case lineRule:
			module := modules[r.File]
			module.Rules = append(module.Rules, r.Rule(module))
		}
	}
	set.compiler, err = index(modules)
	return set, true, err
}

// index runs only the stages that build what the evaluator looks rules up in.
func index(modules map[string]*ast.Module) (*ast.Compiler, error) {
	needed := []ast.StageID{ast.StageRemoveImports, ast.StageSetModuleTree, ast.StageSetRuleTree, ast.StageBuildRuleIndices}
	skipped := slices.DeleteFunc(ast.AllStages(), func(stage ast.StageID) bool { return slices.Contains(needed, stage) })
	// The compiler copies what it is given, so the rules go in once it has started.
	empty := make(map[string]*ast.Module, len(modules))
	for name, module := range modules {
		empty[name] = &ast.Module{Package: module.Package}
	}
	fill := ast.CompilerStageDefinition{Name: "Fill", Stage: func(c *ast.Compiler) *ast.Error {
		maps.Copy(c.Modules, modules)
		return nil
	}}
	compiler := ast.NewCompiler().WithCapabilities(capabilities()).WithSkipStages(skipped...).WithStageAfterID(needed[0], fill)
	if compiler.Compile(empty); compiler.Failed() {
		return nil, compiler.Errors
	}
	return compiler, nil
}
