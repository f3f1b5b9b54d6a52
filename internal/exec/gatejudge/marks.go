package gatejudge

import (
	"path"
	"slices"
	"sync"

	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/session"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// wholeRequest stands for the request in Mark.Command.
const wholeRequest = -1

// spelledOut lets each of a request's commands stand for one exec. The request stored its
// marks before it ran, so that exec must neither see them nor set them again; a repeat of it must.
type spelledOut struct {
	mutex sync.Mutex
	// order is that of the commands, and claimed says which have had their exec.
	order   []int
	claimed []bool
}

// counted is what the request has stored for one exec. It is zero if the request did not spell that out.
type counted struct {
	command int
	// ahead holds the marks of the request as a whole, of that command, and of those after it.
	ahead session.Batch
}

func (s *spelledOut) claim(run pipeline.Judged, e *Exec) counted {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	commands := run.Input.Facts.Commands
	if s.order == nil {
		s.order, s.claimed = policy.RunOrder(commands), make([]bool, len(commands))
	}
	for at, i := range s.order {
		if s.claimed[i] || !slices.ContainsFunc(e.Readings, func(r Reading) bool { return r.is(commands[i]) }) {
			continue
		}
		s.claimed[i] = true
		marks := slices.DeleteFunc(slices.Clone(run.Decision.Marks), func(m policy.Mark) bool { return slices.Contains(s.order[:at], m.Command) })
		return counted{command: i, ahead: session.Batch{Time: run.Input.Request.Time, Marks: marks}}
	}
	return counted{}
}

func (r Reading) is(command parse.Command) bool {
	if command.Builtin || command.Remote != "" || command.Program != path.Base(r.Executable) {
		return false
	}
	if command.Patterns == nil {
		return slices.Equal(command.Args, r.Argv[1:])
	}
	return matchWords(command.Patterns, r.Argv[1:])
}

// fresh returns the marks that an exec adds, each once. A program that it will start
// sets its own at its own exec; a built-in, a redirect or a remote command has none.
func (c counted) fresh(marks []policy.Mark, found Case) (kept []policy.Mark) {
	for _, mark := range marks {
		same := func(m policy.Mark) bool { return m.Name == mark.Name && m.Layer == mark.Layer && m.Dir == mark.Dir }
		stored := same
		if slices.Contains(found.own, mark.Command) {
			stored = func(m policy.Mark) bool { return same(m) && m.Command == c.command }
		} else if mark.Command != wholeRequest && execs(found.Facts.Commands[mark.Command]) {
			continue
		}
		if !slices.ContainsFunc(c.ahead.Marks, stored) && !slices.ContainsFunc(kept, same) {
			kept = append(kept, mark)
		}
	}
	return kept
}

func execs(command parse.Command) bool {
	return !command.Builtin && command.Program != "" && command.Remote == ""
}
