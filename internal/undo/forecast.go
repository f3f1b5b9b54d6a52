package undo

import (
	"github.com/guardexec/guardexec/internal/scope/workspace"
	"github.com/guardexec/guardexec/parse"
)

// WouldKeep returns the test for the files, of those that a request names, of which a copy would be made now.
func (s Store) WouldKeep(facts parse.Facts) func(path string) bool {
	if !s.settings.Undo.Enabled {
		return func(string) bool { return false }
	}
	look := s.survey(planOf(facts, workspace.Workspace{}))
	defer look.git.Close()
	found := look.walkNamed(nil)
	look.choose()
	chosen := map[name]bool{}
	for _, w := range look.wanted {
		chosen[w.path] = true
	}
	return func(path string) bool {
		listed := found[name(path)]
		return chosen[name(path)] || listed != nil && (listed.Kind == link || listed.Size == 0)
	}
}
