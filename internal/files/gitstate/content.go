package gitstate

import "path"

// Contents reads the files of one commit.
type Contents struct {
	repo   *Repository
	commit ID
	trees  map[string]tree
}

// Contents returns a reader for a commit, which need not be there.
func (r *Repository) Contents(commit ID) *Contents {
	return &Contents{repo: r, commit: commit, trees: map[string]tree{}}
}

// File returns what the commit holds for a file of the working tree, without git's filters.
func (c *Contents) File(file string) (data []byte, found bool) {
	entry := c.tree(path.Dir(file))[path.Base(file)]
	kind, data := c.repo.object(entry.id, 0)
	return data, kind == "blob" && data != nil
}

func (c *Contents) tree(dir string) tree {
	found, seen := c.trees[dir]
	switch {
	case seen:
	case dir == c.repo.Top:
		found = c.repo.tree(c.repo.commit(c.commit).tree)
	case len(dir) > len(c.repo.Top):
		found = c.repo.tree(c.tree(path.Dir(dir))[path.Base(dir)].id)
	}
	c.trees[dir] = found
	return found
}
