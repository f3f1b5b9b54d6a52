// Package undo keeps what a command may change, and puts it back.
//
// Before a request starts, a plan names where it may act, and a snapshot notes every
// file there and saves its content. When it ends, a second snapshot reduces the two to
// a list of changes. A request whose end is never reported is compared when somebody
// asks. Undoing is a request too: it saves all that it replaces, and replaces nothing
// that it could not save.
//
// Committed files are copied too while there are few. Otherwise their commit is noted, and
// those that changed are copied out of the repository when the command ends. That starts no
// program and writes nothing into .git. A folder with over 1,000 files to copy comes last and
// gets one second a request, except for its databases, keys and modified files, and unless the
// command deletes it by name or is a git discard. What a command with secrets writes is not
// copied when it ends, though later requests save it like any other file.
//
// The store holds:
//
//	objects/   content, named by its SHA-256 and checked against that before it is put back
//	records/   a JSON file for each request, with its format version in v
//	scans/     each workspace's last listing, so that unchanged files are not read again
//	sessions/  what each session has created
//	journal    a line for each writing of a record, which spares reading those of other workspaces
//
// Content is synced before the record that needs it, and each file appears whole or not at
// all. Running requests may take the store past its size.
package undo

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// kind is the sort of thing at a path.
type kind string

const (
	absent    kind = ""
	file      kind = "file"
	link      kind = "link"
	directory kind = "dir"
	special   kind = "special" // a pipe, socket or device, which is never touched
)

// A node is what was at a path. Once it is in a snapshot it does not change.
type node struct {
	Kind   kind   `json:"kind,omitempty"`
	Mode   uint32 `json:"mode,omitempty"`
	Owner  uint32 `json:"owner,omitempty"`
	Group  uint32 `json:"group,omitempty"`
	Target name   `json:"target,omitempty"`

	// These five are for files, and tell without reading one whether it has changed.
	Size  int64  `json:"size,omitempty"`
	Mtime int64  `json:"mtime,omitempty"`
	Ctime int64  `json:"ctime,omitempty"`
	Inode uint64 `json:"inode,omitempty"`
	Links uint64 `json:"links,omitempty"`

	// Sum names the content in the store.
	Sum string `json:"sum,omitempty"`
	// Commit, in place of Sum, holds the content until the file is seen to have changed.
	Commit string `json:"commit,omitempty"`
	// Output marks build output, which is neither kept nor listed.
	Output bool `json:"output,omitempty"`
	// Unread marks what could not be looked into, or was not: nothing is known below it.
	Unread bool `json:"unread,omitempty"`
	// Recent marks a file so new that a further write might leave its times as they are.
	Recent bool `json:"recent,omitempty"`
}

// name is a path, which JSON must carry whole even if it is not UTF-8.
type name string

func (n name) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(n))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

func (n *name) UnmarshalText(text []byte) error {
	plain, err := strconv.Unquote(`"` + string(text) + `"`)
	*n = name(plain)
	return err
}

// byPath is a map whose keys are written as names are, which encoding/json does not do for strings.
type byPath[T any] map[name]T

func (m byPath[T]) MarshalJSON() ([]byte, error) {
	quoted := make(map[string]T, len(m))
	for path, value := range m {
		key, _ := path.MarshalText() // it cannot fail
		quoted[string(key)] = value
	}
	return json.Marshal(quoted)
}

// files is what a snapshot found.
type files = byPath[*node]

// parent counts on the name being clean and absolute, since it is called for each file of a walk.
func (n name) parent() name { return n[:min(max(strings.LastIndexByte(string(n), '/'), 1), len(n))] }

// holds reports whether other is n or lies below it.
func (n name) holds(other name) bool {
	rest, found := strings.CutPrefix(string(other), string(n))
	return found && (rest == "" || rest[0] == '/' || n == "/")
}

//nolint:unconvert // the widths differ between systems
func nodeOf(path name, st *unix.Stat_t) node {
	n := node{Kind: special, Mode: uint32(st.Mode) & 0o7777, Owner: st.Uid, Group: st.Gid}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		n.Kind = directory
	case unix.S_IFLNK:
		target, err := os.Readlink(string(path))
		n.Kind, n.Mode, n.Target, n.Unread = link, 0, name(target), err != nil
	case unix.S_IFREG:
		n.Kind, n.Size, n.Mtime, n.Ctime, n.Inode, n.Links = file, st.Size, st.Mtim.Nano(), st.Ctim.Nano(), st.Ino, uint64(st.Nlink)
	}
	return n
}

// look returns what is at a path now. Nothing is there if the way to it leads through a link.
func look(path name) node {
	var st unix.Stat_t
	switch err := unix.Lstat(string(path), &st); {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR), errors.Is(err, unix.ELOOP):
		return node{}
	case err != nil:
		return node{Kind: special, Unread: true}
	case !isReal(path.parent()):
		return node{}
	}
	return nodeOf(path, &st)
}

func isReal(dir name) bool {
	resolved, err := filepath.EvalSymlinks(string(dir))
	return err == nil && resolved == string(dir)
}

// untouched reports whether now, which comes straight from the disk, is still n.
func (n *node) untouched(now *node) bool {
	return n.Kind == now.Kind && n.Mode == now.Mode && n.Target == now.Target && n.Ctime == now.Ctime && n.sameFile(now) &&
		n.Owner == now.Owner && n.Group == now.Group
}

// sameFile holds for a file that was at most renamed or given another mode.
func (n *node) sameFile(other *node) bool {
	return n.Inode == other.Inode && n.Size == other.Size && n.Mtime == other.Mtime
}

func (n *node) sameContent(other *node) bool {
	if n.Sum != "" && other.Sum != "" {
		return n.Sum == other.Sum
	}
	return n.Kind == other.Kind && n.Target == other.Target && n.sameFile(other)
}

func (n *node) same(other *node) bool { return n.Mode == other.Mode && n.sameContent(other) }

// kept reports whether the node can be made again.
func (n *node) kept() bool { return n.Kind != special && !n.Unread && (n.Kind != file || n.Sum != "") }
