package transcripts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func wantCalls(t *testing.T, read func(string, time.Time) Reading, name string, lines []string, skipped int, want ...Call) {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte("\ufeff"+strings.Join(lines, "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	got := read(dir, time.Time{})
	if diff := cmp.Diff(want, got.Calls()); diff != "" || got.Skipped != skipped {
		t.Errorf("skipped %d, want %d\n%s", got.Skipped, skipped, diff)
	}
}

func TestClaudeCodeCallsCountOnce(t *testing.T) {
	t.Parallel()
	call := `{"type":"assistant","cwd":"/p","sessionId":"s","message":{"content":[{"type":"text"},` +
		`{"type":"tool_use","id":"1","name":"Bash","input":{"command":"ls"}},{"type":"tool_use","id":"2","name":"Read","input":{"command":1}}]}}`
	wantCalls(t, ClaudeCode, "projects/-p/s.jsonl", []string{
		call, `{"type":"user","message":{"content":"hi"}}`, call, `{"type":"call-started"}`, `{"type":"new"}`, "",
		strings.Repeat("x", maxLine+1), strings.ReplaceAll(call, `"1"`, `"3"`), `{"type":"assis`,
	}, 3, Call{Command: "ls", Dir: "/p", Session: "s"}, Call{Command: "ls", Dir: "/p", Session: "s"})
}

func TestCodexCallsAreInTheirSessionsDirectory(t *testing.T) {
	t.Parallel()
	wantCalls(t, Codex, "sessions/2026/01/02/rollout-a.jsonl", []string{
		`{"type":"session_meta","payload":{"id":"s","cwd":"/p"}}`,
		`{"type":"response_item","payload":{"type":"function_call","name":"exec_command","call_id":"1","arguments":"{\"cmd\":\"ls\",\"workdir\":\"web\"}"}}`,
		`{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"CommandExecution","id":"1"}}}`,
		`{"type":"response_item","payload":{"type":"function_call","name":"exec_command","call_id":"2","arguments":"{"}}`,
		`[]`,
	}, 2, Call{Command: "ls", Dir: "/p/web", Session: "s"})
}

func TestOnlyTheNewestCallsAreHeld(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]int{"ls": maxCalls, strings.Repeat("x", 1<<20): maxCallBytes >> 20} {
		var newest Newest
		total := 3 * want
		for i := range total {
			newest.Add(Call{Command: command, Time: time.Unix(int64(i*7%total), 0)})
			if len(newest.calls) > 2*want {
				t.Fatalf("%d calls are held", len(newest.calls))
			}
		}
		if calls := newest.Calls(); len(calls) != want || newest.Dropped != total-want || calls[0].Time.Unix() != int64(total-want) {
			t.Errorf("kept %d from %v on, and dropped %d", len(calls), calls[0].Time, newest.Dropped)
		}
	}
}
