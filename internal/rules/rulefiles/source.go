package rulefiles

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/guardexec/guardexec/policy/rego"
)

const projectLayer = "project"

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
	// Layers leaves out those that are empty.
	Layers []Loaded
	// Key tells two policies of one build apart, as Digest does, without the cost of hashing the built-in rules.
	Key string
}

// Loaded is a layer with its content.
type Loaded struct {
	Layer
	Content Files
	// Memory is the name that its marks are kept under, or empty if it sets none.
	Memory string
	// Err is why a shadow layer could not be read.
	Err error
}

// Load reads the layers' files. It is cheap enough to call for every request,
// to see whether the policy has changed.
func Load(layers []Layer) (*Source, error) {
	source := new(Source)
	for _, layer := range layers {
		files, err := layer.read()
		if err != nil && !layer.Shadow {
			return nil, Broken(layer.Name, err)
		}
		if err == nil && len(files.List) == 0 {
			continue
		}
		digest := files.Digest()
		layer.Trusted = layer.Trusted || digest != "" && layer.TrustedDigest == digest
		source.Key += fmt.Sprintf("%q %s %t %t\n", layer.Name, digest, layer.Trusted, layer.Shadow)
		if err != nil { // decisions quote it, and are made on whichever Source has this key
			source.Key += fmt.Sprintf("%q\n", err)
		}
		source.Layers = append(source.Layers, Loaded{layer, files, source.memoryFor(layer, files), err})
	}
	return source, nil
}

// Broken is the error of a layer that cannot be used.
func Broken(layer string, err error) error {
	return fmt.Errorf("the %s policy is broken: %w", layer, err)
}

// memoryFor keeps apart the marks of layers that share a name, as shadow layers do.
func (s *Source) memoryFor(layer Layer, files Files) string {
	if !files.MayMark() {
		return ""
	}
	name := cmp.Or(layer.Replaces, layer.Name)
	for slices.ContainsFunc(s.Layers, func(l Loaded) bool { return l.Memory == name }) {
		name += "+"
	}
	return name
}

// Remembers reports whether a layer sets marks. If none does, no session need be read.
func (s *Source) Remembers() bool {
	return slices.ContainsFunc(s.Layers, func(l Loaded) bool { return l.Memory != "" })
}

// Prints reports whether a layer may call print.
func (s *Source) Prints() bool {
	return slices.ContainsFunc(s.Layers, func(l Loaded) bool {
		return slices.ContainsFunc(l.Content.List, func(file File) bool { return strings.Contains(file.Text, "print(") })
	})
}

func (l Layer) read() (Files, error) {
	if l.Files != nil {
		return FromMap(l.Dir, l.Files), nil
	}
	files, err := Read(l.Dir, l.Name == projectLayer)
	if err == nil && l.Shadow && len(files.List) == 0 {
		// Its author would take the silence for good news.
		err = fmt.Errorf("%s holds no rules", l.Dir)
	}
	return files, err
}

// Digest identifies the built-in rules, every file of every layer, and how
// far each layer is trusted. It does not depend on where the files lie.
func (s *Source) Digest() string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(builtinDigest()+"\n"+s.Key)))
}

var builtinDigest = sync.OnceValue(func() string {
	return fmt.Sprintf("%s %x", Builtin().Digest(), sha256.Sum256([]byte(rego.Library)))
})

// BuiltinID tells this build's built-in rules from those of another.
var BuiltinID = sync.OnceValue(func() string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(builtinDigest()))) })
