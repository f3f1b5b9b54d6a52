package terminal

import (
	"cmp"
	"io"

	"github.com/guardexec/guardexec/runner"
)

// Connect gives a command a pseudo-terminal, at whose other end is the person
// at its Stdin if attended is set, and else screen or a new Headless. After an
// error the command is unchanged. release must be called in either case.
func Connect(command *runner.Command, attended bool, screen *Headless) (release func(), err error) {
	pty, err := runner.OpenTerminal(Columns, Rows)
	if err != nil {
		return func() {}, err
	}
	if own := Real(command.Stdin); attended && own != nil {
		attached, err := Attach(own, pty)
		if err != nil {
			return pty.Close, err
		}
		command.Terminal, command.Suspended = pty, attached.Suspend
		return func() {
			attached.Restore()
			pty.Close()
		}, nil
	}
	screen = cmp.Or(screen, &Headless{})
	screen.Reply = pty.Reply
	command.Terminal, command.Stdout = pty, io.MultiWriter(screen, cmp.Or(command.Stdout, io.Discard))
	return pty.Close, nil
}
