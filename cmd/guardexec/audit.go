package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/auditlog/auditview"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

func auditCommands(a *app) []*cobra.Command {
	cmd := &cobra.Command{Use: "audit", Short: "Show, verify and export the record of every request"}
	cmd.AddCommand(auditShowCommand(a), auditReportCommand(a), auditVerifyCommand(a), auditCheckpointCommand(a), auditFlushCommand(a), auditExportCommand(a))
	return []*cobra.Command{cmd}
}

func auditShowCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "show [flags] [ID]",
		Short: "List records, or tell the story of one request",
		Long: `List records, oldest first. With the id of a request, approval or job, or its start, tell that request's story.

An approved request still has the verdict ask. With --fleet, --host takes all that a member
shipped, under any name that it has had.`,
		Example: `  guardexec audit show --since 1h --verdict deny
  guardexec audit show 3f9a1c2e
  guardexec audit show --fleet --follow`,
		Args: cobra.MaximumNArgs(1),
	}
	h := a.addHistoryFlags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each record as it is stored, one a line")
	cmd.Flags().BoolVarP(&h.follow, "follow", "f", false, "go on with new records until interrupted")
	cmd.MarkFlagsMutuallyExclusive("file", "follow")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			if h.filter.RequestID != "" {
				return errors.New("give the id once, as an argument or with --request")
			}
			h.filter.RequestID = args[0]
		}
		return a.showAudit(cmd.Context(), h, asJSON)
	}
	return cmd
}

func (a *app) showAudit(ctx context.Context, h *historyFlags, asJSON bool) error {
	settings, err := h.auditConfig()
	if err != nil {
		return err
	}
	if !h.fleet && h.file == "" {
		auditlog.EndKilledRuns(ctx, settings)
	}
	render, roster := writeJSONLine, identity.Roster(settings)
	if !asJSON {
		render = func(out io.Writer, entry *audit.Entry) (err error) {
			if h.filter.RequestID != "" {
				_, err = io.WriteString(out, auditview.Story(&entry.Record, roster))
			} else {
				_, err = io.WriteString(out, auditview.Line(&entry.Record, h.fleet || h.file != ""))
			}
			return err
		}
	}
	count, err := h.print(ctx, settings, render)
	if err == nil && count == 0 && !asJSON && !h.follow {
		a.say("no records")
	}
	return err
}

func writeJSONLine(out io.Writer, entry *audit.Entry) error {
	_, err := fmt.Fprintf(out, "%s\n", safetext.JSON(entry.Line.Data)) // another machine may have written it
	return err
}

// print renders each selected record to stdout, and counts them.
func (h *historyFlags) print(ctx context.Context, settings *config.Config, render func(io.Writer, *audit.Entry) error) (count int, err error) {
	out := bufio.NewWriterSize(h.app.stdout, 64<<10)
	for entry, err := range h.entries(ctx, settings) {
		if err == nil {
			err = render(out, entry)
		}
		if err == nil && h.follow {
			err = out.Flush()
		}
		if err != nil {
			return count, cmp.Or(err, out.Flush())
		}
		count++
	}
	return count, out.Flush()
}

func auditFlushCommand(a *app) *cobra.Command {
	wait := config.Duration(30 * time.Second)
	cmd := &cobra.Command{
		Use:   "flush",
		Short: "Wait until NATS has stored every record of this machine",
		Long: `Ship this machine's records and a checkpoint, and exit 0 once the stream has stored them all.
Make it the last step on a machine that is about to vanish, such as a CI runner.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := a.config()
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeoutCause(cmd.Context(), time.Duration(wait), fmt.Errorf("gave up after %s", wait))
			defer cancel()
			head, err := auditlog.Flush(ctx, settings)
			if err != nil {
				return fmt.Errorf("the stream may lack some of this machine's records: %w", err)
			}
			if !settings.NATS.External() {
				a.say("warning: nats.url is not set, so the stream is on this machine too")
			}
			_, err = fmt.Fprintf(a.stdout, "the stream has all %d records\n", head.Seq)
			return err
		},
	}
	cmd.Flags().Var(&wait, "wait", "how long to keep trying")
	return cmd
}

// recordUnreadable audits input that never became a request, and returns why.
func (a *app) recordUnreadable(ctx context.Context, cause error) error {
	guard, err := a.guard()
	if err != nil {
		return cause
	}
	return guard.RecordUnreadable(ctx, cause)
}
