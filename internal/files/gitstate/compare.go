package gitstate

import (
	"cmp"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
)

// Resolve returns the commit that HEAD, the name of a branch or tag, or a whole id stands for.
func (r *Repository) Resolve(name string) ID {
	id := parseID(name)
	if name == "HEAD" || name == "@" {
		id = r.Head()
	}
	for _, prefix := range []string{"", "refs/", "refs/tags/", "refs/heads/", "refs/remotes/"} {
		if id == "" {
			id = r.Ref(prefix + name)
		}
	}
	if kind, data := r.object(id, 0); kind == "tag" {
		target, _, _ := strings.Cut(strings.TrimPrefix(string(data), "object "), "\n")
		id = parseID(target)
	}
	if r.commit(id).tree == "" {
		return ""
	}
	return id
}

// Title returns the start of a commit's id and the first line of its message.
func (r *Repository) Title(id ID) string {
	_, data := r.object(id, 0)
	_, message, _ := strings.Cut(string(data), "\n\n")
	subject, _, _ := strings.Cut(message, "\n")
	return hex.EncodeToString([]byte(id))[:7] + " " + subject
}

// Divergence is how two histories differ.
type Divergence struct {
	// Ahead lists the commits that only ours has and Behind those that only theirs has, newest first.
	Ahead, Behind []ID
	// Base is the newest shared commit that ours builds on, if there is one.
	Base ID
	// Incomplete is set if the histories are too long to compare. The lists then mean nothing.
	Incomplete bool
}

// Compare walks two histories back, newest first, until all that is left is shared.
func (r *Repository) Compare(ours ID, theirs ...ID) (d Divergence) {
	const inOurs, inTheirs, inBoth = 1, 2, 3
	sides, queue := map[ID]int{}, []ID{}
	var order []ID
	reach := func(id ID, side int) {
		if was := sides[id]; was|side != was && r.commit(id).tree != "" {
			if sides[id], queue = was|side, append(queue, id); was == 0 {
				order = append(order, id)
			}
		}
	}
	reach(ours, inOurs)
	for _, id := range theirs {
		reach(id, inTheirs)
	}
	newest := func(a, b ID) int { return cmp.Compare(r.commit(b).time, r.commit(a).time) }
	for steps, oldest := 0, r.commit(ours).time; len(queue) > 0; steps++ {
		slices.SortStableFunc(queue, newest)
		id := queue[0]
		// A shared commit that is no older may still lead to one that was taken for unshared.
		if r.commit(id).time < oldest && !slices.ContainsFunc(queue, func(id ID) bool { return sides[id] != inBoth }) {
			break
		} else if steps == 2*maxSearched {
			return Divergence{Incomplete: true}
		}
		if queue = queue[1:]; sides[id] != inBoth {
			oldest = min(oldest, r.commit(id).time)
		}
		for _, parent := range r.commit(id).parents {
			reach(parent, sides[id])
		}
	}
	slices.SortStableFunc(order, newest)
	var bases []ID
	for _, id := range order {
		switch sides[id] {
		case inOurs:
			d.Ahead = append(d.Ahead, id)
			bases = append(bases, slices.DeleteFunc(slices.Clone(r.commit(id).parents), func(parent ID) bool { return sides[parent] != inBoth })...)
		case inTheirs:
			d.Behind = append(d.Behind, id)
		}
	}
	if len(bases) > 0 {
		d.Base = slices.MinFunc(bases, newest)
	}
	return d
}

// Change is a file that differs between two commits. A side that lacks it has no ID.
type Change struct {
	Path          string
	Before, After ID
}

// Changes lists up to limit of the files that differ between two commits, and reports whether that is all.
func (r *Repository) Changes(from, to ID, limit int) (changes []Change, whole bool) {
	trees := 0
	var walk func(prefix string, before, after ID) bool
	walk = func(prefix string, before, after ID) bool {
		if trees++; trees > 4*limit {
			return false
		}
		old, now := r.tree(before), r.tree(after)
		names := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(now))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			if old[name] == now[name] {
				continue
			}
			var files, folders [2]ID
			for i, entry := range []treeEntry{old[name], now[name]} {
				if entry.mode == modeTree {
					folders[i] = entry.id
				} else {
					files[i] = entry.id
				}
			}
			if files != [2]ID{} {
				if len(changes) == limit {
					return false
				}
				changes = append(changes, Change{prefix + name, files[0], files[1]})
			}
			if folders != [2]ID{} && !walk(prefix+name+"/", folders[0], folders[1]) {
				return false
			}
		}
		return true
	}
	whole = walk("", r.commit(from).tree, r.commit(to).tree)
	return changes, whole
}

// Blob returns the content of a file, or nil.
func (r *Repository) Blob(id ID) []byte {
	if kind, data := r.object(id, 0); kind == "blob" {
		return data
	}
	return nil
}
