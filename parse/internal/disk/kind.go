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

// neighbours holds the directories that Kind has listed.
type neighbours struct {
	listed map[string][]Entry
	// dir is that of the last so many questions.
	dir   string
	asked int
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
		n.dir, n.asked = dir, 0
	}
	n.credit += listedPerQuestion
	entries, known := n.listed[n.dir]
	if n.asked++; !known && n.asked >= listAfter && n.credit >= maxListed {
		if n.listed == nil {
			n.listed = map[string][]Entry{}
		}
		entries = v.Entries(n.dir, maxListed)
		n.listed[n.dir], n.credit = entries, n.credit-max(len(entries), listAfter)
	}
	// A name that is not listed may be a link, or be spelled otherwise on the disk.
	at, listed := slices.BinarySearchFunc(entries, path[slash+1:], func(e Entry, name string) int { return strings.Compare(e.Name, name) })
	if listed && !entries[at].IsDir {
		return Regular
	}
	return v.Stat(path).Kind
}
