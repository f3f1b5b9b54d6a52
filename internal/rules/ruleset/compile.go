package ruleset

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
)

// locatedPrefix starts the names of the sets that pair each finding with the
// place of its rule. Rego cannot say which rule made a member of a set, and
// tracing would turn off most of the evaluator's shortcuts.
const locatedPrefix = "located__"

// Set is a compiled layer. It is safe for concurrent use.
type Set struct {
	files    Files
	compiler *ast.Compiler
	store    storage.Store
	sites    []site
	queries  map[Question]ast.Body
	// documented maps a file's name to its []Rule.
	documented sync.Map
}

// site is the place of a rule that makes findings.
type site struct {
	file File
	line int
	// comment is set for an allow rule, which has no other way to give a reason.
	comment string
}

// Compile checks and compiles a team's layer. Its error is a Problems.
func Compile(files Files) (*Set, error) {
	layer, problems := Parse(files, false)
	if layer.incomplete {
		return nil, problems.Sorted()
	}
	if layer.checkIdleRules(&problems); len(problems) > 0 {
		return nil, append(problems, layer.Check(NewCompiler())...).Sorted()
	}
	set := newSet(layer, NewCompiler(), false)
	if problems = layer.Check(set.compiler); len(problems) == 0 {
		layer.checkData(set.compiler, &problems)
	}
	if len(problems) > 0 {
		return nil, problems.Sorted()
	}
	return set, nil
}

// newSet rewrites the layer's modules so that findings carry their place, and
// prepares the queries for the rules that the layer defines.
func newSet(layer *Layer, compiler *ast.Compiler, builtin bool) *Set {
	set := &Set{files: layer.Files, compiler: compiler, store: layer.Store()}
	defined := map[Entry][]string{}
	for _, file := range layer.Files.List {
		module := layer.Modules[layer.Files.Path(file)]
		if module == nil {
			continue
		}
		entry, ok := EntryOf(module)
		if !ok {
			continue
		}
		for _, rule := range module.Rules {
			name := Name(rule)
			if isSet(name) || builtin && name == Unallowed {
				set.locate(file, rule)
			} else if isFlag(name) && holdsOrIsUndefined(rule) {
				module.Rules = append(module.Rules, set.witness(file, rule))
				defined[entry] = append(defined[entry], locatedPrefix+name)
			}
			if (IsOutput(name) || builtin) && !slices.Contains(defined[entry], name) {
				defined[entry] = append(defined[entry], name)
			}
		}
	}
	set.queries = map[Question]ast.Body{
		AboutRequest:     query(Request, defined[Request], Deny, Ask, Warn, Waive, Reviewable, Mark, Network),
		AboutCommand:     query(Command, defined[Command], Deny, Ask, Warn, Waive, Reviewable, Mark, Allow, Network),
		WhyRequestPasses: query(Request, defined[Request], locatedPrefix+Network),
		WhyCommandPasses: query(Command, defined[Command], locatedPrefix+Allow, locatedPrefix+Network),
		WhyUnallowed:     query(Command, defined[Command], Unallowed),
		IfGrantable:      query(Command, defined[Command], Ungrantable),
	}
	if builtin {
		// Its allow rules all have a witness, so one question does for both.
		set.queries[AboutCommand] = query(Command, defined[Command], Deny, Ask, Warn, locatedPrefix+Allow)
	} else {
		for entry, names := range defined {
			layer.Modules[string(entry)] = plainSets(entry, names)
		}
	}
	return set
}

// locate turns `deny contains f` into `located__deny contains [f, site]`.
func (s *Set) locate(file File, rule *ast.Rule) {
	head, name := rule.Head, ast.Var(locatedPrefix+Name(rule))
	head.Name, head.Reference = name, ast.Ref{ast.NewTerm(name).SetLocation(head.Location)}
	head.Key = ast.ArrayTerm(head.Key, ast.IntNumberTerm(len(s.sites))).SetLocation(head.Key.Location)
	s.sites = append(s.sites, site{file: file, line: rule.Location.Row})
}

// plainSets gives the located sets their own names back, for rules that read them.
func plainSets(entry Entry, names []string) *ast.Module {
	text := "package " + strings.TrimPrefix(string(entry), "data.")
	for _, name := range names {
		if isSet(name) {
			text += fmt.Sprintf("\n%s contains pair[0] if some pair in %s%s", name, locatedPrefix, name)
		}
	}
	return ast.MustParseModuleWithOpts(text, ast.ParserOptions{Capabilities: capabilities()})
}

// query binds a variable to each of the wanted rules that is defined. It is
// written in compiled form, and is nil if there is nothing to ask.
func query(entry Entry, defined []string, wanted ...string) ast.Body {
	var parts []string
	for _, name := range wanted {
		switch {
		case !slices.Contains(defined, name):
		case isFlag(name) || name == Ungrantable:
			parts = append(parts, fmt.Sprintf("%s = [value | %s.%s = value]", name, entry, name))
		case strings.HasPrefix(name, locatedPrefix):
			parts = append(parts, fmt.Sprintf("%s.%s = %s", entry, name, name))
		default:
			parts = append(parts, fmt.Sprintf("%s.%s%s = %s", entry, locatedPrefix, name, name))
		}
	}
	if len(parts) == 0 {
		return nil
	}
	return ast.MustParseBodyWithOpts(strings.Join(parts, "; "), ast.ParserOptions{Capabilities: capabilities()})
}
