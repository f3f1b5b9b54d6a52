package workbench

import (
	"fmt"
	"testing"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/rules"
)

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
