package spec

import (
	"path"
	"strings"
)

// Helper reports whether a command is one that the parent's program starts to
// do its own work, as git stash starts git reset. Such a direct child shares
// the parent's verdict. Hooks, aliases and recipes are never helpers.
func (s *Set) Helper(parentArgv, childArgv []string) bool {
	if len(parentArgv) == 0 || len(childArgv) == 0 {
		return false
	}
	call := Call{Program: path.Base(parentArgv[0])}
	for i, text := range parentArgv[1:] {
		call.Args = append(call.Args, Arg{Text: text, Index: i})
	}
	// A parent that runs unlisted code may start that in a helper's guise.
	parent := s.read(call, 0)
	if !parent.Known || parent.does(RunsCode) {
		return false
	}
	child := append([]string{path.Base(childArgv[0])}, childArgv[1:]...)
	for _, helper := range parent.helpers {
		if startsWith(child, strings.Fields(helper)) {
			return true
		}
	}
	return false
}

func startsWith(words, patterns []string) bool {
	if len(words) < len(patterns) {
		return false
	}
	for i, pattern := range patterns {
		if matchWord(pattern, words[i]) == 0 {
			return false
		}
	}
	return true
}
