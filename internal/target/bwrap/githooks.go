package bwrap

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// maxIncludeDepth is git's own limit.
const maxIncludeDepth = 10

// freezeHooks freezes each directory that any configuration of the repository in dir names as
// core.hooksPath, and each file that could name another. Which of them is in force is not worked
// out: an include's condition may come true later, as on another branch.
func (l *layout) freezeHooks(s Config, dir, common string) error {
	found := hookSettings{Config: s, dir: dir}
	found.addHooks(gitSetting(common, "core.hookspath")) // this one needs no git
	own := cmp.Or(follow(dir, strings.TrimPrefix(readLine(filepath.Join(dir, ".git")), "gitdir: ")), common)
	for _, file := range []string{filepath.Join(common, "config"), filepath.Join(own, "config.worktree")} {
		found.read(file, 0)
	}
	for _, file := range []string{
		"/etc/gitconfig", s.Env.Get("GIT_CONFIG_SYSTEM"), s.Env.Get("GIT_CONFIG_GLOBAL"), filepath.Join(s.Home, ".gitconfig"),
		filepath.Join(cmp.Or(s.Env.Get("XDG_CONFIG_HOME"), filepath.Join(s.Home, ".config")), "git", "config"),
	} {
		if filepath.IsAbs(file) {
			found.include(file, 0)
		}
	}
	for i := 0; s.Env.Get(fmt.Sprint("GIT_CONFIG_KEY_", i)) != ""; i++ {
		found.take(strings.ToLower(s.Env.Get(fmt.Sprint("GIT_CONFIG_KEY_", i))), s.Env.Get(fmt.Sprint("GIT_CONFIG_VALUE_", i)), dir, 0)
	}
	var errs []error
	for _, path := range found.paths {
		if real := realpath.Of(path); real != dir && (l.canReplace(path) || l.over(real).access == writable) {
			errs = append(errs, l.freeze(path, nil))
		}
	}
	return errors.Join(errs...)
}

// hookSettings gathers the paths that decide which hooks git runs in dir.
type hookSettings struct {
	Config
	dir   string
	paths []string
}

func (h *hookSettings) addHooks(name string) {
	if path := h.resolve(h.dir, name); name != "" && !slices.Contains(h.paths, path) {
		h.paths = append(h.paths, path)
	}
}

func (h *hookSettings) include(file string, depth int) {
	if depth <= maxIncludeDepth && !slices.Contains(h.paths, file) {
		h.paths = append(h.paths, file)
		h.read(file, depth)
	}
}

// read starts git only for a file that may have such a setting, which few have.
func (h *hookSettings) read(file string, depth int) {
	text, _ := textfile.Read(file, 1<<20)
	if text = bytes.ToLower(text); !bytes.Contains(text, []byte("hookspath")) && !bytes.Contains(text, []byte("[include")) {
		return
	}
	// Git on the host refuses to work with a file that it cannot list.
	listed, _ := h.git("/", nil, "config", "--file", file, "--no-includes", "--null", "--list")
	for entry := range strings.SplitSeq(string(listed), "\x00") {
		key, value, _ := strings.Cut(entry, "\n")
		h.take(key, value, filepath.Dir(file), depth)
	}
}

// take follows one setting of a file in dir.
func (h *hookSettings) take(key, value, dir string, depth int) {
	switch {
	case value == "":
	case key == "core.hookspath":
		h.addHooks(value)
	case key == "include.path", strings.HasPrefix(key, "includeif.") && strings.HasSuffix(key, ".path"):
		h.include(h.resolve(dir, value), depth+1)
	}
}

func (h *hookSettings) resolve(dir, name string) string {
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		return filepath.Join(h.Home, rest)
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}
