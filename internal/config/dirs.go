package config

import (
	"cmp"
	"errors"
	"os/user"
	"path/filepath"

	"github.com/guardexec/guardexec/internal/environ"
)

// Dirs are the directories that hold guardexec's files. None need exist.
type Dirs struct {
	Home   string `json:"home"`
	System string `json:"system"`
	User   string `json:"user"`
	State  string `json:"state"`
}

// FindDirs applies the XDG conventions to an environment. The system directory
// is /etc/guardexec unless system names another; no variable can move it.
func FindDirs(env environ.List, system string) (Dirs, error) {
	home := env.Get("HOME")
	if !filepath.IsAbs(home) {
		account, err := user.Current()
		if err != nil || !filepath.IsAbs(account.HomeDir) {
			return Dirs{}, errors.New("no home directory is known: set HOME to an absolute path")
		}
		home = account.HomeDir
	}
	base := func(variable, fallback string) string {
		if dir := env.Get(variable); filepath.IsAbs(dir) {
			return filepath.Join(dir, "guardexec")
		}
		return filepath.Join(home, fallback, "guardexec")
	}
	return Dirs{
		Home:   filepath.Clean(home),
		System: cmp.Or(system, "/etc/guardexec"),
		User:   base("XDG_CONFIG_HOME", ".config"),
		State:  base("XDG_STATE_HOME", ".local/state"),
	}, nil
}

// SystemFile is the path of the system configuration.
func (d Dirs) SystemFile() string { return filepath.Join(d.System, "config.toml") }

// UserFile is the path of the user's configuration.
func (d Dirs) UserFile() string { return filepath.Join(d.User, "config.toml") }

// ProjectDir is the directory of guardexec's files in a workspace.
func ProjectDir(workspace string) string { return filepath.Join(workspace, ".guardexec") }
