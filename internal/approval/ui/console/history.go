package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/internal/undo"
)

func (c *Console) historyRoutes(mux *http.ServeMux) {
	mux.Handle("GET /api/history", answer(c.history))
	mux.Handle("GET /api/changes/{id}", answer(c.showChanges))
	mux.Handle("POST /api/changes/{id}/undo", answer(c.undoChanges))
}

const (
	maxRows = 200
	buckets = 48
)

type historyPage struct {
	// Rows holds the newest of the Total records that match, newest first.
	Rows    []historyRow `json:"rows"`
	Total   int          `json:"total"`
	Damaged int          `json:"damaged"`
	Buckets []bucket     `json:"buckets"`
}

type historyRow struct {
	Time      time.Time      `json:"time"`
	Event     string         `json:"event"`
	RequestID string         `json:"requestId"`
	Verdict   string         `json:"verdict"`
	Who       string         `json:"who"`
	Command   []card.Segment `json:"command"`
	Detail    string         `json:"detail"`
	// Changes is set on one row of each request that undo has a record of.
	Changes bool `json:"changes"`
}

// bucket counts the verdicts of one stretch of time.
type bucket struct {
	Start time.Time `json:"start"`
	Allow int       `json:"allow"`
	Ask   int       `json:"ask"`
	Deny  int       `json:"deny"`
}

func (c *Console) history(r *http.Request) (historyPage, error) {
	query := r.URL.Query()
	var span config.Duration
	if err := span.Set(cmp.Or(query.Get("span"), "24h")); err != nil {
		return historyPage{}, err
	}
	width := max(time.Second, time.Duration(span)/buckets)
	filter := audit.Filter{
		Since: time.Now().Truncate(width).Add(-(buckets - 1) * width),
		Agent: query.Get("agent"), Verdict: query.Get("verdict"), Rule: query.Get("rule"),
		Event: query.Get("event"), RequestID: query.Get("request"),
	}
	page := historyPage{Rows: []historyRow{}, Buckets: make([]bucket, buckets)}
	for i := range page.Buckets {
		page.Buckets[i].Start = filter.Since.Add(time.Duration(i) * width)
	}
	var newest []audit.Record
	lines := auditlog.Log(c.Approver.Config()).Lines(0)
	if query.Get("source") == "fleet" {
		lines = auditlog.Fleet(r.Context(), c.Approver.Config(), auditlog.FleetOptions{Since: filter.Since})
	}
	for entry, err := range filter.Select(lines) {
		if errors.As(err, new(*audit.BadRecord)) {
			page.Damaged++
			continue
		} else if err := cmp.Or(err, r.Context().Err()); err != nil {
			return historyPage{}, err
		}
		if !strings.Contains(entry.Command, query.Get("text")) {
			continue
		}
		page.Total++
		page.Buckets[min(buckets-1, int(entry.Time.Sub(filter.Since)/width))].count(&entry.Record)
		entry.Input = nil
		if newest = append(newest, entry.Record); len(newest) > maxRows {
			newest = newest[1:]
		}
	}
	kept, offered := undo.Open(c.Approver.Config()), map[string]bool{}
	for _, record := range slices.Backward(newest) {
		row := rowOf(record)
		if record.Command != "" && !offered[record.RequestID] {
			row.Changes, offered[record.RequestID] = kept.Has(record.RequestID), true
		}
		page.Rows = append(page.Rows, row)
	}
	return page, nil
}

// count takes the one record that says whether a request may run.
func (b *bucket) count(record *audit.Record) {
	if record.Event != audit.CommandAllowed && record.Event != audit.CommandBlocked {
		return
	}
	switch record.Verdict {
	case "allow":
		b.Allow++
	case "ask":
		b.Ask++
	case "deny":
		b.Deny++
	}
}

func rowOf(record audit.Record) historyRow {
	var details []string
	add := func(label string, values ...string) {
		if text := strings.Join(values, ", "); text != "" {
			details = append(details, strings.TrimSpace(label+" "+text))
		}
	}
	var rules []string
	for _, finding := range record.Findings {
		rules = append(rules, finding.Rule)
	}
	add("", slices.Compact(rules)...)
	add("", record.State)
	add("by", record.By...)
	add("grant", record.Grants...)
	add("secrets", record.Secrets...)
	add("", record.Scope)
	if record.ExitCode != nil {
		add("exit", fmt.Sprint(*record.ExitCode))
	}
	add("", record.Failure)
	if len(rules) == 0 {
		add("", record.Reason)
	}
	return historyRow{
		Time: record.Time, Event: safetext.Line(string(record.Event)), RequestID: safetext.Line(record.RequestID),
		Verdict: safetext.Line(record.Verdict), Who: safetext.Line(cmp.Or(record.Agent, record.User) + " on " + record.Host),
		Command: card.Segments(record.Command, nil), Detail: safetext.Line(strings.Join(details, " · ")),
	}
}
