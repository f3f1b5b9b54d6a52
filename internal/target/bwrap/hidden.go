package bwrap

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/text/glob"
)

// hiddenPaths expands the operator's patterns. A relative one counts in each
// directory of the workspace.
func (s Config) hiddenPaths() (paths []string) {
	for _, pattern := range s.Hidden {
		tops := s.Workspace
		if filepath.IsAbs(pattern) {
			tops = []string{"/"}
		}
		for _, top := range tops {
			paths = append(paths, expand(top, strings.Split(strings.Trim(pattern, "/"), "/"))...)
		}
	}
	return paths
}

// expand lists the paths below dir that match a pattern's parts. ** stands for
// any number of directories, and follows no link.
func expand(dir string, parts []string) (paths []string) {
	if len(parts) == 0 {
		return []string{dir}
	}
	part, rest := parts[0], parts[1:]
	// A name that holds [ or * may also be meant as it stands.
	if _, err := os.Lstat(filepath.Join(dir, part)); err == nil {
		paths = expand(filepath.Join(dir, part), rest)
	}
	if !strings.ContainsAny(part, "*?[") {
		return paths
	}
	if part == "**" {
		if paths = append(paths, expand(dir, rest)...); len(rest) == 0 {
			return paths
		}
	}
	entries, _ := os.ReadDir(dir) // a command cannot list it either
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if part == "**" {
			if entry.IsDir() && entry.Name() != ".git" {
				paths = append(paths, expand(path, parts)...)
			}
		} else if glob.Match(part, entry.Name()) {
			paths = append(paths, expand(path, rest)...)
		}
	}
	return paths
}

// sealFromGit makes the hidden paths that git would commit unreadable. It would
// take an empty file for a change, and an empty directory for deletions.
func (l *layout) sealFromGit(s Config) {
	for _, top := range s.Workspace {
		var inside []string
		for _, m := range l.mounts {
			if m.access == hidden && m.path != top && realpath.Within(m.path, top) {
				inside = append(inside, m.path)
			}
		}
		if len(inside) == 0 || !inRepository(top) {
			continue
		}
		seen, err := s.seenByGit(top, inside)
		for i, m := range l.mounts {
			holds := func(file string) bool { return realpath.Within(filepath.Join(top, file), m.path) }
			if m.access == hidden && slices.Contains(inside, m.path) && (err != nil || slices.ContainsFunc(seen, holds)) {
				l.mounts[i].sealed = true
			}
		}
	}
}

func inRepository(dir string) bool {
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			return true
		}
	}
	return false
}

// seenByGit lists the files at or below paths that are tracked or not ignored.
func (s Config) seenByGit(top string, paths []string) ([]string, error) {
	list := []string{"--literal-pathspecs", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"}
	names, err := s.git(top, nil, append(list, paths...)...)
	return strings.FieldsFunc(string(names), func(r rune) bool { return r == 0 }), err
}
