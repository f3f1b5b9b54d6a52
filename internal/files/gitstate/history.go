package gitstate

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// Ref returns the commit that a full name such as refs/heads/main stands for.
func (r *Repository) Ref(name string) ID { return r.follow("ref: " + name) }

// Branch returns the branch that is checked out, or "".
func (r *Repository) Branch() string {
	if name, found := strings.CutPrefix(readText(r.Dir+"/HEAD"), "ref: refs/heads/"); found {
		return strings.TrimSpace(name)
	}
	return ""
}

// Worktrees returns the repository's working trees, this one included.
func (r *Repository) Worktrees() (trees []*Repository) {
	tops := []string{path.Dir(r.Common)}
	for _, name := range namesIn(r.Common + "/worktrees") {
		dir := r.Common + "/worktrees/" + name
		tops = append(tops, path.Dir(resolve(dir, readText(dir+"/gitdir"))))
	}
	for _, top := range tops {
		if tree := r.view.Repository(top); tree != nil && tree.Top == top && tree.Common == r.Common {
			trees = append(trees, tree)
		}
	}
	return trees
}

// Stashes returns for each stash, newest first, the branch that it was made on.
func (r *Repository) Stashes() (branches []string) {
	for line := range strings.Lines(readText(r.Common + "/logs/refs/stash")) {
		_, message, _ := strings.Cut(line, "\t")
		branch, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(message, "WIP on "), "On "), ":")
		branches = append(branches, branch)
	}
	slices.Reverse(branches)
	return branches
}

// maxSearched bounds the commits that one search reads.
const maxSearched = 2000

// Holds reports whether a commit is shown to be in the history of a reference that counts.
func (r *Repository) Holds(wanted ID, counts func(ref string) bool) bool {
	names := slices.Collect(maps.Keys(r.packedRefs()))
	_ = fs.WalkDir(os.DirFS(r.Common), "refs", func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return nil // a reference that cannot be read holds nothing
	})
	slices.Sort(names)
	var queue []ID
	for _, name := range slices.Compact(names) {
		// A symbolic reference goes with the one that it names.
		if counts(name) && !strings.HasPrefix(readText(r.Common+"/"+name), "ref:") {
			queue = append(queue, r.Ref(name))
		}
	}
	target, seen := r.commit(wanted), map[ID]bool{}
	for ; target.tree != "" && len(queue) > 0 && len(seen) < maxSearched; queue = queue[1:] {
		if queue[0] == wanted {
			return true
		}
		const clockError = 24 * 60 * 60
		if c := r.commit(queue[0]); !seen[queue[0]] && c.time >= target.time-clockError {
			queue = append(queue, c.parents...)
		}
		seen[queue[0]] = true
	}
	return target.tree != "" && slices.Contains(queue, wanted)
}

// Tracks reports whether the index lists a file, or any below a directory.
func (r *Repository) Tracks(file string) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(file, r.Top), "/")
	return r.index().find(name) != nil || r.index().hasBelow(strings.TrimPrefix(name+"/", "/"))
}

// Staged lists the files that the index holds otherwise than HEAD, on disk or not.
// It reports false if it cannot tell.
func (r *Repository) Staged() (files []string, known bool) {
	x := r.index()
	if !r.view.folder(r.Top).matchesHead() {
		for i := range x.blocks {
			for _, entry := range x.entries(i) {
				file := path.Join(r.Top, entry.name)
				dir := r.view.folder(path.Dir(file))
				if dir.repo != r || entry.unsettled || !dir.matchesHead() && dir.headTree()[path.Base(file)] != entry.treeEntry {
					files = append(files, file)
				}
			}
		}
	}
	return slices.Compact(files), !x.unreadable && r.commit(r.Head()).tree != ""
}

// Resolved lists the files whose conflicts somebody has worked on, in a merge,
// rebase, cherry-pick or revert that is under way.
func (r *Repository) Resolved() (files []string) {
	var stopped fs.FileInfo
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "rebase-apply"} {
		if info, err := os.Stat(r.Dir + "/" + name); err == nil && stopped == nil {
			stopped = info
		}
	}
	if stopped == nil {
		return nil
	}
	x := r.index()
	for _, name := range x.resolved {
		files = append(files, path.Join(r.Top, name))
	}
	sides := map[string]int{}
	for i := range x.blocks {
		for _, entry := range x.entries(i) {
			if entry.stage >= 2 {
				sides[path.Join(r.Top, entry.name)]++
			}
		}
	}
	for file, count := range sides {
		info, err := os.Lstat(file)
		if err != nil {
			continue
		}
		text := readStart(file, maxHashed)
		if info.ModTime().After(stopped.ModTime()) || count == 2 && text != "" && !strings.Contains(text, "<<<<<<<") && !strings.Contains(text, "\x00") {
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// HasOwnLayout reports whether its settings may put the working tree elsewhere.
func (r *Repository) HasOwnLayout() bool {
	for line := range strings.Lines(strings.ToLower(readText(r.Common+"/config") + "\n" + readText(r.Dir+"/config.worktree"))) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "worktree" && !strings.EqualFold(resolve(r.Dir, value), r.Top) {
			return true
		}
	}
	return false
}
