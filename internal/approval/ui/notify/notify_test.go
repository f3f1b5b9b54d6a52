package notify

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func TestNothingInACommandEscapesTheFence(t *testing.T) {
	hostile := rapid.StringOf(rapid.RuneFrom([]rune("`<>&!@a\n")))
	rapid.Check(t, func(t *rapid.T) {
		text := slackText(Notice{ID: "0123abcd", HowToAnswer: "guardexec approve 0123abcd", Command: hostile.Draw(t, "command"), Requester: hostile.Draw(t, "requester")})
		if strings.Count(text, "`") != 4*3+4 || strings.ContainsAny(text, "<>") {
			t.Fatalf("%s", text)
		}
	})
}

func TestEveryNotifierIsToldAndAFailingOneChangesNothing(t *testing.T) {
	posted := &testbin.Transcript{}
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message slackMessage
		if json.NewDecoder(r.Body).Decode(&message) == nil {
			_, _ = posted.Write([]byte(message.Text))
		}
		w.WriteHeader(http.StatusInternalServerError)
	}))
	defer hook.Close()
	user := testbin.NewUser(t)
	store := user.Command("secret", "set", "HOOK_URL")
	store.Stdin = strings.NewReader(hook.URL)
	if output, err := store.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	user.Write(t, "bin/notify-send", "#!/bin/sh\necho \"$@\" >\"$HOME/draft\" && mv \"$HOME/draft\" \"$HOME/desktop\"\n")
	user.Write(t, ".config/guardexec/config.toml",
		"[notify]\nwebhook_secret = 'HOOK_URL'\ncommand = ['sh', '-c', 'cat >~/part && mv ~/part ~/notice; exit 1']")

	run, id := user.Ask(t, "-c", "deploy --url https://ci:hunter2hunter2@example.com '<b>'")
	posted.Await(t, "```\ndeploy --url https://ci:\\[masked\\]@example.com '&lt;b&gt;'\n```(?s:.*)guardexec approve "+id)
	for file, want := range map[string]string{"desktop": "&lt;b&gt;", "notice": `"id":"` + id} {
		var text []byte
		for deadline := time.Now().Add(time.Minute); text == nil && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			text, _ = os.ReadFile(filepath.Join(user.Home, file))
		}
		if !strings.Contains(string(text), want) || strings.Contains(string(text), "hunter2") {
			t.Errorf("%s got %q", file, text)
		}
	}
	user.Must(t, "approve", id)
	if run.Wait() != 0 {
		t.Errorf("the run: %s", run)
	}
	if refused := testbin.Start(t, user.Command("run", "--secret", "HOOK_URL", "-c", "true")); refused.Wait() != 125 {
		t.Errorf("the webhook's secret was not refused: %s", refused)
	}
}
