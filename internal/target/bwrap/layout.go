package bwrap

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/scope"
)

// access is what a command may do with a path. Of several for one path, the
// last in this list holds.
type access int

const (
	private access = iota // a writable directory that the host does not share
	shown                 // read-only, within something private or hidden
	writable
	frozen // read-only, within something writable
	hidden // empty and read-only
)

type mount struct {
	path   string
	access access
	// source is what appears at path, if that is not path itself.
	source string
	isDir  bool
	// sealed makes a hidden path unreadable as well as empty.
	sealed bool
}

// layout is the sandbox's file system, on top of a read-only root.
type layout struct {
	mounts []mount
	loose  []loosePath
	// gitDirs lists the repositories that have been dealt with, and gitConfigs their frozen configuration.
	gitDirs, gitConfigs []string
	// standIns is the directory of the empty files that stand in for hidden ones.
	standIns string
}

// privateDirs hold other programs' files and, above all, their sockets, which
// a read-only mount would leave open.
func privateDirs() []string { return []string{"/tmp", "/var/tmp", "/run", "/var/run"} }

func (s Config) layout() (*layout, error) {
	cache, err := s.makeCache()
	if err != nil {
		return nil, err
	}
	l := &layout{standIns: s.cacheRoot()}
	l.add(private, privateDirs()...)
	l.mounts = append(l.mounts, mount{path: cacheInside, access: writable, source: cache, isDir: true})
	mounted := slices.DeleteFunc(slices.Clone(s.Workspace), func(dir string) bool { return !s.mounted(dir) })
	l.add(writable, slices.Concat(mounted, s.Writable)...)
	for _, dir := range mounted {
		if statefile.IsEmptyDir(dir) {
			continue // it has nothing to protect, and git clones only into an empty directory
		}
		if err := errors.Join(l.freeze(config.ProjectDir(dir), makeDir), l.addRepository(s, dir, mounted)); err != nil {
			return nil, err
		}
	}
	for _, dir := range s.Workspace {
		if !slices.Contains(mounted, dir) && l.over(dir).access == writable {
			l.watch(filepath.Join(dir, ".git"))
		}
	}
	for _, path := range s.Frozen {
		if !l.canReplace(path) {
			continue
		}
		if err := l.freeze(path, nil); err != nil {
			return nil, err
		}
	}
	l.showTools(s)
	l.hide(s)
	l.sealFromGit(s)
	l.sealSurroundings(mounted)
	l.pinParents()
	return l, l.shareSession(s.Session)
}

// shareSession makes /tmp the session's, and shows its saved output.
func (l *layout) shareSession(session Session) error {
	if session.dir == "" {
		return nil
	}
	if !statefile.IsEmptyDir(session.output()) {
		l.add(shown, session.output())
	}
	var tops []string
	for i, m := range l.mounts {
		if below, inTemp := strings.CutPrefix(m.path, "/tmp/"); inTemp {
			top, _, _ := strings.Cut(below, "/")
			tops = append(tops, top)
		} else if m.path == "/tmp" && m.access == private {
			l.mounts[i].source = session.temp()
		}
	}
	// An earlier command must not lead bubblewrap astray with a link where it makes a mount point.
	for _, top := range slices.Compact(slices.Sorted(slices.Values(tops))) {
		if _, err := os.Readlink(filepath.Join(session.temp(), top)); err == nil {
			if err := os.Remove(filepath.Join(session.temp(), top)); err != nil {
				return err
			}
		}
		if path := "/tmp/" + top; l.over(path).path == "/tmp" && l.over(path).access == private {
			l.mounts = append(l.mounts, mount{path: path, access: private})
		}
	}
	return nil
}

// canReplace reports whether a command could change what has this name.
func (l *layout) canReplace(path string) bool {
	return l.over(realpath.Of(filepath.Dir(path))).access == writable
}

// add mounts the paths that exist, under their real names.
func (l *layout) add(access access, paths ...string) {
	for _, path := range paths {
		real, err := filepath.EvalSymlinks(path)
		if err != nil || !filepath.IsAbs(real) || real == "/" {
			continue
		}
		if info, err := os.Stat(real); err == nil {
			l.mounts = append(l.mounts, mount{path: real, access: access, isDir: info.IsDir()})
		}
	}
}

