// Package layers says which policy layers apply, and how far each is trusted.
package layers

import (
	"path/filepath"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/trust"
	"github.com/guardexec/guardexec/policy"
)

// InForce returns the layers above the built-in one. The workspace is empty
// where there is none.
func InForce(settings *config.Config, workspace string) ([]policy.Layer, error) {
	layers := []policy.Layer{
		{Name: "system", Dir: filepath.Join(settings.Dirs.System, "policy"), Trusted: true},
		{Name: "user", Dir: filepath.Join(settings.Dirs.User, "policy"), Trusted: !settings.Locked},
	}
	if workspace == "" {
		return layers, nil
	}
	project := policy.Layer{Name: "project", Dir: filepath.Join(config.ProjectDir(workspace), "policy")}
	if !settings.Locked {
		var err error
		if project.TrustedDigest, err = trust.Trusted(settings.Dirs.State, workspace); err != nil {
			return nil, err
		}
	}
	return append(layers, project), nil
}
