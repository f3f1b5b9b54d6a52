package ruleset

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/guardexec/guardexec/internal/rules/rulefiles"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

var update = flag.Bool("update", false, "write builtin.compiled again")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPrecompiledRulesAreCurrent(t *testing.T) {
	text, err := precompile(enforcedBuiltin())
	must(t, err)
	if *update {
		must(t, os.WriteFile("builtin.compiled", []byte(text), 0o644))
	} else if text != precompiled {
		t.Error("builtin.compiled is out of date: run `go generate ./internal/rules/ruleset`")
	}
}

func TestAnEditedRuleHoldsBeforeItIsPrecompiled(t *testing.T) {
	texts := enforcedBuiltin().Map()
	texts["git.rego"] += "\n" + `deny contains {"rule": "git.new", "reason": "no"} if command.program == "git"`
	set, err := loadBuiltin(rulefiles.FromMap("", texts))
	must(t, err)
	answer, err := set.Ask(t.Context(), topdown.NewCancel(), AboutCommand, ast.MustParseTerm(`{"command": {"program": "git"}}`))
	if err != nil || !slices.ContainsFunc(answer.Findings, func(f Finding) bool { return f.Rule == "git.new" }) {
		t.Errorf("got %+v, %v", answer, err)
	}
}

// bothForms returns the built-in rules as they ship, and as OPA compiles them.
func bothForms(t *testing.T) (shipped, compiled *Set) {
	shipped, err := CompileBuiltin()
	must(t, err)
	compiled, _, err = compileFromRego(enforcedBuiltin())
	must(t, err)
	return shipped, compiled
}

func TestPrecompiledRulesAreThoseThatOPACompiles(t *testing.T) {
	shipped, compiled := bothForms(t)
	same := func(a, b *ast.Module) bool {
		// Whether a rule was written with := or = is not kept.
		ast.WalkRules(b, func(rule *ast.Rule) bool { rule.Head.Assign = false; return false })
		return a.Package.Equal(b.Package) && slices.EqualFunc(a.Rules, b.Rules, (*ast.Rule).Equal)
	}
	if !maps.EqualFunc(shipped.compiler.Modules, compiled.compiler.Modules, same) {
		t.Error("the rules differ")
	}
	if !maps.EqualFunc(shipped.queries, compiled.queries, ast.Body.Equal) || !slices.Equal(shipped.sites, compiled.sites) {
		t.Error("the queries or the places of rules differ")
	}
}

func TestPrecompiledRulesAnswerEveryCaseAlike(t *testing.T) {
	shipped, compiled := bothForms(t)
	findings := 0
	compare := func(question Question, input *ast.Term) {
		got, err := shipped.Ask(t.Context(), topdown.NewCancel(), question, input)
		must(t, err)
		want, err := compiled.Ask(t.Context(), topdown.NewCancel(), question, input)
		must(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("for %v\ngot  %+v\nwant %+v", input, got, want)
		}
		findings += len(got.Findings)
	}
	for _, request := range tableRequests(t) {
		options := parse.Options{Dir: "/home/user/project", Home: "/home/user", Workspace: []string{"/home/user/project"}}
		facts, err := parse.Text(t.Context(), request.Command, options)
		must(t, err)
		request.Cwd, request.Workspace, request.Home = facts.Dir, options.Dir, options.Home
		items := [][2]*ast.Term{
			ast.Item(Term("request"), Term(request)), ast.Item(Term("commands"), Term(facts.Commands)), ast.Item(Term("unknowns"), Term(facts.Unknowns)),
		}
		compare(AboutRequest, ast.ObjectTerm(items...))
		for _, command := range facts.Commands {
			input := ast.ObjectTerm(append(items, ast.Item(Term("command"), Term(command)))...)
			for _, question := range []Question{AboutCommand, WhyUnallowed, IfGrantable} {
				compare(question, input)
			}
		}
	}
	if findings == 0 {
		t.Error("no case had a finding")
	}
}

// tableRequests reads the tables beside the rules, whose fields are mostly those of a request.
func tableRequests(t *testing.T) (requests []policy.Request) {
	tables, _ := filepath.Glob("../../../policy/rego/*.jsonl")
	more, _ := filepath.Glob("../../../policy/rego/testdata/*.jsonl")
	for _, table := range append(tables, more...) {
		text, err := os.ReadFile(table)
		must(t, err)
		for line := range strings.Lines(string(text)) {
			var row struct {
				policy.Request
				Cwd string `json:"cwd"`
			}
			must(t, json.Unmarshal([]byte(line), &row))
			requests = append(requests, row.Request)
		}
	}
	return requests
}
