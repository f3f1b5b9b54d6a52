package engine

import (
	"cmp"
	"path/filepath"
	"unicode/utf8"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/scope/workspace"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// settleCwd leaves the result a directory that the next request can use: where the
// command ended, else where it started, else the workspace.
func (e *Engine) settleCwd(result *api.Result, place target.Place) {
	if place.Delegated {
		return // the node has seen to its own
	}
	ended := result.Cwd
	result.Cwd = cmp.Or(place.Workspace.Root, e.Scope.Dir)
	for _, dir := range []string{ended, place.Dir} {
		real, err := workspace.RealDir("directory", "/", dir)
		if filepath.IsAbs(dir) && err == nil && utf8.ValidString(real) && (place.Workspace.Root == "" || place.Workspace.Contains(real)) {
			result.Cwd = real
			break
		}
	}
	// The command's own words are left out, since they have not been masked as its output has.
	if ended != "" && ended != result.Cwd {
		result.Warn("the command ended outside the workspace, or in a directory that is gone, so cwd is " + safetext.Line(result.Cwd))
	}
}
