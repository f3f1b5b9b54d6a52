// Package launcher runs a command somewhere else through an argv prefix, such
// as "docker exec -i dev" or "ssh build".
//
// All that is added to the prefix is a bash that reads its standard input, in
// words that need no quoting. So it makes no difference whether the launcher
// passes an argv, as docker does, or joins it for a shell, as ssh does. The
// directory, environment and command follow on standard input, quoted once.
package launcher

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/internal/exec/role"
	"github.com/guardexec/guardexec/internal/target/stage"
	"github.com/guardexec/guardexec/runner"
)

// Lost is the failure of a launcher that ended after the command had started
// and before it reported its exit.
const Lost runner.Failure = "launcher"

const (
	codeOwnError = 125
	codeLost     = 255
)

// Config describes a launcher.
type Config struct {
	// Prefix runs a program. TerminalPrefix, if set, also gives it a terminal.
	Prefix, TerminalPrefix []string
	// Env and Dir are the launcher's own, on this machine.
	Env environ.List
	Dir string
	// Writable lists the directories that the launcher must not be taken from.
	Writable []string
}

// Available reports why a command cannot be launched, short of trying it.
func (s Config) Available(terminal bool) error {
	_, err := s.client(terminal)
	return err
}

// client returns the argv that starts a bash on the other side.
func (s Config) client(terminal bool) ([]string, error) {
	prefix := s.Prefix
	if terminal {
		if prefix = s.TerminalPrefix; len(prefix) == 0 {
			return nil, errors.New("pty is refused: [sandbox] launcher carries only pipes, and no pty_launcher is configured " +
				"to ask the other side for a terminal; run the command without pty")
		}
	}
	program, found := stage.FindProgram(prefix[0], s.Env.Get("PATH"), s.Writable)
	if !found {
		return nil, fmt.Errorf("the launcher failed, and nothing runs on the host in its place: %s, from [sandbox] launcher, is not installed", prefix[0])
	}
	return slices.Concat([]string{program}, prefix[1:], remoteShell()), nil
}

// Run is a command's stay on the other side.
type Run struct {
	link   *stage.Link
	reaper *reaper
}

// Wrap changes command, whose Dir and Env are those of the other side, into
// the local process that stands for it. If shell is set, Argv[0] is replaced
// by the other side's bash.
func (s Config) Wrap(command *runner.Command, shell bool) (*Run, error) {
	terminal := command.Terminal != nil
	client, err1 := s.client(terminal)
	plainClient, err2 := s.client(false)
	self, err3 := proc.Self()
	token := rand.Text()
	script, err4 := runScript(command, shell)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return nil, err
	}
	reaper, err := startReaper(plainClient, s, token)
	if err != nil {
		return nil, fmt.Errorf("preparing the launcher: %w", err)
	}
	link, err := stage.Open([]string{token, strconv.FormatBool(terminal), script}, client, s.Env)
	if err != nil {
		reaper.dismiss()
		return nil, fmt.Errorf("preparing the launcher: %w", err)
	}
	command.Program, command.Argv, command.Dir, command.Env = self, []string{role.Relay}, s.Dir, []string{}
	command.ExtraFiles = []*os.File{link.File()}
	return &Run{link, reaper}, nil
}

// Finish ends the remote processes unless the command exited by itself, and
// marks a failure of the launcher in exit. It returns warnings.
func (r *Run) Finish(exit *runner.Exit) []string {
	reports := map[string]string{}
	for _, report := range r.link.Close() {
		kind, detail, _ := strings.Cut(report, " ")
		reports[kind] = detail
	}
	has := func(kind string) bool { _, ok := reports[kind]; return ok }
	switch {
	case has(markMissing):
		exit.Failure, exit.Err = runner.NotFound, errors.New(reports[markMissing])
	case exit.Failure != "" || has(markExit):
	case has(reportSent):
		exit.Code, exit.Failure = codeLost, Lost
		exit.Err = fmt.Errorf("the launcher failed while the command ran, so its outcome is unknown: %s", reports[reportFailed])
	}
	if has(markRefused) || exit.Failure == "" && !has(reportSent) {
		exit.Code, exit.Failure = codeOwnError, runner.SpawnError
		exit.Err = fmt.Errorf("the launcher failed, and nothing ran: %s", reports[markRefused]+reports[reportFailed])
	}
	if !has(reportSent) || has(markExit) || has(markRefused) || has(markMissing) {
		r.reaper.dismiss()
	} else if !r.reaper.reap() {
		return []string{"the launcher could not be reached to end the command, which may still be running on the other side"}
	}
	return nil
}
