package gitstate

import (
	"crypto/sha1" // git names its objects by it
	"crypto/sha256"
	"hash"
	"io"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// Repository is one working tree of a repository.
type Repository struct {
	Top    string // the working tree
	Dir    string // holds HEAD and the index
	Common string // holds what worktrees share

	view     *View
	head     lazy[ID]
	staged   lazy[*index]
	packed   lazy[map[string]ID]
	stores   lazy[[]string]
	packs    lazy[[]pack]
	commits  map[ID]commit
	inflater io.ReadCloser
}

// open returns the repository whose top is dir, or nil.
func (v *View) open(dir string) *Repository {
	gitDir := path.Join(dir, ".git")
	var st unix.Stat_t
	if unix.Stat(gitDir, &st) != nil {
		return nil
	}
	if st.Mode&unix.S_IFMT != unix.S_IFDIR {
		gitDir = resolve(dir, strings.TrimPrefix(readStart(gitDir, 8<<10), "gitdir: "))
	}
	if !exists(gitDir + "/HEAD") {
		return nil // git looks further up too
	}
	return &Repository{Top: dir, Dir: gitDir, Common: resolve(gitDir, readText(gitDir+"/commondir")), view: v, commits: map[ID]commit{}}
}

func resolve(dir, line string) string {
	if line = strings.TrimSpace(line); path.IsAbs(line) {
		return path.Clean(line)
	}
	return path.Join(dir, line)
}

// Head returns the commit that is checked out.
func (r *Repository) Head() ID {
	return r.head.get(func() ID { return r.follow(readText(r.Dir + "/HEAD")) })
}

// follow returns the id in the text of a reference, or in the one that it names.
func (r *Repository) follow(text string) ID {
	for range 5 {
		name, isSymbolic := strings.CutPrefix(strings.TrimSpace(text), "ref: ")
		if !isSymbolic {
			return parseID(name)
		}
		if !strings.HasPrefix(name, "refs/") || path.Clean(name) != name {
			break
		}
		if text = readText(r.Common + "/" + name); text == "" {
			return r.packedRefs()[name]
		}
	}
	return ""
}

func (r *Repository) packedRefs() map[string]ID {
	return r.packed.get(func() map[string]ID {
		refs := map[string]ID{}
		for line := range strings.Lines(readText(r.Common + "/packed-refs")) {
			if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(name, "refs/") {
				refs[name] = parseID(id)
			}
		}
		return refs
	})
}

func (r *Repository) idSize() int { return max(len(r.Head()), sha1.Size) }

func (r *Repository) newHash() hash.Hash {
	if r.idSize() == sha256.Size {
		return sha256.New()
	}
	return sha1.New()
}
