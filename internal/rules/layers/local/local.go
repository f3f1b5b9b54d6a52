// Package local lists the policy layers that lie on this machine: all but a bundle's.
package local

import (
	"path/filepath"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules/rulefiles"
	"github.com/guardexec/guardexec/internal/rules/trust"
)

// The layers' names.
const (
	System  = "system"
	User    = "user"
	Project = "project"
	Shadow  = "shadow"
)

// InForce returns them in order, the system's first. The workspace is empty where there is none.
func InForce(settings *config.Config, workspace string) ([]rulefiles.Layer, error) {
	layers, err := OnDisk(settings, workspace)
	if err != nil {
		return nil, err
	}
	configured, err := Configured(settings)
	if err != nil {
		return nil, err
	}
	layers = append(layers, configured...)
	for _, dir := range settings.Policy.Shadow {
		layers = append(layers, rulefiles.Layer{Name: Shadow, Dir: string(dir), Trusted: true, Shadow: true})
	}
	return layers, nil
}

// OnDisk returns the layers that are directories of enforced rules.
func OnDisk(settings *config.Config, workspace string) ([]rulefiles.Layer, error) {
	layers := []rulefiles.Layer{
		{Name: System, Dir: filepath.Join(settings.Dirs.System, "policy"), Trusted: true},
		{Name: User, Dir: filepath.Join(settings.Dirs.User, "policy"), Trusted: !settings.Locked},
	}
	if workspace == "" {
		return layers, nil
	}
	layer := rulefiles.Layer{Name: Project, Dir: ProjectPolicy(workspace)}
	if !settings.Locked {
		var err error
		if layer.TrustedDigest, err = trust.Trusted(settings.Dirs.State, workspace); err != nil {
			return nil, err
		}
	}
	return append(layers, layer), nil
}

// ProjectPolicy is the directory of a workspace's own layer.
func ProjectPolicy(workspace string) string {
	return filepath.Join(config.ProjectDir(workspace), "policy")
}
