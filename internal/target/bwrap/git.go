package bwrap

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/target/stage"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// addRepository lets git commit in dir, and freezes every file of the
// repository that tells git on the host what to execute.
func (l *layout) addRepository(s Config, dir string, mounted []string) error {
	entry := filepath.Join(dir, ".git")
	info, err := os.Lstat(entry)
	if err != nil {
		return nil //nolint:nilerr // it is no repository
	}
	common := entry
	if !info.IsDir() {
		if err := l.freeze(entry, nil); err != nil {
			return err
		}
		if common = linkedRepository(dir); common == "" {
			return nil
		}
		l.add(writable, common)
	}
	return errors.Join(l.freezeGitDir(s, common, mounted), l.freezeHooks(s, dir, common))
}

// linkedRepository returns the git directory of a worktree or submodule. The
// .git file could have been written in a sandbox, so it counts only if that
// directory points back.
func linkedRepository(dir string) string {
	own := follow(dir, strings.TrimPrefix(readLine(filepath.Join(dir, ".git")), "gitdir: "))
	switch {
	case own == "":
		return ""
	case follow(own, gitSetting(own, "core.worktree")) == dir:
		return own
	case follow(own, readLine(filepath.Join(own, "gitdir"))) == filepath.Join(dir, ".git") && filepath.Base(filepath.Dir(own)) == "worktrees":
		if common := filepath.Dir(filepath.Dir(own)); isGitDir(common) {
			return common
		}
	}
	return ""
}

// freezeGitDir watches, instead of freezing, the files of worktrees that are not mounted.
func (l *layout) freezeGitDir(s Config, dir string, mounted []string) error {
	if slices.Contains(l.gitDirs, dir) {
		return nil
	}
	l.gitDirs = append(l.gitDirs, dir)
	settings := filepath.Join(dir, "config")
	errs := []error{
		l.freeze(filepath.Join(dir, "hooks"), makeDir),
		l.freeze(settings, makeFile),
		l.freeze(filepath.Join(dir, "commondir"), nil), // it would move both
	}
	if _, err := readPlain(settings); err == nil && l.over(settings).path == settings {
		l.gitConfigs = append(l.gitConfigs, settings)
	}
	perWorktree := gitSetting(dir, "extensions.worktreeconfig") != ""
	if perWorktree {
		errs = append(errs, l.freeze(filepath.Join(dir, "config.worktree"), makeFile))
	}
	worktrees, _ := os.ReadDir(filepath.Join(dir, "worktrees"))
	for _, worktree := range worktrees {
		own := func(name string) string { return filepath.Join(dir, "worktrees", worktree.Name(), name) }
		switch {
		case !worktree.IsDir():
		case slices.Contains(mounted, filepath.Dir(follow(own("."), readLine(own("gitdir"))))):
			errs = append(errs, l.freeze(own("commondir"), nil), l.freeze(own("gitdir"), nil))
			if perWorktree {
				errs = append(errs, l.freeze(own("config.worktree"), makeFile))
			}
		default:
			if l.watch(own("commondir")); perWorktree {
				l.watch(own("config.worktree"))
			}
		}
	}
	return errors.Join(append(errs, l.freezeSubmodules(s, dir))...)
}

func (l *layout) freezeSubmodules(s Config, dir string) error {
	return filepath.WalkDir(filepath.Join(dir, "modules"), func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || !entry.IsDir() || !isGitDir(path) {
			return nil
		}
		err := l.freezeGitDir(s, path, nil)
		// A relative core.hooksPath, as husky sets, starts from the submodule's own tree.
		if tree := follow(path, gitSetting(path, "core.worktree")); err == nil && tree != "" {
			err = l.freezeHooks(s, tree, path)
		}
		if err != nil {
			return err
		}
		return fs.SkipDir
	})
}

func isGitDir(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "objects"))
	return err == nil && readLine(filepath.Join(dir, "HEAD")) != ""
}

// gitSetting returns the last value of section.name in a repository's own configuration.
// The section matters, since a command may keep any name in a harmless one.
func gitSetting(gitDir, key string) (value string) {
	data, _ := textfile.Read(filepath.Join(gitDir, "config"), 1<<20)
	section := ""
	for line := range strings.Lines(string(data)) {
		if header, isHeader := strings.CutPrefix(strings.TrimSpace(line), "["); isHeader {
			section, line, _ = strings.Cut(header, "]")
		}
		if name, text, _ := strings.Cut(line, "="); strings.EqualFold(section+"."+strings.TrimSpace(name), key) {
			value = strings.Trim(strings.TrimSpace(text), `"`)
		}
	}
	return value
}

func readLine(path string) string {
	data, _ := textfile.Read(path, 8192)
	return strings.TrimSpace(string(data))
}

// follow returns the real path of name as seen from dir, or nothing.
func follow(dir, name string) string {
	if name == "" {
		return ""
	}
	if !filepath.IsAbs(name) {
		name = dir + "/" + name
	}
	real, _ := filepath.EvalSymlinks(name)
	return real
}

// git runs the host's git for reading the index or a configuration file, which starts nothing that a repository configures.
func (s Config) git(dir string, input []byte, args ...string) ([]byte, error) {
	git, found := stage.FindProgram("git", s.ProgramPath, s.Workspace)
	if !found {
		return nil, exec.ErrNotFound
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, git, append([]string{"-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdin = dir, []string{"HOME=" + s.Home}, bytes.NewReader(input)
	return cmd.Output()
}
