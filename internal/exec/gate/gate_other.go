//go:build !linux || !(amd64 || arm64)

package gate

import (
	"context"
	"os"

	"github.com/guardexec/guardexec/internal/exec/proc"
)

type call struct{}

// Available reports why the gate cannot be used.
func Available() error { return ErrPlatform }

// KeepsPrivilege reports whether set-user-ID programs work under the gate.
func KeepsPrivilege() bool { return false }

// Keep fails.
func Keep(func(state []byte) (Judge, error)) (exitCode int) { return 1 }

// Supervisor answers for the execs of one run.
type Supervisor struct{}

// Supervise fails.
func Supervise(context.Context, Judge, int) (*Supervisor, error) { return nil, ErrPlatform }

// Link returns nil.
func (*Supervisor) Link() *os.File { return nil }

// Close does nothing.
func (*Supervisor) Close([]byte) error { return nil }

// Halted reports false.
func (*Supervisor) Halted() bool { return false }

// Waiting reports false.
func (*Exec) Waiting() bool { return false }

// Process returns no process.
func (*Exec) Process() proc.ID { return proc.ID{} }

// LosesPrivilege reports false.
func (*Exec) LosesPrivilege() bool { return false }

// Env fails.
func (*Exec) Env() ([]string, error) { return nil, ErrPlatform }

// Parents returns nothing.
func (*Exec) Parents() []Process { return nil }

// Root returns no prefix.
func (*Exec) Root() string { return "" }

// Interpreter fails.
func (*Exec) Interpreter() (*Exec, error) { return nil, ErrPlatform }

// Loaded fails.
func (*Exec) Loaded([]string) (*Exec, error) { return nil, ErrPlatform }

// Tell does nothing.
func (*Exec) Tell(string) {}

// WhileWaiting is context.WithCancel.
func (*Exec) WhileWaiting(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithCancel(ctx)
}

// TerminalFilter returns no filter.
func TerminalFilter() []byte { return nil }
