package workspace

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/guardexec/guardexec/internal/text/textfile"
)

func gitRoot(dir string) string {
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}

// worktrees lists the checkouts of the repository whose top is root.
//
// These files belong to the project and must not be able to claim a directory,
// so a link counts only if the other side points back.
func worktrees(root string) []string {
	var found []string
	common := filepath.Join(root, ".git")
	if admin := pointer(common); admin != "" {
		if checkoutOf(admin) != root || filepath.Base(filepath.Dir(admin)) != "worktrees" {
			return nil
		}
		common = filepath.Dir(filepath.Dir(admin))
		if filepath.Base(common) == ".git" {
			found = append(found, filepath.Dir(common))
		}
	} else if info, err := os.Lstat(common); err != nil || !info.IsDir() {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(common, "worktrees")) // most repositories have none
	for _, entry := range entries {
		if checkout := checkoutOf(filepath.Join(common, "worktrees", entry.Name())); checkout != "" {
			found = append(found, checkout)
		}
	}
	return found
}

// checkoutOf returns the worktree that git's directory admin stands for.
func checkoutOf(admin string) string {
	link := pointer(filepath.Join(admin, "gitdir"))
	if filepath.Base(link) != ".git" || pointer(link) != admin {
		return ""
	}
	return filepath.Dir(link)
}

// pointer returns the real path that one of git's link files names.
func pointer(file string) string {
	const maxSize = 4096
	data, err := textfile.Read(file, maxSize)
	if err != nil {
		return ""
	}
	target := strings.TrimSpace(strings.TrimPrefix(string(data), "gitdir:"))
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	real, _ := filepath.EvalSymlinks(target) // empty if it is gone
	return real
}
