package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/auditlog/auditview"
	"github.com/guardexec/guardexec/internal/auditlog/export"
	"github.com/guardexec/guardexec/internal/auditlog/ocsf"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// exportFlags are the flags of audit export.
type exportFlags struct {
	*historyFlags
	format, cursor  string
	withCheckpoints bool
}

func auditExportCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [--format jsonl|csv|ocsf] [--cursor FILE]",
		Short: "Write records as JSON Lines, CSV or OCSF events",
		Long: `Write records to stdout. An unfiltered JSON Lines export can be checked with audit verify --file.

csv has the main fields, with formulas defused. ocsf is OCSF 1.8.0: Process Activity for
commands and Entity Management for the rest, with the record's hash as metadata.uid.

With --cursor, --since counts on the first run only, and a missing or empty cursor starts from
the beginning. It warns if retention removed records first, or the log or stream was replaced.
Unless it appends to one file, a run that was cut off is written again, with a warning; the hash
shows a repeat. A pipe loses the records that its reader takes and then drops, or leaves unread
after 10 seconds (on macOS, at all).`,
		Example: `  guardexec audit export --format csv --since 30d > audit.csv
  guardexec audit export --fleet --format ocsf --cursor siem.cursor >> events.jsonl
  guardexec audit export --fleet --with-checkpoints > handover.jsonl`,
		Args: cobra.NoArgs,
	}
	e, flags := exportFlags{historyFlags: a.addHistoryFlags(cmd)}, cmd.Flags()
	flags.StringVar(&e.format, "format", "jsonl", "`format` to write: jsonl, csv or ocsf")
	flags.StringVar(&e.cursor, "cursor", "", "write only what has arrived since the last export with this `file`, and note the place there")
	flags.BoolVar(&e.withCheckpoints, "with-checkpoints", false, "add the checkpoints by which audit verify --file notices a missing host or a cut tail")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if flags.Changed("cursor") && e.cursor == "" {
			return errors.New("--cursor needs a file's name")
		}
		return e.export(cmd.Context())
	}
	return cmd
}

func (e exportFlags) export(ctx context.Context) error {
	settings, err := e.auditConfig()
	if err != nil {
		return err
	}
	var header bytes.Buffer
	render, format := writeJSONLine, strings.ToLower(e.format)
	switch format {
	case "jsonl":
	case "csv":
		render = func(out io.Writer, entry *audit.Entry) error { return writeCSV(out, auditview.CSVRow(&entry.Record)) }
		err = writeCSV(&header, auditview.CSVHeader())
	case "ocsf":
		render = func(out io.Writer, entry *audit.Entry) error {
			return safetext.WriteJSON(out, ocsf.From(&entry.Record), "")
		}
	default:
		err = fmt.Errorf("--format is %q; it must be jsonl, csv or ocsf", e.format)
	}
	switch {
	case err != nil:
		return err
	case e.withCheckpoints && (format != "jsonl" || e.cursor != "" || e.file != "" || e.filter != audit.Filter{}):
		return errors.New("--with-checkpoints exports a whole log or fleet as jsonl, so it takes no filter, --cursor, --file or other format")
	case e.withCheckpoints:
		return e.handOver(ctx, settings)
	case e.cursor != "" && (e.file != "" || !e.filter.Until.IsZero()):
		return errors.New("--cursor follows a log or a fleet as it grows, so it cannot go with --file or --until")
	case e.cursor != "":
		// A closed pipe or a signal must end in a cursor that is true, and in a message.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		ctx, stop := untilSignal(ctx)
		defer stop()
		context.AfterFunc(ctx, stop) // A second signal ends a write that is stuck.
		return export.Export{
			Settings: settings, Fleet: e.fleet, Cursor: e.cursor, Filter: e.filter, Header: header.Bytes(), Render: render, Out: e.app.stdout,
			Warn: func(format string, args ...any) { e.app.say("warning: "+format, args...) },
		}.Run(ctx)
	}
	if _, err := header.WriteTo(e.app.stdout); err != nil {
		return err
	}
	_, err = e.print(ctx, settings, render)
	return err
}

// handOver takes the checkpoints first, so that the records cannot end before them.
func (e exportFlags) handOver(ctx context.Context, settings *config.Config) (err error) {
	var collected []auditlog.Held
	if e.fleet {
		collected, err = auditlog.Collect(ctx, settings)
	} else {
		collected, err = auditlog.CollectOwn(settings)
	}
	if err != nil {
		return err
	}
	return e.app.writeCollection(collected, e.lines(ctx, settings))
}

// writeCSV hides out's own buffer from the csv package, which would flush it for each row.
func writeCSV(out io.Writer, row []string) error {
	return csv.NewWriter(struct{ io.Writer }{out}).WriteAll([][]string{row})
}
