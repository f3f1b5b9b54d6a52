package act

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/approval/kind"
	"github.com/guardexec/guardexec/parse"
)

// wideRefs are what a push goes to that takes many references, or one that cannot be known.
var wideRefs = []string{"refs/*", "refs/heads/*", "refs/tags/*"}

// push adds the update of one reference. A later push that may include it, as
// with --all or a computed branch or remote, does it again.
func (r *reader) push(c parse.Command, ref parse.Ref) {
	url, workspace := c.Context.GitRemoteURL, r.Input.Request.Workspace
	repository := repositoryAt(url, workspace)
	to := []any{"push", repository, ref.To, ref.Deletes}
	anywhere := "any remote of " + workspace
	repositories, reached := []string{repository, anywhere}, repository
	if url == "" {
		to = append(to, c.Dir.Path, c.Context.GitRemote)
		repository = c.Context.GitRemote + " of " + c.Dir.Path
		repositories, reached = []string{repository}, anywhere
	}
	names := slices.DeleteFunc(slices.Clone(wideRefs), func(wide string) bool { return !strings.HasPrefix(ref.To, strings.TrimSuffix(wide, "*")) })
	for _, force := range slices.Compact([]bool{false, ref.Force}) {
		if force {
			to = append(to, "force")
		}
		r.trait(to...)
		trait := r.digest(to)
		for _, place := range repositories {
			for _, name := range append(names, ref.To) {
				r.Within[trait] = append(r.Within[trait], r.digest([]any{place, name, ref.Deletes, force}))
			}
		}
		// A mirror both updates and deletes.
		for _, deletes := range slices.Compact([]bool{ref.Deletes, ref.Deletes && ref.From == ""}) {
			r.Reach = append(r.Reach, r.digest([]any{repository, ref.To, deletes, force}), r.digest([]any{reached, ref.To, deletes, force}))
		}
	}
}

// repositoryAt also gives one name to the paths of a local repository.
func repositoryAt(url, workspace string) string {
	path := strings.TrimPrefix(url, "file://")
	if path == "" || strings.Contains(path, ":") {
		return kind.RepositoryAt(url)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(workspace, path)
	}
	return filepath.Clean(strings.TrimSuffix(filepath.Clean(path), ".git"))
}