// over returns the mount that decides a path's access; the root is shown.
func (l *layout) over(path string) mount {
	best := mount{path: "/", access: shown}
	for _, m := range l.mounts {
		if realpath.Within(path, m.path) && compareMounts(m, best) > 0 {
			best = m
		}
	}
	return best
}

func compareMounts(a, b mount) int {
	return cmp.Or(cmp.Compare(len(a.path), len(b.path)), strings.Compare(a.path, b.path), cmp.Compare(a.access, b.access))
}

// showTools brings back what commands rely on and a private directory covers.
func (l *layout) showTools(s Config) {
	needed := append([]string{s.Home}, filepath.SplitList(s.Env.Get("PATH"))...)
	if resolver, err := filepath.EvalSymlinks("/etc/resolv.conf"); err == nil && s.Network {
		needed = append(needed, resolver)
	}
	for _, path := range needed {
		path = filepath.Clean(path)
		if _, err := os.Stat(path); err != nil {
			continue
		}
		if cover := l.over(path); cover.access == private && cover.path != path {
			l.mounts = append(l.mounts, mount{path: path, access: shown})
		}
	}
}

func (l *layout) hide(s Config) {
	var readable, secret, guard layout
	readable.add(shown, s.Readable...)
	secret.add(hidden, slices.Concat(s.credentials(), s.hiddenPaths())...)
	guard.add(hidden, append([]string{s.cacheRoot()}, s.Guard...)...)
	for _, m := range readable.mounts {
		secret.mounts = slices.DeleteFunc(secret.mounts, func(h mount) bool { return h.path == m.path })
		if l.over(m.path).access != writable {
			l.mounts = append(l.mounts, m)
		}
	}
	l.mounts = slices.DeleteFunc(l.mounts, func(m mount) bool { return guard.over(m.path).access == hidden })
	all := slices.Concat(secret.mounts, guard.mounts)
	slices.SortFunc(all, compareMounts)
	for _, m := range all {
		if cover := l.over(m.path).access; cover != private && cover != hidden {
			l.mounts = append(l.mounts, m)
		}
	}
}

// sealSurroundings keeps the directory above a workspace read-only even within
// a private one. A worktree made beside it would else be lost without a word.
func (l *layout) sealSurroundings(workspace []string) {
	for _, dir := range workspace {
		parent := filepath.Dir(dir)
		if cover := l.over(parent); cover.access == private && cover.path != parent {
			l.add(hidden, parent)
		}
	}
}

// pinParents makes a mount point of each directory between a protected path
// and the writable one above it. Otherwise a command could rename that
// directory and make a new one, with other content, in its place.
func (l *layout) pinParents() {
	for _, m := range l.mounts {
		for dir := filepath.Dir(m.path); m.access >= frozen; dir = filepath.Dir(dir) {
			cover := l.over(dir)
			if cover.access != writable || cover.path == dir {
				break
			}
			l.mounts = append(l.mounts, mount{path: dir, access: writable, isDir: true})
		}
	}
}

// args returns bubblewrap's options, each mount after those above it.
func (l *layout) args() []string {
	slices.SortFunc(l.mounts, compareMounts)
	args, seal := []string{"--tmpfs", scope.SandboxMarker}, []string{}
	for i, m := range l.mounts {
		if i+1 < len(l.mounts) && l.mounts[i+1].path == m.path {
			continue
		}
		switch {
		case m.access == private && m.source == "":
			args = append(args, "--tmpfs", m.path)
		case m.access == writable || m.access == private:
			args = append(args, "--bind", cmp.Or(m.source, m.path), m.path)
		case m.access != hidden:
			args = append(args, "--ro-bind", m.path, m.path)
		case m.isDir:
			if m.sealed {
				args = append(args, "--perms", "0000")
			}
			args = append(args, "--tmpfs", m.path)
			seal = append(seal, "--remount-ro", m.path)
		case m.sealed:
			args = append(args, "--ro-bind", filepath.Join(l.standIns, sealedFile), m.path)
		default:
			args = append(args, "--ro-bind", filepath.Join(l.standIns, emptyFile), m.path)
		}
	}
	return append(args, seal...)
}
