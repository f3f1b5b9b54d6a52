package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func TestCurlSendsABoundSecretToItsHostAndAPostCanBeGranted(t *testing.T) {
	t.Parallel()
	testbin.Need(t, "curl")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, r.Method, r.Header.Get("Authorization") == "Bearer hunter2-hunter2")
	}))
	defer server.Close()
	user := testbin.NewUser(t)
	user.Write(t, "token", "hunter2-hunter2")
	user.Write(t, ".config/guardexec/config.toml", fmt.Sprintf("[secrets.API_TOKEN]\nfile = \"~/token\"\nhosts = [%q]\n", server.Listener.Addr()))
	curl := `curl -fsS -H "Authorization: Bearer $API_TOKEN" ` + server.URL

	if got := user.Must(t, "run", "--wait", "0", "--secret", "API_TOKEN", "-c", curl+" | head -1"); !strings.Contains(got, "GET true") {
		t.Errorf("the server answered %q", got)
	}
	for curlrc, want := range map[string]string{"# mine\nsilent\nmax-time = 9\n": "allow", "silent\nlocation\n": "ask"} {
		user.Write(t, ".curlrc", curlrc)
		if got, _ := user.Command("check", "--secret", "API_TOKEN", "-c", curl).Output(); !strings.HasPrefix(string(got), want) {
			t.Errorf("with the settings %q, got %s", curlrc, got)
		}
	}
	user.Write(t, ".curlrc", "")
	post := []string{"--secret", "API_TOKEN", "-c", curl + " -d a=1"}
	user.Must(t, append([]string{"allow"}, post...)...)
	if got := user.Must(t, append([]string{"run", "--wait", "0"}, post...)...); !strings.Contains(got, "POST true") {
		t.Errorf("the server answered %q", got)
	}
}
