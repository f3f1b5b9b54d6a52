// Package bwrap confines a command with bubblewrap.
//
// The file system keeps its paths, so that what was judged outside means the
// same inside. Only the temp directories differ.
package bwrap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/exec/role"
	"github.com/guardexec/guardexec/internal/target/stage"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/runner"
)

// ownExecs is how many execs it takes to reach the command: sh, bwrap, this
// program, and the command's own.
const ownExecs = 4

// Config describes a sandbox. Paths are absolute, and need not exist.
type Config struct {
	Home string
	// Workspace lists the directories that are writable except for their git
	// hooks, git configuration and .guardexec. The main one comes first.
	Workspace []string
	// Writable, Readable and Hidden are the operator's additions. Hidden holds patterns.
	Writable, Readable, Hidden []string
	// Guard lists guardexec's own files, which no setting can show.
	Guard []string
	// Frozen lists files that guardexec reads settings from, which no setting makes writable.
	Frozen []string
	// ProgramPath is where bubblewrap and git are looked for.
	ProgramPath string
	// Env is the operator's environment, never a request's.
	Env     environ.List
	Network bool
}

func isolation(network bool) []string {
	args := []string{"--unshare-all", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}
	if network {
		args = append(args, "--share-net")
	}
	return args
}

// working holds the paths of the bubblewraps that have made a sandbox.
var working sync.Map

// Available reports why no sandbox can be made here, by making one.
func (s Config) Available(ctx context.Context) error {
	bwrap, err := s.bwrap()
	if _, known := working.Load(bwrap); known || err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	probe := exec.CommandContext(ctx, bwrap, append(isolation(false), "/bin/sh", "-c", ":")...)
	probe.Env, probe.Dir, probe.WaitDelay = []string{}, "/", time.Second
	if output, err := probe.CombinedOutput(); err != nil {
		return unavailable(fmt.Sprintf("%s cannot make one here (%v): %.500s%s", bwrap, err, safetext.Line(strings.TrimSpace(string(output))), namespaceAdvice(os.DirFS("/proc/sys"))))
	}
	working.Store(bwrap, true)
	return nil
}

func (s Config) bwrap() (string, error) {
	if runtime.GOOS != "linux" {
		return "", unavailable("bubblewrap needs Linux")
	}
	if path, found := stage.FindProgram("bwrap", s.ProgramPath, slices.Concat(s.Workspace, s.Writable)); found {
		return path, nil
	}
	return "", unavailable("bwrap is not on PATH; install bubblewrap")
}

func unavailable(why string) error {
	return fmt.Errorf(`the sandbox ([sandbox] backend = "bwrap") is unavailable, and nothing runs on the host in its place: %s`, why)
}

// Run is a command's stay in the sandbox.
type Run struct {
	link  *stage.Link
	files []*os.File
	loose []loosePath
}

// bwrap passes no signal on and dies of each. It ignores them instead, and
// the command gets its own from the runner or the terminal.
const ignoreSignals = `trap '' HUP INT QUIT TERM USR1 USR2; exec "$@"`

// Wrap changes command so that it runs in the sandbox.
func (s Config) Wrap(command *runner.Command) (*Run, error) {
	bwrap, err := s.bwrap()
	if err != nil {
		return nil, err
	}
	layout, err := s.layout()
	if err != nil {
		return nil, fmt.Errorf("preparing the sandbox: %w", err)
	}
	run := &Run{loose: layout.loose}
	if err := run.open(command); err != nil {
		run.closeFiles()
		return nil, fmt.Errorf("preparing the sandbox: %w", err)
	}
	command.ExtraFiles = slices.Concat([]*os.File{run.link.File()}, run.files, command.ExtraFiles)
	command.Argv = slices.Concat([]string{"/bin/sh", "-c", ignoreSignals, "sh", bwrap}, isolation(s.Network), layout.args(),
		[]string{"--chdir", "/", "--seccomp", "4", "--symlink", "/proc/self/fd/5", role.Sandbox, role.Sandbox})
	command.Env = []string{}
	return run, nil
}

// extraFD is the first descriptor after those that open makes, where the command's own ExtraFiles start.
const extraFD = 6

// open makes the descriptors 3 to 5: the orders, the filter and this program.
func (r *Run) open(command *runner.Command) error {
	filter, feed, err := os.Pipe()
	if err != nil {
		return err
	}
	r.files = append(r.files, filter)
	_, err = feed.Write(gate.TerminalFilter())
	if err := errors.Join(err, feed.Close()); err != nil {
		return err
	}
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	r.files = append(r.files, self)
	r.link, err = stage.Open([]string{command.Dir}, command.Argv, command.Env, slices.Repeat([]string{"file"}, len(command.ExtraFiles)))
	return err
}

func (r *Run) closeFiles() {
	for _, file := range r.files {
		_ = file.Close()
	}
}

// Finish makes exit that of the command rather than of bubblewrap, and returns
// warnings about what it had to undo.
func (r *Run) Finish(exit *runner.Exit) []string {
	r.closeFiles()
	isBwrap := func(p runner.Process) bool { return p.Name == "bwrap" }
	exit.Detached, exit.Ended = slices.DeleteFunc(exit.Detached, isBwrap), slices.DeleteFunc(exit.Ended, isBwrap)
	switch reports := r.link.Close(); {
	case exit.Failure != "":
	case len(reports) == 0:
		exit.Code, exit.Failure = codeOwnError, runner.SpawnError
		exit.Err = unavailable("bwrap could not set it up, and says why on stderr")
	case len(reports) == 3:
		exit.Failure, exit.Err = runner.Failure(reports[1]), errors.New(reports[2])
	}
	var warnings []string
	for _, path := range r.loose {
		if warning := path.restore(); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}
