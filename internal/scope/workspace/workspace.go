// Package workspace finds the directories that a command may work in.
package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/guardexec/guardexec/internal/files/realpath"
)

// Workspace is a set of real directories. The zero value is no workspace.
type Workspace struct {
	// Root is the main directory.
	Root string
	// Dirs holds Root, the repository's other worktrees and the extra directories.
	Dirs []string
}

// Find returns the workspace that the operator names, else the git root above
// the launch directory, else that directory. The root of the file system and
// the home directory never count as one.
func Find(named, launchDir, home string, extra []string) (Workspace, error) {
	if real, err := filepath.EvalSymlinks(home); err == nil {
		home = real
	}
	counts := func(dir string) bool { return dir != "" && dir != "/" && dir != home }

	root, err := RealDir("workspace", launchDir, named)
	if err != nil {
		return Workspace{}, err
	}
	if named == "" {
		if top := gitRoot(root); counts(top) {
			root = top
		}
	}
	if !counts(root) {
		return Workspace{}, nil
	}
	dirs := []string{root}
	for _, dir := range slices.Concat(worktrees(root), extra) {
		if real, err := filepath.EvalSymlinks(dir); err == nil && counts(real) && !slices.Contains(dirs, real) {
			dirs = append(dirs, real)
		}
	}
	return Workspace{Root: root, Dirs: dirs}, nil
}

// Contains reports whether a real path lies in the workspace.
func (w Workspace) Contains(path string) bool {
	return slices.ContainsFunc(w.Dirs, func(dir string) bool { return realpath.Within(path, dir) })
}

// RealDir resolves path against base, through links, to an existing directory.
// Errors call it what.
func RealDir(what, base, path string) (string, error) {
	// Not filepath.Join, which would cancel a link against a following "..".
	full := path
	if !filepath.IsAbs(path) {
		full = base + "/" + path
	}
	real, err := filepath.EvalSymlinks(full)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the %s %s does not exist", what, filepath.Clean(full))
	} else if err != nil {
		return "", fmt.Errorf("the %s %s cannot be used: %w", what, filepath.Clean(full), err)
	}
	if info, err := os.Stat(real); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the %s %s is not a directory", what, filepath.Clean(full))
	}
	return real, nil
}
