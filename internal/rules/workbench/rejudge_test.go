package workbench

import (
	"fmt"
	"slices"
	"testing"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/rules"
)

func TestReplayKeepsTheOrderOfALongHistory(t *testing.T) {
	t.Parallel()
	const records = 3 * maxAhead
	history := func(yield func(*audit.Entry, error) bool) {
		for n := range records {
			input := fmt.Appendf(nil, `{"request":{"command":"echo %d","time":"2025-01-01T12:00:00Z"}}`, n)
			if !yield(&audit.Entry{Record: audit.Record{Verdict: "allow", Status: "authorized", Input: input}}, nil) {
				return
			}
		}
	}
	for condition, first := range map[string]int{
		`to_number(substring(input.request.command, 5, -1)) >= 100`: 100,
		"count(input.session.marks.m) >= 70\nmark contains \"m\"":   70,
	} {
		files := map[string]string{"a.rego": "package guardexec.request\ndeny contains {\"rule\": \"a\", \"reason\": \"b\"} if " + condition}
		replay, err := Rejudge(t.Context(), history, func(string) ([]rules.Layer, error) { return []rules.Layer{{Name: "candidate", Files: files}}, nil })
		if err != nil {
			t.Fatal(err)
		}
		at := slices.IndexFunc(replay.Changes, func(c *Change) bool { return c.Rule == "a" })
		if at < 0 || replay.Judged != records {
			t.Fatalf("%s: %+v", condition, replay)
		}
		if got := replay.Changes[at]; got.Count != records-first || got.Examples[0].Command != fmt.Sprint("echo ", first) {
			t.Errorf("%s: %+v", condition, got)
		}
	}
}

func TestReplayTellsRepeatsApartWhereARuleCan(t *testing.T) {
	t.Parallel()
	history := func(yield func(*audit.Entry, error) bool) {
		for _, n := range []int{1, 2, 1} {
			input := fmt.Appendf(nil, `{"request":{"command":"true","session":"s%d","time":"2025-01-0%[1]dT12:00:00Z"}}`, n)
			if !yield(&audit.Entry{Record: audit.Record{Verdict: "allow", Input: input}}, nil) {
				return
			}
		}
	}
	for condition, want := range map[string]int{
		`input.request.command == "true"`:                3,
		`startswith(input.request.time, "2025-01-02")`:   1,
		`input.request.session == "s1"`:                  2,
		`{ some value in input.request; value == "s2" }`: 1,
	} {
		files := map[string]string{"a.rego": "package guardexec.request\ndeny contains {\"rule\": \"a\", \"reason\": \"b\"} if " + condition}
		replay, err := Rejudge(t.Context(), history, func(string) ([]rules.Layer, error) { return []rules.Layer{{Name: "candidate", Files: files}}, nil })
		if err != nil {
			t.Fatal(err)
		}
		denied := 0
		for _, change := range replay.Changes {
			if change.Rule == "a" {
				denied = change.Count
			}
		}
		if denied != want {
			t.Errorf("%s: %d denied, want %d", condition, denied, want)
		}
	}
}
