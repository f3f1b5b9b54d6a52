package gist

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/guardexec/guardexec/internal/rules/rulefiles"
	"github.com/guardexec/guardexec/internal/text/quickmatch"
	"github.com/guardexec/guardexec/parse"
)

//go:embed notable.rego
var notableText string

// notable is the value of that name in notable.rego.
type notable struct {
	Read, ReadOutside, Changed, Word pattern
	Programs, Effects                []string
}

type pattern struct{ *quickmatch.Matcher }

func (p *pattern) UnmarshalText(text []byte) (err error) {
	p.Matcher, err = quickmatch.Compile(string(text))
	return err
}

// loadNotable takes the patterns from the rules themselves, so that the two cannot drift apart.
var loadNotable = sync.OnceValues(func() (*notable, error) {
	modules := map[string]string{"notable.rego": notableText}
	for _, file := range rulefiles.Builtin().List {
		if strings.Contains(file.Text, "package guardexec.paths\n") || file.Name == "agents.rego" {
			modules[file.Name] = file.Text
		}
	}
	compiler, err := ast.CompileModules(modules)
	if err != nil {
		return nil, err
	}
	ctx, store := context.Background(), inmem.New()
	txn := storage.NewTransactionOrDie(ctx, store)
	defer store.Abort(ctx, txn)
	results, err := topdown.NewQuery(ast.MustParseBody("data.guardexec.gist.notable = value")).
		WithCompiler(compiler).WithStore(store).WithTransaction(txn).WithStrictBuiltinErrors(true).Run(ctx)
	if err != nil || len(results) != 1 {
		return nil, errors.Join(errors.New("notable.rego gave no result"), err)
	}
	value, err := ast.JSON(results[0]["value"].Value)
	if err != nil {
		return nil, err
	}
	text, _ := json.Marshal(value) // it came from JSON's types
	n := new(notable)
	if err := json.Unmarshal(text, n); err != nil {
		return nil, err
	}
	if slices.Contains([]pattern{n.Read, n.ReadOutside, n.Changed, n.Word}, pattern{}) {
		return nil, errors.New("a pattern in notable.rego is undefined")
	}
	return n, nil
})

// command reports whether rules may look at any of a command's words, or at any path beside it.
func (n *notable) command(c parse.Command) bool {
	return c.Background || len(c.Hosts) > 0 || len(c.Flags["--suffix"]) > 0 || slices.Contains(n.Programs, c.Program) ||
		slices.ContainsFunc(c.Effects, func(effect string) bool { return slices.Contains(n.Effects, effect) }) ||
		slices.ContainsFunc(c.Env, func(v parse.Variable) bool { return v.Name == "PATH" })
}

// read reports whether the name of a path that is read can matter.
func (n *notable) read(p *parse.Path) bool {
	switch p.Zone {
	case parse.ZoneWorkspace, parse.ZoneTemp:
		return singlesOut(n.Read, p)
	case parse.ZoneHome, parse.ZoneCache, parse.ZoneSystem, parse.ZoneOther:
		return singlesOut(n.ReadOutside, p)
	default:
		return true
	}
}

// changed is read for a path that is written or deleted.
func (n *notable) changed(p *parse.Path) bool {
	mayBeTree := p.Recursive && (!p.Exists || p.IsDir || p.Created)
	isOpen := p.Zone == parse.ZoneWorkspace || p.Zone == parse.ZoneTemp || p.Zone == parse.ZoneCache
	return mayBeTree || !isOpen || singlesOut(n.Changed, p)
}

func singlesOut(names pattern, p *parse.Path) bool {
	return !p.Known || p.Glob || len(p.Contains) > 0 || names.Match(strings.ToLower(p.Path))
}
