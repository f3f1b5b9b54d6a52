package config

import (
	"cmp"
	"errors"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/config/environ"
)

// Dirs are the directories that hold guardexec's files. None need exist.
type Dirs struct {
	Home   string `json:"home"`
	System string `json:"system"`
	User   string `json:"user"`
	State  string `json:"state"`
}

// FindDirs fills in the directories that the operator has not chosen, by the XDG
// conventions. The system directory is /etc/guardexec; no variable can move it.
func FindDirs(env environ.List, chosen Dirs) (Dirs, error) {
	home := env.Get("HOME")
	if !filepath.IsAbs(home) {
		account, err := user.Current()
		if err != nil || !filepath.IsAbs(account.HomeDir) {
			return Dirs{}, errors.New("no home directory is known: set HOME to an absolute path")
		}
		home = account.HomeDir
	}
	for _, dir := range []*string{&chosen.System, &chosen.User, &chosen.State} {
		if *dir == "" {
			continue
		}
		if below, inHome := strings.CutPrefix(*dir, "~/"); inHome {
			*dir = filepath.Join(home, below) // an installed line has no shell to do this
		}
		var err error
		if *dir, err = filepath.Abs(*dir); err != nil {
			return Dirs{}, err
		}
	}
	base := func(variable, fallback string) string {
		if dir := env.Get(variable); filepath.IsAbs(dir) {
			return filepath.Join(dir, "guardexec")
		}
		return filepath.Join(home, fallback, "guardexec")
	}
	return Dirs{
		Home:   filepath.Clean(home),
		System: cmp.Or(chosen.System, "/etc/guardexec"),
		User:   cmp.Or(chosen.User, base("XDG_CONFIG_HOME", ".config")),
		State:  cmp.Or(chosen.State, base("XDG_STATE_HOME", ".local/state")),
	}, nil
}

// Own lists the directories, and those that the home has by default: an operator
// who chooses others must not open the person's own guardexec to commands.
func (d Dirs) Own() []string {
	own := []string{d.System, d.User, d.State}
	for _, usual := range []string{".config/guardexec", ".local/state/guardexec"} {
		if dir := filepath.Join(d.Home, usual); !slices.Contains(own, dir) {
			own = append(own, dir)
		}
	}
	return own
}

// SystemFile is the path of the system configuration.
func (d Dirs) SystemFile() string { return filepath.Join(d.System, "config.toml") }

// UserFile is the path of the user's configuration.
func (d Dirs) UserFile() string { return filepath.Join(d.User, "config.toml") }

// ProjectDir is the directory of guardexec's files in a workspace.
func ProjectDir(workspace string) string { return filepath.Join(workspace, ".guardexec") }
