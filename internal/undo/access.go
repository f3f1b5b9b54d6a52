package undo

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/scope/workspace"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// Foreign reports whether a request runs guardexec undo, or asks for diffs, in a way that could reach
// another session's changes. A guardexec that runs under another confines itself; one that
// an agent's host starts cannot tell who asks, so this is the only check there. It writes nothing.
func (s Store) Foreign(input policy.Input) bool {
	asked := input.Request
	if asked.Enforced.Run || asked.Intercepted {
		return false
	}
	return slices.ContainsFunc(input.Facts.Commands, func(c parse.Command) bool {
		if c.Family != "guard" || len(c.Subcommand) == 0 || c.Remote != "" {
			return false
		}
		_, diffs := c.Flags["--diff"]
		undoes := c.Subcommand[0] == "undo"
		return (undoes || c.Subcommand[0] == "changes" && (diffs || len(c.Operands)+len(c.Unknowns) > 0)) && s.reachesOthers(c, asked, undoes)
	})
}

func (s Store) reachesOthers(c parse.Command, asked policy.Request, newestOnly bool) bool {
	sessions := c.Flags["--session"]
	moved := slices.ContainsFunc(c.Env, func(v parse.Variable) bool { return v.Name == "HOME" || v.Name == "XDG_STATE_HOME" })
	switch {
	case moved, len(c.Flags["--state-dir"]) > 0, slices.ContainsFunc(sessions, func(session string) bool { return session != asked.Session }):
		return true
	case len(sessions) > 0 && asked.Session != "" && len(c.Unknowns) == 0:
		return false
	}
	own := Query{Workspace: asked.Workspace, Agent: asked.Agent, Session: asked.Session, Confined: true}
	stored := s.shelf() // what cannot be read cannot be undone
	if len(c.Unknowns) > 0 || len(c.Flags["--workspace"]) > 0 || !c.Dir.Known {
		return slices.ContainsFunc(stored.all(), func(r *record) bool { return !own.reaches(r) })
	}
	if len(c.Operands) > 0 {
		return slices.ContainsFunc(stored.startingWith(c.Operands[0]), func(r *record) bool {
			return strings.HasPrefix(r.ID, strings.ToLower(c.Operands[0])) && !own.reaches(r)
		})
	}
	within, _ := workspace.Find("", c.Dir.Path, asked.Home, nil) // with an error, so does the command end
	for _, r := range stored.of(within.Root) {
		switch {
		case r.Workspace != name(within.Root):
		case !own.reaches(r):
			return true
		case newestOnly && !r.open() && len(c.Flags["--path"]) == 0:
			return false
		}
	}
	return false
}
