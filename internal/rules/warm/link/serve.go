package link

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/guardexec/guardexec/internal/buildinfo"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/policy"
)

// patience is how long a caller may take to find its facts.
const patience = 15 * time.Second

// Decide answers a question.
type Decide func(context.Context, Question) (policy.Decision, error)

// Serve answers this executable, and the hook's beside it, until ctx ends.
func Serve(ctx context.Context, dirs config.Dirs, decide Decide) error {
	executable, _ := os.Executable() // without it, the hook's is not answered
	path := filepath.Join(dirs.State, socketName)
	_ = os.Remove(path) // a killed service leaves it; only one service runs at a time
	listener, err := atSocket(dirs, func(address *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", address) })
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	defer os.Remove(path)
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	var callers sync.WaitGroup
	defer callers.Wait()
	for ctx.Err() == nil {
		conn, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			break
		} else if err != nil {
			return err
		}
		callers.Go(func() {
			defer conn.Close()
			// A caller that gets no answer finds out the cause for itself.
			defer func() { _ = recover() }()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			if checkPeer(conn, self, buildinfo.Beside(executable, buildinfo.Hook)) == nil {
				converse(ctx, conn, decide)
			}
		})
	}
	return nil
}

func converse(ctx context.Context, conn *net.UnixConn, decide Decide) {
	limited := &io.LimitedReader{R: conn}
	questions, answers := json.NewDecoder(limited), json.NewEncoder(conn)
	questions.UseNumber() // a long id among a tool's arguments must reach Rego unrounded
	for next := any(buildinfo.ID()); conn.SetDeadline(time.Now().Add(patience)) == nil && answers.Encode(next) == nil; {
		var q Question
		if limited.N = maxQuestion; questions.Decode(&q) != nil {
			return
		}
		decision, err := decide(ctx, q)
		if err != nil {
			return
		}
		next = answer{decision, decision.Builtin}
	}
}
