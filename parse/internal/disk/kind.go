package disk

import (
	"slices"
	"strings"
)

const (
	// After so many questions in a row about one directory, listing it is cheaper than looking at each name.
	listAfter = 8
	// maxListed bounds one listing, and listedPerQuestion all of them together.
	maxListed, listedPerQuestion = 512, 4
)

// neighbours is the directory that Kind was last asked about.
type neighbours struct {
	dir     string
	asked   int
	entries []Entry
	// credit is how many more entries may be listed.
	credit int
}

// Kind is the Kind that Stat gives, and is quicker for thousands of files that lie side by side.
func (v *View) Kind(path string) Kind {
	if v == nil {
		return Missing
	}
	if info, seen := v.infos[path]; seen {
		return info.Kind
	}
	n, slash := &v.neighbours, strings.LastIndexByte(path, '/')
	if dir := path[:slash+1]; dir != n.dir {
		n.dir, n.asked, n.entries = dir, 0, nil
	}
	n.credit += listedPerQuestion
	if n.asked++; n.asked >= listAfter && n.entries == nil && n.credit >= maxListed {
		n.entries = append([]Entry{}, v.Entries(n.dir, maxListed)...)
		n.credit -= max(len(n.entries), listAfter)
	}
	// A name that is not listed may be a link, or be spelled otherwise on the disk.
	at, listed := slices.BinarySearchFunc(n.entries, path[slash+1:], func(e Entry, name string) int { return strings.Compare(e.Name, name) })
	if listed && !n.entries[at].IsDir {
		return Regular
	}
	return v.Stat(path).Kind
}
