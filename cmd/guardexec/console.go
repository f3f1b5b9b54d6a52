package main

import (
	"context"
	"fmt"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/approval/approver"
	"github.com/guardexec/guardexec/internal/approval/ui/console"
)

func consoleCommands(a *app) []*cobra.Command {
	var port uint16
	var keys *viewFlags
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Answer requests in your browser, from a page on this machine",
		Long: `Serve a web page with the queue, the grants, the history and a policy playground.

It votes with your approver key. Whoever has the address that it prints can vote as you until it ends.

The address is new at each start. A fixed --port lets the browser remember that it may notify. To reach
the page from another machine, forward the same port number over SSH.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.asApprover(cmd.Context(), keys, func(ctx context.Context, session *approver.Session) error {
				guard, err := a.guard()
				if err != nil {
					return err
				}
				server, err := console.Listen(console.Options{Port: int(port), Approver: session, Guard: guard})
				if err != nil {
					return err
				}
				a.say("open this address; Ctrl-C ends the console")
				fmt.Fprintln(a.stdout, server.URL())
				return server.Serve(ctx)
			})
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "loopback `port` to listen on (default: a free one)")
	keys = addViewFlags(cmd)
	a.addOperatorFlags(cmd)
	return []*cobra.Command{cmd}
}

// asApprover unlocks the person's key and connects, for work that lasts until a signal.
func (a *app) asApprover(ctx context.Context, keys *viewFlags, work func(context.Context, *approver.Session) error) error {
	settings, err := a.personalConfig()
	if err != nil {
		return err
	}
	key, err := a.approverKey(settings, keys.keyFlags)
	if err != nil {
		return err
	}
	client, disconnect, err := a.approverClient(ctx, settings)
	if err != nil {
		return a.reportOutage(err)
	}
	defer disconnect()
	ctx, stop := untilSignal(ctx)
	defer stop()
	return work(ctx, approver.NewSession(settings, client.Only(keys.wanted(settings)), key))
}

func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
}
