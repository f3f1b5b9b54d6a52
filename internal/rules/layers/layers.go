// Package layers says which policy layers apply, and how far each is trusted.
package layers

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/rules/bundle"
	"github.com/guardexec/guardexec/internal/rules/layers/local"
)

const bundled = "bundle"

// InForce returns the layers above the built-in one. The workspace is empty
// where there is none.
func InForce(settings *config.Config, workspace string) ([]rules.Layer, error) {
	layers, err := local.InForce(settings, workspace)
	if err != nil {
		return nil, err
	}
	fromBundle, err := ofBundle(settings)
	return slices.Insert(layers, 1, fromBundle...), err
}

func ofBundle(settings *config.Config) ([]rules.Layer, error) {
	if !settings.Policy.Bundled() {
		return nil, nil
	}
	b, err := bundle.InForce(settings)
	if err != nil {
		return nil, err
	}
	layers := []rules.Layer{{Name: bundled, Files: b.Files, Trusted: true}}
	if len(b.Shadow) > 0 {
		layers = append(layers, rules.Layer{Name: local.Shadow, Files: b.Shadow, Trusted: true, Shadow: true})
	}
	return layers, nil
}

// WithCandidate returns the enforced layers with dir in the place of the named
// one. With no name, that is the layer which dir already is, else the bundle if
// the machine takes one, else the user's.
func WithCandidate(settings *config.Config, workspace, name, dir string) ([]rules.Layer, error) {
	if !slices.Contains([]string{"", local.System, bundled, local.User, local.Project}, name) {
		return nil, fmt.Errorf("there is no layer %q; the layers are system, bundle, user and project", name)
	}
	layers, err := local.OnDisk(settings, workspace)
	if err != nil {
		return nil, err
	}
	for _, layer := range layers {
		if name == "" && sameDir(layer.Dir, dir) {
			name = layer.Name
		}
	}
	if name == "" && settings.Policy.Bundled() {
		name = bundled
	}
	if name = cmp.Or(name, local.User); name != bundled {
		fromBundle, err := ofBundle(settings)
		if err != nil {
			return nil, err
		}
		layers = append(layers, fromBundle...)
	}
	layers = slices.DeleteFunc(layers, func(layer rules.Layer) bool { return layer.Name == name || layer.Shadow })
	configured, err := local.Configured(settings)
	return append(append(layers, configured...), rules.Layer{Name: "candidate", Dir: dir, Trusted: true, Replaces: name}), err
}

func sameDir(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
