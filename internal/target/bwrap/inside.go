package bwrap

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/internal/exec/role"
	"github.com/guardexec/guardexec/internal/target/stage"
	"github.com/guardexec/guardexec/runner"
)

const (
	codeOwnError      = 125
	codeNotExecutable = 126
	codeNotFound      = 127
)

// The role is taken here, before OPA and the NATS server are initialised, since every sandboxed command waits for it.
func init() { role.Take(role.Table{role.Sandbox: enter}) }

// enter is the first code inside the sandbox, and becomes the command. It
// reports that it got here and, if the command cannot start, the failure and
// its cause.
func enter() (exitCode int) {
	var dir, argv, env, extra, proxyOrders, gitConfigs []string
	caller, err := stage.Receive(&dir, &argv, &env, &extra, &proxyOrders, &gitConfigs)
	if err != nil || len(dir) != 1 || len(argv) == 0 {
		return codeOwnError
	}
	caller.Report("entered")
	fail := func(code int, failure runner.Failure, err error) int {
		caller.Report(string(failure))
		caller.Report(err.Error())
		return code
	}
	if len(gitConfigs) > 0 {
		err = linkGitCopies(gitConfigs)
	}
	if len(proxyOrders) > 1 && err == nil {
		env, err = listenInside(proxyOrders, env)
	}
	if err != nil {
		return fail(codeOwnError, runner.SpawnError, fmt.Errorf("setting up the sandbox: %w", err))
	}
	if err := os.Chdir(dir[0]); err != nil {
		return fail(codeOwnError, runner.SpawnError, fmt.Errorf("the working directory is not in the sandbox: %w", err))
	}
	err = become(argv, env, len(extra))
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return fail(codeNotFound, runner.NotFound, fmt.Errorf("%s: command not found in the sandbox", argv[0]))
	}
	return fail(codeNotExecutable, runner.NotExecutable, fmt.Errorf("%s cannot be executed: %w", argv[0], err))
}

func become(argv []string, env environ.List, extraFiles int) error {
	if err := os.Setenv("PATH", env.Get("PATH")); err != nil {
		return err
	}
	path, err := exec.LookPath(argv[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return errors.Unwrap(err)
	}
	// An exec resets a handled signal to its default, but not an ignored one.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT)
	// An inherited descriptor could lead outside.
	for i := range extraFiles {
		syscall.CloseOnExec(extraFD + i) // which spares it
	}
	proc.CloseInherited()
	for i := range extraFiles {
		if _, err := unix.FcntlInt(uintptr(extraFD+i), unix.F_SETFD, 0); err != nil {
			return err
		}
	}
	return syscall.Exec(path, argv, env)
}
