package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// historyFlags say which audit records a command reads.
type historyFlags struct {
	app           *app
	file          string
	fleet, follow bool
	filter        audit.Filter
}

// addSourceFlags gives a command the choice of this machine's log, a file or the fleet.
func (a *app) addSourceFlags(cmd *cobra.Command) *historyFlags {
	h := &historyFlags{app: a}
	cmd.Flags().StringVar(&h.file, "file", "", "read this exported `file` or copied log directory; - is stdin")
	cmd.Flags().BoolVar(&h.fleet, "fleet", false, "read every machine's records from NATS")
	cmd.Flags().StringVar(&h.filter.Host, "host", "", "only the records of the machine with this `name`")
	cmd.MarkFlagsMutuallyExclusive("file", "fleet")
	return h
}

// addHistoryFlags is addSourceFlags with the filters.
func (a *app) addHistoryFlags(cmd *cobra.Command) *historyFlags {
	h, flags := a.addSourceFlags(cmd), cmd.Flags()
	flags.Func("since", "only from this `time` on: 2h or 7d ago, 2026-03-01, or RFC 3339", setTime(&h.filter.Since))
	flags.Func("until", "only before this `time`", setTime(&h.filter.Until))
	flags.StringVar(&h.filter.Agent, "agent", "", "only the records of the agent with this `name`")
	flags.StringVar(&h.filter.Session, "session", "", "only the records of the session with this `id`")
	flags.StringVar(&h.filter.Rule, "rule", "", "only records with a finding of this `rule`, or of one below it")
	flags.StringVar(&h.filter.Event, "event", "", "only this `event`, or those below it, as with \"exec\"")
	flags.StringVar(&h.filter.RequestID, "request", "", "only the request, approval or job whose `id` starts so")
	flags.Func("verdict", "only requests with this `verdict`: allow, ask or deny", func(text string) error {
		if h.filter.Verdict = strings.ToLower(text); !slices.Contains([]string{"allow", "ask", "deny"}, h.filter.Verdict) {
			return errors.New("it must be allow, ask or deny")
		}
		return nil
	})
	return h
}

func setTime(moment *time.Time) func(string) error {
	return func(text string) error {
		var ago config.Duration
		if ago.Set(text) == nil {
			*moment = time.Now().Add(-time.Duration(ago))
			return nil
		}
		for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
			if parsed, err := time.ParseInLocation(layout, text, time.Local); err == nil {
				*moment = parsed
				return nil
			}
		}
		return errors.New("it must be like 2h, 7d, 2026-03-01 or 2026-03-01T09:00:00Z")
	}
}

// auditConfig carries on without a broken configuration, since the log is where
// one looks when things are broken. Only the fleet cannot be found without it.
func (h *historyFlags) auditConfig() (*config.Config, error) {
	load := h.app.config
	if h.fleet {
		load = h.app.freshConfig
	}
	settings, err := load()
	if err == nil || h.fleet {
		return settings, err
	}
	dirs, dirsErr := h.app.dirs()
	if dirsErr != nil {
		return nil, dirsErr
	}
	h.app.say("warning: %v", err)
	return &config.Config{Dirs: dirs}, nil
}

func (h *historyFlags) lines(ctx context.Context, settings *config.Config) audit.Lines {
	switch {
	case h.fleet:
		return auditlog.Fleet(ctx, settings, auditlog.FleetOptions{Host: h.filter.Host, Since: h.filter.Since, Follow: h.follow})
	case h.file != "":
		return auditlog.WithoutFrames(h.fileLines())
	case h.follow:
		return auditlog.Log(settings).Follow(ctx, 0)
	}
	return auditlog.Log(settings).Lines(0)
}

func (h *historyFlags) fileLines() audit.Lines {
	if h.file == "-" {
		return audit.Scan(textfile.NewReader(h.app.stdin), "stdin")
	}
	return audit.Read(h.file)
}

// entries returns the selected records. It warns of a damaged line and goes on,
// so an error is the end.
func (h *historyFlags) entries(ctx context.Context, settings *config.Config) iter.Seq2[*audit.Entry, error] {
	return h.entriesIn(h.lines(ctx, settings))
}

func (h *historyFlags) entriesIn(lines audit.Lines) iter.Seq2[*audit.Entry, error] {
	return func(yield func(*audit.Entry, error) bool) {
		const mostWarnings = 10
		damaged, whole := 0, false
		for entry, err := range h.filter.Select(lines) {
			if _, isDamage := errors.AsType[*audit.BadRecord](err); isDamage {
				if damaged++; damaged <= mostWarnings {
					h.app.say("warning: skipping a %v", err)
				}
				continue
			}
			if whole = true; !yield(entry, err) || err != nil {
				return
			}
		}
		if damaged > mostWarnings {
			h.app.say("warning: skipped %d more", damaged-mostWarnings)
		}
		if damaged > 0 && !whole && h.file != "" {
			yield(nil, fmt.Errorf("%s holds no audit record that can be read and was asked for", h.file))
		}
	}
}
