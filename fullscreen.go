package guardexec

import (
	"errors"
	"slices"

	"github.com/guardexec/guardexec/internal/exec/terminal"
	"github.com/guardexec/guardexec/parse"
)

// runsUnseen reports whether neither a person nor send could work a full-screen
// program. What may become a job never has the caller's terminal.
func runsUnseen(request Request, options RunOptions) bool {
	if request.Background {
		return !request.Pty
	}
	return terminal.Real(options.Stdout) == nil || request.backgroundAfter() > 0
}

// fullScreenHint is empty unless a full-screen program would run unseen.
func (p *plan) fullScreenHint() string {
	commands := p.input.Facts.Commands
	at := slices.IndexFunc(commands, func(c parse.Command) bool { return !c.Indirect && slices.Contains(c.Effects, "full-screen") })
	if at < 0 || !p.unseen {
		return ""
	}
	return commands[at].Program + " needs a terminal to show anything, and there is none. Use its batch mode or another tool, " +
		"or run it with pty and background and drive it with send and logs."
}

// checkScreen gives the hint before anybody is asked to approve. On pipes such
// a program gives up or prints plainly; on a pseudo-terminal it would wait for keys.
func (p *plan) checkScreen(emit func(Event)) error {
	switch hint := p.fullScreenHint(); {
	case hint == "":
	case p.request.Pty:
		return errors.New(hint)
	default:
		emit(Event{Type: EventWarning, ID: p.id, Message: hint})
	}
	return nil
}
