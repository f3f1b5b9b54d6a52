package mcp

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/guardexec/guardexec"
)

const (
	// heartbeat keeps a client that times out on silence waiting.
	heartbeat = 2 * time.Second
	// quiet is the least time between two notifications, whatever a command prints.
	quiet        = 200 * time.Millisecond
	maxLineBytes = 300
)

// progress tells a client that asked for it what a call is doing. It sends
// from a goroutine of its own, so that a slow client never holds up the command.
type progress struct {
	message atomic.Pointer[string]
	changed chan struct{}
	// stop returns once no more notifications can be sent.
	stop func()
}

func reportProgress(ctx context.Context, call *mcp.CallToolRequest, message string) *progress {
	stopping, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	p := &progress{changed: make(chan struct{}, 1), stop: func() { cancel(); <-stopped }}
	p.message.Store(&message)
	go func() {
		defer close(stopped)
		token := call.Params.GetProgressToken()
		for count := 1.0; token != nil && p.due(stopping); count++ {
			// A client that has gone cancels the call.
			_ = call.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: count, Message: *p.message.Load()})
		}
	}()
	return p
}

// due waits until there is reason to notify, and reports false if ctx ends first.
func (p *progress) due(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(quiet):
	}
	select {
	case <-ctx.Done():
	case <-p.changed:
	case <-time.After(heartbeat):
	}
	return ctx.Err() == nil
}

func (p *progress) set(message string) {
	p.message.Store(&message)
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

// follow reports the steps of a run. Output in events is already cleaned and masked.
func (p *progress) follow(event guardexec.Event) {
	switch event.Type {
	case guardexec.EventPending:
		p.set("waiting for a person to answer: " + cmp.Or(event.Approval.HowToAnswer, "request "+event.Approval.ID))
	case guardexec.EventProgress, guardexec.EventResolved:
		p.set(event.Message)
	case guardexec.EventStarted:
		p.set("running")
	case guardexec.EventOutput:
		output := strings.TrimSpace(event.Data)
		if line := output[strings.LastIndexByte(output, '\n')+1:]; line != "" {
			p.set(strings.ToValidUTF8(line[:min(len(line), maxLineBytes)], ""))
		}
	}
}
