package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/agent/mcp"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/config"
)

func mcpCommands(a *app) []*cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Give an agent guarded shell tools, as an MCP server on stdio",
		Long: `Serve the tools exec, check, process and secrets on stdio. The agent's name is "mcp" by default.
Each start is a new session, which does not see an earlier one's jobs; give --session to keep one.

Results are structured, with the same JSON as text. An exec result is marked as an error unless its
status is completed or running; a non-zero exit code is completed. A call with a progress token is
told about every two seconds how to approve it, or the command's latest line, masked.

Cancelling a call kills its command or withdraws its request, and the call gets no response. A signal
kills the command too, and so does the end of the input, two seconds later. Jobs carry on. A line that
is not one JSON-RPC message, a batch included, gets an error, and the session goes on.`,
		Args: cobra.NoArgs,
	}
	a.addOperatorFlags(cmd)
	wait, autoBackground := config.Duration(90*time.Second), config.Duration(15*time.Second)
	cmd.Flags().Var(&wait, "wait", "how long exec waits for an approver who is watching, unless the call says")
	cmd.Flags().Var(&autoBackground, "auto-background", "make a command a job after this long, unless the call says; 0 is never")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// A session of its own keeps this agent away from every other's jobs.
		a.operator.Agent = cmp.Or(a.operator.Agent, "mcp")
		a.operator.OwnSession = a.operator.Session == ""
		a.operator.Session = cmp.Or(a.operator.Session, "mcp-"+strings.ToLower(rand.Text()[:12]))
		guard, err := a.guard()
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		// A client that has gone must be a write error, so that outcomes are still recorded.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		return mcp.Serve(ctx, guard, a.stdin, a.stdout, mcp.Options{
			Wait: time.Duration(wait), AutoBackground: time.Duration(autoBackground), Withdraw: a.withdrawQuietly,
		})
	}
	return []*cobra.Command{cmd}
}

// withdrawQuietly has nobody to tell of a failure: the request has been answered, or it expires.
func (a *app) withdrawQuietly(ctx context.Context, id string) {
	if settings, err := a.config(); err == nil {
		_, _ = approval.Requests{Config: settings}.Cancel(ctx, id)
	}
}
