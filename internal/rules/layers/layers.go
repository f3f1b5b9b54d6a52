// Package layers says which policy layers apply, and how far each is trusted.
package layers

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/rules/bundle"
	"github.com/guardexec/guardexec/internal/rules/trust"
)

const (
	system  = "system"
	bundled = "bundle"
	user    = "user"
	project = "project"
	shadow  = "shadow"
)

// InForce returns the layers above the built-in one. The workspace is empty
// where there is none.
func InForce(settings *config.Config, workspace string) ([]rules.Layer, error) {
	layers, err := onDisk(settings, workspace)
	if err != nil {
		return nil, err
	}
	configured, err := ofConfiguration(settings)
	if err != nil {
		return nil, err
	}
	layers = append(layers, configured...)
	for _, dir := range settings.Policy.Shadow {
		layers = append(layers, rules.Layer{Name: shadow, Dir: string(dir), Trusted: true, Shadow: true})
	}
	fromBundle, err := ofBundle(settings)
	return slices.Insert(layers, 1, fromBundle...), err
}

func onDisk(settings *config.Config, workspace string) ([]rules.Layer, error) {
	layers := []rules.Layer{
		{Name: system, Dir: filepath.Join(settings.Dirs.System, "policy"), Trusted: true},
		{Name: user, Dir: filepath.Join(settings.Dirs.User, "policy"), Trusted: !settings.Locked},
	}
	if workspace == "" {
		return layers, nil
	}
	layer := rules.Layer{Name: project, Dir: ProjectPolicy(workspace)}
	if !settings.Locked {
		var err error
		if layer.TrustedDigest, err = trust.Trusted(settings.Dirs.State, workspace); err != nil {
			return nil, err
		}
	}
	return append(layers, layer), nil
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
		layers = append(layers, rules.Layer{Name: shadow, Files: b.Shadow, Trusted: true, Shadow: true})
	}
	return layers, nil
}

// WithCandidate returns the enforced layers with dir in the place of the named
// one. With no name, that is the layer which dir already is, else the bundle if
// the machine takes one, else the user's.
func WithCandidate(settings *config.Config, workspace, name, dir string) ([]rules.Layer, error) {
	if !slices.Contains([]string{"", system, bundled, user, project}, name) {
		return nil, fmt.Errorf("there is no layer %q; the layers are system, bundle, user and project", name)
	}
	layers, err := onDisk(settings, workspace)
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
	if name = cmp.Or(name, user); name != bundled {
		fromBundle, err := ofBundle(settings)
		if err != nil {
			return nil, err
		}
		layers = append(layers, fromBundle...)
	}
	layers = slices.DeleteFunc(layers, func(layer rules.Layer) bool { return layer.Name == name || layer.Shadow })
	configured, err := ofConfiguration(settings)
	return append(append(layers, configured...), rules.Layer{Name: "candidate", Dir: dir, Trusted: true, Replaces: name}), err
}

func sameDir(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// ProjectPolicy is the directory of a workspace's own layer.
func ProjectPolicy(workspace string) string {
	return filepath.Join(config.ProjectDir(workspace), "policy")
}
