package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
)

func auditCheckpointCommand(a *app) *cobra.Command {
	var keyOnly, fleet bool
	cmd := &cobra.Command{
		Use:   "checkpoint [--public-key | --fleet]",
		Short: "Print a signed note of where the log ends, to keep elsewhere",
		Long: `Verify the log and print a signed checkpoint of it, in the C2SP note format.
It is also published on NATS, if that is in reach.`,
		Example: "  guardexec audit checkpoint > monday.checkpoint\n  guardexec audit checkpoint --fleet > monday.checkpoints",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&keyOnly, "public-key", false, "print instead the key that checks this machine's checkpoints")
	cmd.Flags().BoolVar(&fleet, "fleet", false, "collect instead the latest checkpoint of every machine, from NATS")
	cmd.MarkFlagsMutuallyExclusive("public-key", "fleet")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := a.config()
		switch {
		case err != nil:
			return err
		case fleet:
			collected, err := auditlog.Collect(cmd.Context(), settings)
			if err != nil {
				return err
			}
			return a.writeCollection(collected, nil)
		case keyOnly:
			key, err := auditlog.Log(settings).EnsureKey()
			if err == nil {
				_, err = fmt.Fprintln(a.stdout, key)
			}
			return err
		}
		return a.checkpoint(cmd.Context(), settings)
	}
	return cmd
}

func (a *app) writeCollection(collected []auditlog.Held, records audit.Lines) error {
	out := bufio.NewWriterSize(a.stdout, 64<<10)
	return cmp.Or(auditlog.WriteCollection(out, collected, records), out.Flush())
}

func (a *app) checkpoint(ctx context.Context, settings *config.Config) error {
	log := auditlog.Log(settings)
	head, err := log.Head()
	if err != nil {
		return err
	}
	if _, err := audit.Verify(log.Lines(0), audit.VerifyOptions{Reached: auditlog.Reached(settings)}); err != nil {
		return fmt.Errorf("a log that does not verify is not signed: %w", err)
	}
	signed, err := log.Sign(head)
	if err != nil {
		return err
	}
	if _, err := a.stdout.Write(signed); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 15*time.Second, errors.New("records are still being shipped"))
	defer cancel()
	conn, err := service.ConnectIfRunning(ctx, settings, service.Requester)
	if err == nil {
		defer conn.Close()
		_, err = auditlog.Publish(ctx, conn, settings, head)
	}
	if err != nil && !errors.Is(err, service.ErrNotRunning) {
		a.say("warning: the checkpoint was not published: %v", err)
	}
	return nil
}
