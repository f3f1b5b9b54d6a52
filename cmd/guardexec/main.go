// Command guardexec judges shell commands by policy, gets approval where it is
// needed, runs them and keeps an audit log.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/guardexec/guardexec"
	_ "github.com/guardexec/guardexec/internal/engine/preload" // see the package
)

func main() {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, env: os.Environ()}
	a.report, a.operator.ShortLived = a.sayError, true
	status := a.main(context.Background(), os.Args[1:])
	if a.interrupted {
		interruptShell()
	}
	os.Exit(status)
}

// exitStatus is an error that only sets the exit status: all has been said.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func (a *app) main(ctx context.Context, args []string) int {
	err := a.execute(ctx, args)
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	} else if err != nil {
		a.report(err)
		return guardexec.ExitError
	}
	return 0
}

func (a *app) execute(ctx context.Context, args []string) (err error) {
	defer func() {
		// Go's own exit status for a panic is 2, which could pass for a command's.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	if args, err = a.takeDirFlags(args); err != nil {
		return err
	}
	if a.isShellCall(args) {
		return a.shell(ctx, args)
	}
	a.chooseErrorFormat(args)
	root := rootFor(a, args)
	root.SetArgs(args)
	return root.ExecuteContext(ctx)
}
