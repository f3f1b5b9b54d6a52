package rules

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/policy/rego"
)

const (
	builtinLayer = "built-in"
	projectLayer = "project"

	compileDeadline = 20 * time.Second
)

// Layer is a directory of Rego that is evaluated beside the built-in rules.
type Layer struct {
	// Name is shown in findings: "system", "user" or "project".
	Name string
	// Dir holds the files. If it is missing, the layer is empty.
	Dir string
	// Files maps slash-separated names to text. If it is not nil, it stands in
	// for the content of Dir, which then only serves messages.
	Files map[string]string
	// Trusted lets the layer allow and waive. Any layer can tighten.
	Trusted bool
	// TrustedDigest makes the layer trusted only while its files have this
	// digest. It is compared with the very files that will be compiled.
	TrustedDigest string
	// Shadow has the layer's verdicts reported and not enforced.
	Shadow bool
	// Replaces names the layer whose marks this one sees, if not its own.
	Replaces string
}

// Source is the text of a policy, read but not yet compiled.
type Source struct {
	layers []sourceLayer
	digest string
}

type sourceLayer struct {
	Layer
	files ruleset.Files
	// memory is the name that its marks are kept under, or empty if it sets none.
	memory string
	// err is why a shadow layer could not be read.
	err error
}

// Read reads the layers' files. It is cheap enough to call for every request,
// to see by the digest whether the policy has changed.
func Read(layers []Layer) (*Source, error) {
	source, hash := new(Source), sha256.New()
	fmt.Fprintln(hash, builtinDigest())
	for _, layer := range layers {
		files, err := layer.read()
		if err != nil && !layer.Shadow {
			return nil, layerError(layer.Name, err)
		}
		if err == nil && len(files.List) == 0 {
			continue
		}
		digest := files.Digest()
		layer.Trusted = layer.Trusted || digest != "" && layer.TrustedDigest == digest
		fmt.Fprintf(hash, "%q %s %t %t\n", layer.Name, digest, layer.Trusted, layer.Shadow)
		if err != nil { // decisions quote it, and are made on whichever Source has this digest
			fmt.Fprintf(hash, "%q\n", err)
		}
		source.layers = append(source.layers, sourceLayer{layer, files, source.memoryFor(layer, files), err})
	}
	source.digest = fmt.Sprintf("sha256:%x", hash.Sum(nil))
	return source, nil
}

// memoryFor keeps apart the marks of layers that share a name, as shadow layers do.
func (s *Source) memoryFor(layer Layer, files ruleset.Files) string {
	if !files.MayMark() {
		return ""
	}
	name := cmp.Or(layer.Replaces, layer.Name)
	for slices.ContainsFunc(s.layers, func(l sourceLayer) bool { return l.memory == name }) {
		name += "+"
	}
	return name
}

// Remembers reports whether a layer sets marks. If none does, no session need be read.
func (s *Source) Remembers() bool {
	return slices.ContainsFunc(s.layers, func(l sourceLayer) bool { return l.memory != "" })
}

// timeless goes by the text, and errs towards false: a rule may also reach a field without naming it.
func (s *Source) timeless() bool {
	mentions := func(files ruleset.Files, pattern string) bool {
		reads := regexp.MustCompile(pattern)
		return slices.ContainsFunc(files.List, func(file ruleset.File) bool { return file.IsRego() && !file.IsTest() && reads.MatchString(file.Text) })
	}
	const wholeInput = `\b(input|request)\s*[\[,)\]}{]|(:=|\bin)\s+(input\.request|input|request)\b[^.]`
	return !s.Remembers() && !mentions(ruleset.Builtin(), `request\.(time|session)\b`) &&
		!slices.ContainsFunc(s.layers, func(l sourceLayer) bool { return mentions(l.files, `[."](time|session)\b|`+wholeInput) })
}

// Prints reports whether a layer may call print.
func (s *Source) Prints() bool {
	return slices.ContainsFunc(s.layers, func(l sourceLayer) bool {
		return slices.ContainsFunc(l.files.List, func(file ruleset.File) bool { return strings.Contains(file.Text, "print(") })
	})
}

func (l Layer) read() (ruleset.Files, error) {
	if l.Files != nil {
		return ruleset.FromMap(l.Dir, l.Files), nil
	}
	files, err := ruleset.Read(l.Dir, l.Name == projectLayer)
	if err == nil && l.Shadow && len(files.List) == 0 {
		// Its author would take the silence for good news.
		err = fmt.Errorf("%s holds no rules", l.Dir)
	}
	return files, err
}

// Digest identifies the built-in rules, every file of every layer, and how
// far each layer is trusted. It does not depend on where the files lie.
func (s *Source) Digest() string { return s.digest }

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
		p := &Policy{digest: s.digest, builtin: builtin, Timeless: sync.OnceValue(s.timeless)}
		for _, layer := range s.layers {
			compiled := compiledLayer{Layer: layer.Layer, memory: layer.memory, err: layer.err}
			if compiled.err == nil {
				compiled.rules, compiled.err = ruleset.Compile(layer.files)
			}
			if compiled.err != nil && !layer.Shadow {
				return nil, layerError(layer.Name, compiled.err)
			}
			p.layers = append(p.layers, compiled)
		}
		return p, nil
	})
}

func layerError(name string, err error) error {
	return fmt.Errorf("the %s policy is broken: %w", name, err)
}

// builtin caches what never changes within a process.
var builtin struct {
	digestOnce, compileOnce sync.Once
	digest                  string
	rules                   *ruleset.Set
	err                     error
}

func builtinDigest() string {
	builtin.digestOnce.Do(func() {
		builtin.digest = fmt.Sprintf("%s %x", ruleset.Builtin().Digest(), sha256.Sum256([]byte(rego.Library)))
	})
	return builtin.digest
}

// BuiltinID tells this build's built-in rules from those of another.
var BuiltinID = sync.OnceValue(func() string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(builtinDigest()))) })

func compileBuiltin() (*ruleset.Set, error) {
	builtin.compileOnce.Do(func() { builtin.rules, builtin.err = ruleset.CompileBuiltin() })
	return builtin.rules, builtin.err
}
