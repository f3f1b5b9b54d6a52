package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Linked lists the files outside guardexec's directories that its settings come
// from: what links in those directories lead to, as a dotfile manager makes
// them, and the policy files that the configuration names. The workspace is
// empty where there is none.
func (c *Config) Linked(workspace string) []string {
	found := links{list: Strings(slices.Concat(c.Policy.Keys, c.Policy.Shadow))}
	if c.Policy.Bundle != "" {
		found.list = append(found.list, string(c.Policy.Bundle))
	}
	for _, dir := range []string{c.Dirs.System, c.Dirs.User, filepath.Join(c.Dirs.State, "keys")} {
		found.search(dir, 0)
	}
	if workspace != "" {
		found.search(ProjectDir(workspace), 0)
	}
	return found.list
}

const (
	// maxLinkDepth is the kernel's limit on a chain of links.
	maxLinkDepth = 40
	// maxEntries is far more than a policy can have, and keeps a project's link to / from stalling every request.
	maxEntries = 10_000
)

type links struct {
	list    []string
	entries int
}

// search adds every step of every chain of links at or below path.
func (l *links) search(path string, depth int) {
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, _ error) error {
		switch l.entries++; {
		case l.entries > maxEntries:
			return fs.SkipAll
		case entry == nil: // what cannot be read is not loaded either
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0 && depth < maxLinkDepth:
			if target := linkTarget(path); target != "" && !slices.Contains(l.list, target) {
				l.list = append(l.list, target)
				l.search(target, depth+1)
			}
		}
		return nil
	})
}

// linkTarget takes one step, to a path that need not exist.
func linkTarget(link string) string {
	target, err := os.Readlink(link)
	if err != nil || filepath.IsAbs(target) {
		return target
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(link))
	if err != nil {
		return ""
	}
	return filepath.Join(dir, target)
}
