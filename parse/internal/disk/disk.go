// Package disk is a cached, read-only view of the file system that never
// waits on a FIFO or a device.
package disk

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
)

// Kind is the type of a file.
type Kind uint8

// The kinds of file.
const (
	Missing Kind = iota
	Regular
	Directory
	Link
	Special
)

// Info describes a file, without following a link in its last component.
type Info struct {
	Kind       Kind
	Executable bool
	// Target is where a link points.
	Target string
}

// A View remembers what it has seen. A nil View is of an empty file system.
type View struct {
	root     string
	absent   func(path string) bool
	infos    map[string]Info
	listings map[string][]string
	contents map[string]Content

	neighbours neighbours
}

// New returns a view of the local file system, as seen below root. It lacks the paths that absent, if set, reports.
func New(root string, absent func(path string) bool) *View {
	return &View{root: root, absent: absent, infos: make(map[string]Info, 14)}
}

func (v *View) lacks(path string) bool { return v.absent != nil && v.absent(path) }

func (v *View) lacksIn(dir, name string) bool {
	return v.absent != nil && v.absent(strings.TrimSuffix(dir, "/")+"/"+name)
}

// Stat describes the file at an absolute path.
func (v *View) Stat(path string) Info {
	if v == nil {
		return Info{}
	}
	info, seen := v.infos[path]
	if !seen {
		parent, parentSeen := v.infos[path[:max(strings.LastIndexByte(path, '/'), 0)]]
		if (!parentSeen || parent.Kind != Missing) && !v.lacks(path) {
			info = lstat(v.root + path)
		}
		v.infos[path] = info
	}
	return info
}

func lstat(path string) Info {
	var st syscall.Stat_t
	if syscall.Lstat(path, &st) != nil {
		return Info{}
	}
	switch st.Mode & syscall.S_IFMT {
	case syscall.S_IFREG:
		return Info{Kind: Regular, Executable: st.Mode&0o111 != 0}
	case syscall.S_IFDIR:
		return Info{Kind: Directory}
	case syscall.S_IFLNK:
		if target, err := os.Readlink(path); err == nil {
			return Info{Kind: Link, Target: target}
		}
	}
	return Info{Kind: Special}
}

// CanEnter reports whether the user may change into the directory.
func (v *View) CanEnter(dir string) bool {
	const search = 1
	return v.Stat(dir).Kind == Directory && syscall.Access(v.root+dir, search) == nil
}

// CanWrite reports whether the user may change the file, or replace it.
func (v *View) CanWrite(path string) bool {
	const write = 2
	dir := path[:strings.LastIndexByte(path, '/')+1]
	return v != nil && (syscall.Access(v.root+path, write) == nil || syscall.Access(v.root+dir, write) == nil)
}

// MaxNames is the most names that List returns.
const MaxNames = 20_000

// List returns the sorted names in a directory, and whether that is all.
func (v *View) List(dir string) (names []string, complete bool) {
	if v.Stat(dir).Kind != Directory {
		return nil, true
	}
	names, seen := v.listings[dir]
	if !seen {
		if f, err := os.OpenFile(v.root+dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0); err == nil {
			// What this user cannot list, the command's glob cannot either.
			names, _ = f.Readdirnames(MaxNames)
			_ = f.Close()
		}
		names = slices.DeleteFunc(names, func(name string) bool { return v.lacksIn(dir, name) })
		slices.Sort(names)
		if v.listings == nil {
			v.listings = map[string][]string{}
		}
		v.listings[dir] = names
	}
	return names, len(names) < MaxNames
}

// Content is the start of a regular file.
type Content struct {
	Text string
	// Whole is set when Text is all of the file.
	Whole bool
	// Binary is set when the first line holds a NUL. Shells refuse such files.
	Binary bool
}

const (
	headSize = 512
	maxSize  = 1 << 20
)

// Read returns a regular file's content: up to 1 MiB of text, but only the
// first bytes of a binary file. The path must hold no link.
func (v *View) Read(path string) Content {
	// Some files of the kernel look regular, yet block or lose data when read.
	if v.Stat(path).Kind != Regular || strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/sys/") {
		return Content{}
	}
	content, seen := v.contents[path]
	if !seen {
		content = read(v.root + path)
		if v.contents == nil {
			v.contents = map[string]Content{}
		}
		v.contents[path] = content
	}
	return content
}

func read(path string) Content {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return Content{}
	}
	defer func() { _ = f.Close() }()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return Content{}
	}
	head, err := io.ReadAll(io.LimitReader(f, headSize))
	if err != nil {
		return Content{}
	}
	// Bash looks for a NUL in the first line only, and in 80 bytes of it.
	if line, _, _ := bytes.Cut(head[:min(len(head), 80)], []byte("\n")); bytes.IndexByte(line, 0) >= 0 && !bytes.HasPrefix(line, []byte("#!")) {
		return Content{Text: string(head), Binary: true}
	}
	rest, err := io.ReadAll(io.LimitReader(f, maxSize-headSize+1))
	return Content{Text: string(head) + string(rest), Whole: err == nil && len(head)+len(rest) <= maxSize}
}
