package console_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func startConsole(t testing.TB, user *testbin.User) *url.URL {
	t.Helper()
	address, err := url.Parse(testbin.Start(t, user.Command("console")).Await(t, `(http://\S+)\n`))
	if err != nil {
		t.Fatal(err)
	}
	return address
}

func TestOnlyItsOwnPageWithTheTokenIsAnswered(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	user.Write(t, "project/step.sh", "#!/bin/sh\n")
	run, id := user.Ask(t, "-c", "./step.sh; deploy")
	page := startConsole(t, user)
	token, own := page.Query().Get("token"), "http://"+page.Host
	vote, files := "/api/requests/"+id+"/vote", "/api/requests/"+id+"/files/"
	for _, test := range []struct {
		method, path, token, origin, host string
		want                              int
	}{
		{"GET", page.RequestURI(), "", "", page.Host, http.StatusOK},
		{"GET", "/api/grants", token, "", page.Host, http.StatusOK},
		{"GET", "/", "", "", page.Host, http.StatusUnauthorized},
		{"GET", "/api/grants?token=" + token, "", "", page.Host, http.StatusUnauthorized},
		{"GET", "/api/requests/" + id + ".js", "", "", page.Host, http.StatusUnauthorized},
		{"GET", "/api/grants", token, "", "rebound.example:" + page.Port(), http.StatusForbidden},
		{"GET", files + "0", "", "", page.Host, http.StatusUnauthorized},
		{"GET", files + "-1", token, "", page.Host, http.StatusUnprocessableEntity},
		{"GET", files + "99", token, "", page.Host, http.StatusUnprocessableEntity},
		{"GET", files + "..%2Fstep.sh", token, "", page.Host, http.StatusUnprocessableEntity},
		{"POST", "/api/queue/deny", "", own, page.Host, http.StatusUnauthorized},
		{"POST", "/api/requests/" + id + "/lift", "", own, page.Host, http.StatusUnauthorized},
		{"POST", vote, "wrong", own, page.Host, http.StatusUnauthorized},
		{"POST", vote, token, "http://other.example", page.Host, http.StatusForbidden},
		{"POST", vote, token, "", page.Host, http.StatusForbidden},
		{"POST", vote, token, own, page.Host, http.StatusUnprocessableEntity},
	} {
		request, err := http.NewRequest(test.method, own+test.path, strings.NewReader(`{"decision": "allow-once", "digest": "another"}`))
		if err != nil {
			t.Fatal(err)
		}
		request.Host = test.host
		request.Header.Set("Authorization", "Bearer "+test.token)
		if test.origin != "" {
			request.Header.Set("Origin", test.origin)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != test.want || !strings.HasPrefix(response.Header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%+v: got %s: %s", test, response.Status, body)
		}
	}
	if strings.Contains(run.String(), "deployed") || !strings.Contains(user.Must(t, "approvals"), id) {
		t.Errorf("the request is no longer pending: %s", run)
	}
}
