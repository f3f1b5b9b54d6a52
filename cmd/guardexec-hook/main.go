// Command guardexec-hook is `guardexec hook` in an executable that starts quickly,
// since it links neither OPA nor the NATS server.
//
// It finds the facts and writes the records with guardexec's own code, and has
// the service of its own build evaluate. Whatever else a call needs, it finds out
// before it has changed anything, and becomes the guardexec beside it.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/guardexec/guardexec/internal/agent/hooks"
	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/buildinfo"
	"github.com/guardexec/guardexec/internal/config"
	_ "github.com/guardexec/guardexec/internal/engine/preload" // see the package
	"github.com/guardexec/guardexec/internal/rules/warm/link"
)

// call is this process's one call of the hook.
type call struct {
	began time.Time
	args  []string
	// full is the path of guardexec.
	full    string
	service *link.Conn
	// payload is what has been taken from stdin. It is nil until then.
	payload *bytes.Buffer
	// ending is held for good by whoever ends the process, so that the host gets one answer.
	ending sync.Mutex
}

func main() {
	c := &call{began: time.Now(), args: os.Args[1:]}
	if slices.Equal(c.args, []string{"--build"}) {
		fmt.Println(buildinfo.ID())
		return
	}
	c.end(hooks.Watch(context.Background(), time.Since(c.began), func(ctx context.Context, watchdog *hooks.Watchdog) hosts.Reply {
		reserveStack(false)
		reply := c.answer(ctx, watchdog)
		c.end(reply) // sooner than Watch could, which first has other threads let go of the signals
		return reply
	}))
}

func (c *call) end(reply hosts.Reply) {
	c.ending.Lock()
	c.exit(reply)
}

func (c *call) exit(reply hosts.Reply) {
	os.Exit(hooks.Give(os.Stdout, os.Stderr, hooks.NamedHost(c.args).Final(reply)))
}

func (c *call) answer(ctx context.Context, watchdog *hooks.Watchdog) hosts.Reply {
	options, unusual := readLine(c.args)
	if errors.Is(unusual, errNoHook) {
		return hosts.Failure(unusual)
	}
	self, err := os.Executable()
	if err != nil {
		return hosts.Failure(err)
	}
	c.full = buildinfo.Beside(self, buildinfo.Full)
	// Under other names, the two would not take the same files for the guard's own.
	info, err := os.Lstat(c.full)
	c.handOverIf(unusual != nil || err != nil || !info.Mode().IsRegular() || self != buildinfo.Beside(self, buildinfo.Hook))

	operator := &options.Operator
	operator.Env, options.Open = os.Environ(), c.open
	dirs, err := config.FindDirs(operator.Env, config.Dirs{User: operator.ConfigDir, State: operator.StateDir})
	if err == nil {
		c.service, err = link.DialFile(dirs, c.full)
	}
	c.handOverIf(err != nil)
	c.payload = new(bytes.Buffer)
	reply := hooks.Answer(ctx, watchdog, io.TeeReader(os.Stdin, c.payload), options)
	c.handOverIf(!c.service.SameBuild()) // for a call that needed no pipeline
	return reply
}
