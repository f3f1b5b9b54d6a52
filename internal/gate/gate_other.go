//go:build !linux || !(amd64 || arm64)

package gate

import (
	"context"
	"errors"
	"os"
)

var errPlatform = errors.New("the exec gate needs Linux on amd64 or arm64")

type call struct{}

// Available reports why the gate cannot be used.
func Available() error { return errPlatform }

// KeepsPrivilege reports whether set-user-ID programs work under the gate.
func KeepsPrivilege() bool { return false }

// IsKeeper reports false: no process is a keeper here.
func IsKeeper() bool { return false }

// Keep fails.
func Keep(func(state []byte) (Judge, error)) error { return errPlatform }

// Supervisor answers for the execs of one run.
type Supervisor struct{}

// Supervise fails.
func Supervise(context.Context, Judge, int) (*Supervisor, error) { return nil, errPlatform }

// Link returns nil.
func (*Supervisor) Link() *os.File { return nil }

// Close does nothing.
func (*Supervisor) Close([]byte) error { return nil }

// Env fails.
func (*Exec) Env() ([]string, error) { return nil, errPlatform }

// Parents returns nothing.
func (*Exec) Parents() []Process { return nil }

// Root returns no prefix.
func (*Exec) Root() string { return "" }

// Interpreter fails.
func (*Exec) Interpreter() (*Exec, error) { return nil, errPlatform }

// Loaded fails.
func (*Exec) Loaded([]string) (*Exec, error) { return nil, errPlatform }

// Tell does nothing.
func (*Exec) Tell(string) {}

// WhileWaiting is context.WithCancel.
func (*Exec) WhileWaiting(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithCancel(ctx)
}

// TerminalFilter returns no filter.
func TerminalFilter() []byte { return nil }
