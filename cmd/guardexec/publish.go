package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os/signal"
	"slices"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/target/bwrap"
	"github.com/guardexec/guardexec/internal/target/proxy"
)

func publishCommands(a *app) []*cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish PORT",
		Short: "Make a port inside the sandbox reachable from this machine",
		Long:  "Make a port of a sandbox's session reachable on this machine's loopback, until interrupted.",
		Args:  cobra.ExactArgs(1),
	}
	here := cmd.Flags().String("as", "", "`port` to open here; 0 picks one (default: the same)")
	cmd.Flags().StringVar(&a.operator.Agent, "agent", "", "`name` of the agent whose session it is")
	cmd.Flags().StringVar(&a.operator.Session, "session", "", "`id` of the session")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.refuseIfGuarded(); err != nil {
			return err
		}
		port, err := strconv.ParseUint(args[0], 10, 16)
		if err != nil || port == 0 {
			return fmt.Errorf("%q is not a port", args[0])
		}
		session, err := a.sessionListeningOn(uint16(port))
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", cmp.Or(*here, args[0])))
		if err != nil {
			return fmt.Errorf("%w; choose another port here with --as", err)
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
		defer stop()
		fmt.Fprintf(a.stdout, "http://%s\n", listener.Addr())
		a.say("that leads to port %d in the sandbox of %s, until you press Ctrl-C", port, session.Workspace)
		proxy.Join(ctx, listener, func() (net.Conn, error) { return session.Dial(uint16(port)) })
		return nil
	}
	return []*cobra.Command{cmd}
}

// sessionListeningOn prefers the sessions of this workspace.
func (a *app) sessionListeningOn(port uint16) (bwrap.Session, error) {
	settings, err := a.config()
	if err != nil {
		return bwrap.Session{}, err
	}
	found := slices.DeleteFunc(bwrap.Sessions(settings.Dirs), func(s bwrap.Session) bool {
		if cmp.Or(a.operator.Agent, s.Agent) != s.Agent || cmp.Or(a.operator.Session, s.ID) != s.ID {
			return true
		}
		conn, err := s.Dial(port)
		return err != nil || conn.Close() != nil
	})
	if here, err := a.workspace(settings); err == nil && slices.ContainsFunc(found, func(s bwrap.Session) bool { return here.Contains(s.Workspace) }) {
		found = slices.DeleteFunc(found, func(s bwrap.Session) bool { return !here.Contains(s.Workspace) })
	}
	switch len(found) {
	case 0:
		return bwrap.Session{}, fmt.Errorf("nothing in a sandbox listens on port %d; start the server with guardexec run --background", port)
	case 1:
		return found[0], nil
	}
	choices := "several sandboxes listen on that port; choose one:"
	for _, s := range found {
		choices += fmt.Sprintf("\n--agent %q --session %q, in %s", s.Agent, s.ID, s.Workspace)
	}
	return bwrap.Session{}, errors.New(choices)
}
