package auditview

import (
	"strconv"
	"strings"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// formulaStarts holds the characters, and their full-width forms, with which a
// spreadsheet takes a cell for a formula.
const formulaStarts = "=+-@＝＋－＠"

func columns(r *audit.Record) []field {
	when, duration := r.Time.UTC().Format(time.RFC3339Nano), ""
	if r.Event == audit.ExecFinished {
		duration = strconv.FormatInt(r.DurationMs, 10)
	}
	return []field{
		{"seq", strconv.FormatUint(r.Seq, 10)}, {"time", when}, {"event", string(r.Event)}, {"requestId", r.RequestID},
		{"host", r.Host}, {"user", r.User}, {"agent", r.Agent}, {"session", r.Session},
		{"command", r.Command}, {"description", r.Description}, {"cwd", r.Cwd}, {"target", join(" ", r.Target, r.Node)},
		{"verdict", r.Verdict}, {"rules", rulesOf(r.Findings)}, {"policy", r.Policy}, {"status", r.Status}, {"reason", r.Reason},
		{"approvalId", r.ApprovalID}, {"state", r.State}, {"by", join(", ", r.By...)}, {"grants", join(", ", r.Grants...)}, {"scope", r.Scope},
		{"secrets", join(", ", r.Secrets...)}, {"executables", join(", ", r.Executables...)}, {"jobId", r.JobID},
		{"exitCode", exitCode(r)}, {"signal", r.Signal}, {"failure", r.Failure}, {"durationMs", duration},
		{"stdout", content(r.Stdout)}, {"stderr", content(r.Stderr)}, {"log", r.Log}, {"hash", r.Hash},
	}
}

// CSVHeader names the cells of CSVRow.
func CSVHeader() []string {
	var names []string
	for _, column := range columns(&audit.Record{}) {
		names = append(names, column.label)
	}
	return names
}

// CSVRow is a record as cells of one line each, none of which is a formula.
func CSVRow(r *audit.Record) []string {
	var cells []string
	for _, column := range columns(r) {
		cells = append(cells, defuse(safetext.Line(column.value)))
	}
	return cells
}

// defuse puts an apostrophe before a formula. It also looks after each
// semicolon, where spreadsheets in many locales begin a new cell.
func defuse(cell string) string {
	parts := strings.Split(cell, ";")
	for i, part := range parts {
		if strings.IndexAny(strings.TrimLeft(part, ` "`), formulaStarts) == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
