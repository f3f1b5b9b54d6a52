// Package mcp offers guardexec to an agent as tools of the Model Context Protocol.
//
// No tool votes, grants or waives: an agent can ask for approval, never give it.
package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/buildinfo"
)

const instructions = `Run shell commands with exec. A policy judges each one: most run at once, some need a person's approval, and a few are denied.
When one is refused, do what the result's reason says. Never reword a command or move it into a script to get it past the policy.`

// Options are the operator's defaults for what a call leaves open.
type Options struct {
	// Wait is how long exec waits for an approval.
	Wait time.Duration
	// AutoBackground is how long a command runs before it becomes a job; zero means never.
	AutoBackground time.Duration
	// Withdraw ends the approval request of a call that the client has cancelled.
	Withdraw func(ctx context.Context, id string)
}

type server struct {
	Options
	guard *guardexec.Guard
	// read maps a job's id to the offset up to which its output has been handed out.
	read sync.Map
	// watches maps a job's id to the texts that its request watches for.
	watches sync.Map
	// serving ends when the server or its client goes away.
	serving context.Context
}

// Serve answers one client until it goes away or ctx ends. Commands that are
// still running then end, and jobs carry on.
func Serve(ctx context.Context, guard *guardexec.Guard, in io.Reader, out io.Writer, options Options) error {
	serving, stop := context.WithCancel(ctx)
	defer stop()
	s := &server{Options: options, guard: guard, serving: serving}
	sdk := mcp.NewServer(&mcp.Implementation{Name: "guardexec", Version: buildinfo.Version()}, &mcp.ServerOptions{Instructions: instructions})
	sdk.AddReceivingMiddleware(endingWith(ctx))
	sdk.AddTool(execTool(), s.exec)
	sdk.AddTool(checkTool(), s.check)
	mcp.AddTool(sdk, processTool(), s.process)
	mcp.AddTool(sdk, secretsTool(), s.secrets)
	if err := sdk.Run(ctx, newStdio(in, out, stop)); err != nil && ctx.Err() == nil {
		return fmt.Errorf("the MCP session broke off: %w", err)
	}
	return nil
}

// endingWith cancels every call when the server is told to end. The SDK would wait for them.
func endingWith(server context.Context) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(server, cancel)()
			return next(ctx, method, request)
		}
	}
}

// structured returns a value both as it is and as text, for clients that read only that.
func structured(value any, isError bool) (*mcp.CallToolResult, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text.String()}}, StructuredContent: value, IsError: isError}, err
}
