package bwrap

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/parse"
)

// fewWorktrees is how many are all mounted. Each mount slows down every later one.
const fewWorktrees = 8

// usage is what a request's facts say about its worktrees.
type usage struct {
	// dirs holds each command's directory, and paths all that the commands name.
	dirs, paths []string
	// rearranges is set if it may remove or move one, which a mount would leave half done.
	rearranges bool
	// words holds the arguments of its git commands that set a remote's address.
	words []string
}

func usageOf(facts parse.Facts) (u usage) {
	for _, command := range facts.Commands {
		u.dirs = append(u.dirs, command.Dir.Path)
		for _, path := range slices.Concat(command.Reads, command.Writes, command.Deletes, []parse.Path{command.Dir, command.Code.File}) {
			u.paths = append(u.paths, path.Path)
		}
		if setsAddress(command) {
			u.words = append(u.words, command.Args...)
		}
		u.rearranges = u.rearranges || worktreeVerb(command) != ""
	}
	return u
}

// setsAddress is false for a command that only mentions one, for which nobody would be asked.
func setsAddress(command parse.Command) bool {
	words := append(slices.Clone(command.Subcommand), command.Operands...)
	if command.Program != "git" || len(words) < 2 || slices.Contains(command.Effects, "read-only") {
		return false
	}
	if words[0] == "config" {
		return slices.ContainsFunc(words, func(word string) bool { return isAmong(strings.ToLower(word), addressSettings) })
	}
	return words[0] == "push" || slices.Contains([]string{"remote", "submodule"}, words[0]) && slices.Contains([]string{"add", "set-url"}, words[1])
}

// worktreeVerb is empty unless the command makes, moves or removes a worktree.
func worktreeVerb(command parse.Command) string {
	words := append(slices.Clone(command.Subcommand), command.Operands...)
	if command.Program == "git" && command.Remote == "" && len(words) > 1 && words[0] == "worktree" &&
		slices.Contains([]string{"add", "move", "remove", "prune", "repair"}, words[1]) {
		return words[1]
	}
	return ""
}

// mounted reports whether a directory of the workspace gets mounts of its own.
// Another worktree is read-only, unless it lies in one that does.
func (s Config) mounted(dir string) bool {
	holds := func(path string) bool { return realpath.Within(path, dir) }
	switch {
	case dir == s.Workspace[0] || readLine(filepath.Join(dir, ".git")) == "":
		return true
	case s.usage.rearranges && realpath.Within(dir, s.Workspace[0]):
		return slices.ContainsFunc(s.usage.dirs, holds)
	}
	return len(s.Workspace) <= fewWorktrees || slices.ContainsFunc(s.usage.paths, holds)
}

// checkWorktrees refuses what git would start and could not finish.
func (l *layout) checkWorktrees(facts parse.Facts) error {
	for _, command := range facts.Commands {
		verb := worktreeVerb(command)
		if verb == "" {
			continue
		}
		var paths []string
		for _, path := range command.Writes {
			if path.Known && path.Zone != parse.ZoneStream {
				paths = append(paths, path.Path)
			}
		}
		if len(command.Operands) > 0 && (verb == "remove" || verb == "move") {
			paths = append(paths, follow(command.Dir.Path, command.Operands[0]))
		}
		for _, path := range paths {
			cover := l.over(path)
			if path != "" && (cover.path == path || cover.access != writable && cover.access != private) {
				return fmt.Errorf("git worktree %s would be left half done, since the sandbox cannot make or remove %s. "+
					"From the main worktree it can, for a path inside that; else add --elevated to ask a person", verb, path)
			}
		}
	}
	return nil
}
