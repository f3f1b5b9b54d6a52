package rules

import (
	"context"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/guardexec/guardexec/internal/rules/rulefiles"
	"github.com/guardexec/guardexec/internal/rules/ruleset"
)

const (
	builtinLayer = "built-in"

	compileDeadline = 20 * time.Second
)

// Layer is a directory of Rego that is evaluated beside the built-in rules.
type Layer = rulefiles.Layer

// Source is the text of a policy, which can be compiled.
type Source struct{ *rulefiles.Source }

// Read is [rulefiles.Load].
func Read(layers []Layer) (*Source, error) {
	source, err := rulefiles.Load(layers)
	if err != nil {
		return nil, err
	}
	return &Source{source}, nil
}

// timeless goes by the text, and errs towards false: a rule may also reach a field without naming it.
func (s *Source) timeless() bool {
	mentions := func(files ruleset.Files, pattern string) bool {
		reads := regexp.MustCompile(pattern)
		return slices.ContainsFunc(files.List, func(file ruleset.File) bool { return file.IsRego() && !file.IsTest() && reads.MatchString(file.Text) })
	}
	const wholeInput = `\b(input|request)\s*[\[,)\]}{]|(:=|\bin)\s+(input\.request|input|request)\b[^.]`
	return !s.Remembers() && !mentions(ruleset.Builtin(), `request\.(time|session)\b`) &&
		!slices.ContainsFunc(s.Layers, func(l rulefiles.Loaded) bool { return mentions(l.Content, `[."](time|session)\b|`+wholeInput) })
}

// Compile checks and compiles each layer on its own. The error of a broken
// layer names the file and line. A broken shadow layer enforces nothing, so it
// is reported in each decision instead.
func (s *Source) Compile(ctx context.Context) (*Policy, error) {
	ctx, cancel := withDeadline(ctx, "compiling the policy", compileDeadline)
	defer cancel()
	return abandonable(ctx, func() (*Policy, error) {
		builtin, err := compileBuiltin()
		if err != nil {
			return nil, layerError(builtinLayer, err)
		}
		p := &Policy{digest: s.Digest(), builtin: builtin, Timeless: sync.OnceValue(s.timeless)}
		for _, layer := range s.Layers {
			compiled := compiledLayer{Layer: layer.Layer, memory: layer.Memory, err: layer.Err}
			if compiled.err == nil {
				compiled.rules, compiled.err = ruleset.Compile(layer.Content)
			}
			if compiled.err != nil && !layer.Shadow {
				return nil, layerError(layer.Name, compiled.err)
			}
			p.layers = append(p.layers, compiled)
		}
		return p, nil
	})
}

func layerError(name string, err error) error { return rulefiles.Broken(name, err) }

// BuiltinID is [rulefiles.BuiltinID].
func BuiltinID() string { return rulefiles.BuiltinID() }

var compileBuiltin = sync.OnceValues(ruleset.CompileBuiltin)
