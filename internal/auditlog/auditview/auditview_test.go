package auditview

import (
	"slices"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
)

func TestNoCellIsAFormula(t *testing.T) {
	column := slices.Index(CSVHeader(), "command")
	for command, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "  =1": "'  =1", "＝1": "'＝1",
		"\t=1": `\t=1`, "\r=1": `\r=1`, "a\n=1": `a\n=1`, "a;=1": "a;'=1", "ls -l; x=1": "ls -l; x=1",
	} {
		if got := CSVRow(&audit.Record{Command: command})[column]; got != want {
			t.Errorf("%q became %q, want %q", command, got, want)
		}
	}
}

func TestARecordCannotDrawOnTheTerminalOrForgeALine(t *testing.T) {
	const hostile = "x\x1b[2J\u202e\nforged"
	record := &audit.Record{Event: hostile, Host: hostile, Agent: hostile, Command: hostile, Findings: []audit.Finding{{Rule: hostile}}}
	for _, text := range []string{Line(record, true), Story(record, broker.Roster{})} {
		if strings.ContainsAny(text, "\x1b\u202e") || strings.Contains(text, "\nforged") {
			t.Errorf("got %q", text)
		}
	}
}

func TestACommandLeftToTheAgentsPromptIsNotCalledBlocked(t *testing.T) {
	for approvalID, blocked := range map[string]bool{"": false, "0a1b2c3d": true} {
		record := &audit.Record{Event: audit.CommandBlocked, Verdict: "ask", Status: "pending", ApprovalID: approvalID, Command: "git push"}
		for _, text := range []string{Line(record, false), Story(record, broker.Roster{})} {
			if strings.Contains(text, "blocked") != blocked || strings.Contains(text, "agent's prompt") == blocked {
				t.Errorf("got %q", text)
			}
		}
	}
}

func TestAGrantsScopeReadsAsOneLine(t *testing.T) {
	record := &audit.Record{Event: audit.GrantCreated, Scope: "git push\n  for the rule git.push\nfor any agent"}
	if got, want := Line(record, false), "git push, for the rule git.push; for any agent"; !strings.Contains(got, want) {
		t.Errorf("got %q, want %q in it", got, want)
	}
}
