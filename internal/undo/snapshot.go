package undo

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
)

// A snapshot is the state of all that a plan covers.
type snapshot struct {
	Named files      `json:"named,omitempty"`
	Scans []*listing `json:"scans,omitempty"`
}

// A listing is a whole directory tree, stored as its differences from a base that many share.
type listing struct {
	Version int  `json:"v"`
	Root    name `json:"root"`
	// Base names an object. In Differences, null is a path that is no longer there.
	Base        string `json:"base,omitempty"`
	Differences files  `json:"differences,omitempty"`

	base, all files
	// unchanged is set if the walk found all as in the listing that it started from.
	unchanged bool
}

// maxDifferences is when a listing gets a new base.
const maxDifferences = 200

// take walks and saves. The caller holds the store. Without an earlier snapshot,
// each scan starts from the last one of its directory.
func (s *survey) take(ctx context.Context, earlier *snapshot) (*snapshot, error) {
	if s.ended = earlier != nil; !s.ended {
		earlier = &snapshot{}
		for _, dir := range s.plan.Scanned {
			earlier.Scans = append(earlier.Scans, s.lastListing(dir))
		}
	}
	taken := &snapshot{Named: s.walkNamed(earlier.Named)}
	for _, was := range earlier.Scans {
		now := &listing{Version: formatVersion, Root: was.Root, Base: was.Base, base: was.base, all: was.all}
		w := walk{survey: s, known: was.all, found: files{}, top: was.Root, root: root{Reach: tree}, scanning: true, left: maxEntries}
		w.same = make([]name, 0, len(was.all))
		w.run()
		// Mostly nothing has changed, and then no second map is built.
		if now.unchanged = len(w.same) == len(was.all) && len(w.found) == 0; !now.unchanged {
			now.all = make(files, len(w.same)+len(w.found))
			for _, path := range w.same {
				now.all[path] = was.all[path]
			}
			maps.Copy(now.all, w.found)
		}
		taken.Scans = append(taken.Scans, now)
	}
	s.wanted = slices.DeleteFunc(s.wanted, func(w wanted) bool {
		was := s.uncopied[w.node.Inode]
		return was != nil && was.sameFile(w.node)
	})
	if s.choose(); !s.discreet {
		s.save(ctx)
	}
	var failure error
	for i, now := range taken.Scans {
		failure = errors.Join(failure, s.storeListing(now, earlier.Scans[i]))
	}
	return taken, failure
}

func sameNode(a, b *node) bool { return a == b || a != nil && b != nil && *a == *b }

// differing calls visit for each path that two listings do not agree on.
func differing(old, now files, visit func(name)) {
	shared := 0
	for path, n := range now {
		was, found := old[path]
		if found {
			shared++
		}
		if !sameNode(was, n) {
			visit(path)
		}
	}
	if shared < len(old) {
		for path := range old {
			if now[path] == nil {
				visit(path)
			}
		}
	}
}

func (s Store) storeListing(l, earlier *listing) (err error) {
	if l.Differences = earlier.Differences; l.unchanged {
		return nil
	}
	l.Differences = files{}
	differing(l.base, l.all, func(path name) { l.Differences[path] = l.all[path] })
	if len(l.Differences) > maxDifferences {
		if l.Base, err = s.putBytes(encodeFiles(l.Root, l.all)); err != nil {
			return err
		}
		l.base, l.Differences = l.all, nil
	}
	return s.writeJSON(s.path(scansDir, keyOf(string(l.Root))), l, true)
}

// lastListing is empty if there is none that can be read.
func (s Store) lastListing(dir name) *listing {
	var l listing
	data, err := os.ReadFile(s.path(scansDir, keyOf(string(dir))))
	if err != nil || json.Unmarshal(data, &l) != nil || l.Version != formatVersion || l.Root != dir || s.expand(&l) != nil {
		return &listing{Root: dir}
	}
	return &l
}

// expand reads a listing's base.
func (s Store) expand(l *listing) error {
	if l.all != nil {
		return nil
	}
	l.base = files{}
	if l.Base != "" {
		data, err := s.getBytes(l.Base)
		if err != nil {
			return err
		}
		if l.base, err = decodeFiles(l.Root, data); err != nil {
			return err
		}
	}
	l.all = maps.Clone(l.base)
	for path, n := range l.Differences {
		if l.all[path] = n; n == nil {
			delete(l.all, path)
		}
	}
	return nil
}

// at returns what was at a path, or false if the snapshot does not tell.
func (t *snapshot) at(p plan, path name) (*node, bool) {
	if p.names(path) {
		if n, told := lookUp(t.Named, path); told {
			return n, true
		}
	}
	for _, l := range t.Scans {
		if l.Root.holds(path) {
			return lookUp(l.all, path)
		}
	}
	return nil, false
}

// lookUp takes a path to be absent only if the nearest thing above it was seen whole.
func lookUp(found files, path name) (*node, bool) {
	if n := found[path]; n != nil {
		return n, true
	}
	for ; path != path.parent(); path = path.parent() {
		if above := found[path.parent()]; above != nil {
			return &node{}, !above.Unread && !above.Output
		}
	}
	return nil, false
}

// A base has an entry a node, since JSON is too slow for a large repository: nine varints,
// then five strings with a NUL after each. A commit of "=" is that of the entry before.
const (
	outputFlag = 1 << iota
	unreadFlag
	recentFlag
)

func encodeFiles(root name, all files) (data []byte) {
	data = binary.AppendVarint(data, int64(len(all)))
	last := ""
	for _, path := range slices.Sorted(maps.Keys(all)) {
		n, flags := all[path], int64(0)
		for bit, set := range []bool{n.Output, n.Unread, n.Recent} {
			if set {
				flags |= 1 << bit
			}
		}
		for _, number := range []int64{flags, int64(n.Mode), int64(n.Owner), int64(n.Group), n.Size, n.Mtime, n.Ctime, int64(n.Inode), int64(n.Links)} {
			data = binary.AppendVarint(data, number)
		}
		commit := n.Commit
		if commit == last {
			commit = "="
		}
		last = n.Commit
		for _, text := range []string{string(path[len(root):]), string(n.Kind), string(n.Target), n.Sum, commit} {
			data = append(append(data, text...), 0)
		}
	}
	return data
}

func decodeFiles(root name, data []byte) (files, error) {
	text, at, broken := string(data), 0, false
	number := func() int64 {
		value, length := binary.Varint(data[at:])
		at, broken = at+max(length, 0), broken || length <= 0
		return value
	}
	word := func() string {
		value, _, ended := strings.Cut(text[at:], "\x00")
		at, broken = min(at+len(value)+1, len(text)), broken || !ended
		return value
	}
	nodes := make([]node, min(max(number(), 0), int64(len(data))))
	all, last := make(files, len(nodes)), ""
	for i := range nodes {
		n, flags := &nodes[i], number()
		n.Output, n.Unread, n.Recent = flags&outputFlag != 0, flags&unreadFlag != 0, flags&recentFlag != 0
		n.Mode, n.Owner, n.Group = uint32(number()), uint32(number()), uint32(number())
		n.Size, n.Mtime, n.Ctime, n.Inode, n.Links = number(), number(), number(), uint64(number()), uint64(number())
		all[root+name(word())] = n
		n.Kind, n.Target, n.Sum, n.Commit = kind(word()), name(word()), word(), word()
		if n.Commit == "=" {
			n.Commit = last
		}
		last = n.Commit
	}
	if broken {
		return nil, errors.New("a listing in the undo store is damaged")
	}
	return all, nil
}
