package ocsf

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ocsf/ocsf-toolkit/eventschema"
	"github.com/ocsf/ocsf-toolkit/jsonio"
	"github.com/ocsf/ocsf-toolkit/jsonish"

	"github.com/guardexec/guardexec/audit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// everyEvent reads the audit package's source, so that a new event is tested without being listed.
func everyEvent(t *testing.T) (events []audit.Event) {
	for _, path := range must(filepath.Glob("../../../audit/*.go")) {
		for _, match := range regexp.MustCompile(` Event = "([^"]+)"`).FindAllSubmatch(must(os.ReadFile(path)), -1) {
			events = append(events, audit.Event(match[1]))
		}
	}
	if len(events) < len(kinds) {
		t.Fatalf("found only %q", events)
	}
	return append(events, "yet.to.come")
}

func TestEveryKindOfEventFitsTheSchema(t *testing.T) {
	t.Parallel()
	module := must(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/ocsf/ocsf-toolkit").Output())
	schema := must(eventschema.New(filepath.Join(strings.TrimSpace(string(module)), "test", "schema_v"+Version+".json")))
	validator := must(schema.NewEventProcessorPipeline(eventschema.NewValidation()))
	complaints := func(event Event) []eventschema.ProcessingIssue {
		var decoded jsonish.Map
		if err := jsonio.NewDecoder(bytes.NewReader(must(json.Marshal(event)))).Decode(&decoded); err != nil {
			t.Fatal(err)
		}
		result := must(validator.ProcessEvent(decoded)).Validation
		return append(result.Errors, result.Warnings...)
	}
	link, code := audit.Link{V: 1, Seq: 7, Log: "00ff", Time: time.Now()}, 3
	full := audit.Record{
		RequestID: "3f9a", Host: "a.example", User: "u", Agent: "bot", Session: "s", Command: "git push", Cwd: "/w", Verdict: "ask", Policy: "sha256:00",
		Findings: []audit.Finding{{Verdict: "ask", Rule: "git.push", Reason: "it publishes"}}, Status: "pending", State: "denied", Reason: "why",
		ApprovalID: "0a", By: []string{"p"}, Grants: []string{"g"}, Secrets: []string{"S"}, ExitCode: &code, DurationMs: 5, Cut: []string{"env"},
		Votes: []json.RawMessage{[]byte(`{}`)}, Stdout: audit.Describe(nil),
	}
	for _, event := range everyEvent(t) {
		for _, record := range []audit.Record{{}, full, {Status: "error"}, {Status: "authorized", State: "approved", Failure: "x"}} {
			record.Link, record.Event, record.Hash = link, event, "ab"
			if found := complaints(From(&record)); len(found) > 0 {
				t.Errorf("%s: %+v", event, found)
			}
		}
	}
	broken := From(&audit.Record{Link: link, Event: audit.CommandAllowed})
	if broken.Process = nil; len(complaints(broken)) == 0 {
		t.Error("the validator passes a launch of no process")
	}
}

func TestAnEventTellsTheCommandsFate(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		record audit.Record
		want   control
	}{
		{audit.Record{Event: audit.CommandAllowed, Verdict: "allow"}, allowed},
		{audit.Record{Event: audit.CommandAllowed, Verdict: "ask"}, approved},
		{audit.Record{Event: audit.CommandBlocked, Verdict: "deny", Status: "denied"}, blocked},
		{audit.Record{Event: audit.CommandBlocked, Verdict: "ask", Status: "pending"}, delayed},
		{audit.Record{Event: audit.CommandBlocked, Verdict: "allow", Status: "error"}, failed},
		{audit.Record{Event: audit.ExecIntercepted, Verdict: "deny", Status: "denied"}, blocked},
		{audit.Record{Event: audit.ExecIntercepted, Verdict: "allow", Status: "authorized"}, allowed},
		{audit.Record{Event: audit.ApprovalResolved, State: "denied"}, rejected},
		{audit.Record{Event: audit.ApprovalResolved, State: "expired"}, blocked},
	} {
		c.record.Command, c.record.Input = "true", []byte(`{}`)
		event := From(&c.record)
		if got := (control{event.ActionID, event.DispositionID}); got != c.want || event.Process.CmdLine != "true" || event.Unmapped.Input != nil {
			t.Errorf("%+v: got %+v", c.record, event)
		}
	}
}
