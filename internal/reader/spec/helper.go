package spec

import (
	"path"
	"slices"
	"strings"
)

// Helper reports whether a command is one that the parent's program starts to
// do its own work, as git stash starts git reset. Such a direct child shares
// the parent's verdict. Hooks, aliases and recipes are never helpers.
func (s *Set) Helper(parentArgv, childArgv []string) bool {
	if len(parentArgv) == 0 || len(childArgv) == 0 {
		return false
	}
	p := s.lastParent.Load()
	if p == nil || !slices.Equal(p.argv, parentArgv) {
		r := s.readArgv(parentArgv)
		p = &parent{argv: slices.Clone(parentArgv), helpers: r.helpers, opaque: !r.Known || r.does(RunsCode)}
		s.lastParent.Store(p)
	}
	if p.opaque {
		return false
	}
	for _, helper := range p.helpers {
		if startsWith(append([]string{path.Base(childArgv[0])}, childArgv[1:]...), strings.Fields(helper)) {
			return true
		}
	}
	return s.interprets(childArgv, parentArgv)
}

// parent is what Helper needs of a reading.
type parent struct {
	argv, helpers []string
	// opaque is set if it runs unlisted code, which it may start in a helper's guise.
	opaque bool
}

func (s *Set) readArgv(argv []string) *run {
	call := Call{Program: path.Base(argv[0])}
	for i, text := range argv[1:] {
		call.Args = append(call.Args, Arg{Text: text, Index: i})
	}
	return s.read(call, 0)
}

// interprets reports whether a command is the interpreter that the first line
// of a script asks for, as "node /usr/bin/npm publish" is for "npm publish".
func (s *Set) interprets(argv, script []string) bool {
	return len(argv) == len(script)+1 && path.Base(argv[1]) == path.Base(script[0]) && slices.Equal(argv[2:], script[1:]) &&
		s.readArgv(argv).Family == "interpreter"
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
