package reviewer_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func TestTheExampleApprovesOnlyWhatTheEndpointDoes(t *testing.T) {
	testbin.Need(t, "python3")
	const token = "ghp_" + "0123456789abcdefghijklmnopqrstuvwxyz"
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		body := string(data)
		if r.URL.Path != "/v1/chat/completions" || r.Header.Get("Authorization") != "Bearer test" || strings.Contains(body, token) {
			t.Errorf("the endpoint got %s %v %s", r.URL, r.Header, body)
		}
		content := `{"decision": "approve-once", "reason": "it is routine"}`
		// The bar marks the command itself; a card also lists the ones before it.
		if strings.Contains(body, "| deploy broken") {
			w.WriteHeader(http.StatusInternalServerError)
		} else if strings.Contains(body, "| deploy doubtful") {
			content = `{"decision": "leave-to-person", "reason": "it is unclear"}`
		}
		quoted, _ := json.Marshal(content)
		fmt.Fprintf(w, `{"choices": [{"message": {"content": %s}}]}`, quoted)
	}))
	defer endpoint.Close()
	program, err := filepath.Abs("reviewer.py")
	if err != nil {
		t.Fatal(err)
	}
	user := testbin.NewUser(t)
	user.Must(t, "key", "enrol", "triage", "--reviewer")
	user.Write(t, ".config/guardexec/policy/review.rego", "package guardexec.command\n\nreviewable contains \"program.unknown\"\n")
	routine, id := user.Ask(t, "--description", "with "+token, "-c", "deploy routine")

	cmd := user.Command("review", "--timeout", "2m", "--", "python3", program)
	cmd.Env = append([]string{"REVIEWER_URL=" + endpoint.URL + "/v1", "REVIEWER_MODEL=mock", "REVIEWER_API_KEY=test"}, cmd.Env...)
	reviewer := testbin.Start(t, cmd)
	reviewer.Await(t, id+`  approve-once: it is routine`)
	if routine.Wait() != 0 || !strings.Contains(routine.String(), "deployed") {
		t.Errorf("the approved run: %s", routine)
	}
	if shown := user.Must(t, "approvals", id); !strings.Contains(shown, "triage (automatic reviewer), and by no person: it is routine") {
		t.Errorf("the card: %s", shown)
	}
	for _, test := range []struct{ command, says string }{{"deploy broken", ".*500"}, {"deploy doubtful", "it is unclear"}} {
		run, id := user.Ask(t, "-c", test.command)
		reviewer.Await(t, id+"  leave-to-person: "+test.says)
		if user.Must(t, "approve", id); run.Wait() != 0 {
			t.Errorf("the run that a person approved: %s", run)
		}
	}
	user.Must(t, "audit", "verify", "--strict-votes")
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil || reviewer.Wait() != 0 {
		t.Errorf("%v: %s", err, reviewer)
	}
}
