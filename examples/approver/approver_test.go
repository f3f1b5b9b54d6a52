package approver_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func TestTheJavaScriptApproverAnswersListedAndNewRequests(t *testing.T) {
	if output, err := exec.Command("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline").CombinedOutput(); err != nil {
		t.Fatalf("npm ci: %v\n%s", err, output)
	}
	user := testbin.NewUser(t)
	login, key := filepath.Join(user.Home, "ui.nkey"), filepath.Join(user.Home, "ui.key")
	user.Must(t, "key", "nats", login)
	public := regexp.MustCompile(`ssh-ed25519 \S+`).FindString(user.Must(t, "key", "new", key))
	user.Write(t, ".config/guardexec/config.toml", "[[approvers]]\nname = 'reviewer'\nkey = '"+public+"'")
	listed, _ := user.Ask(t, "-c", "deploy one")

	url := regexp.MustCompile(`nats://[\d.:]+`).FindString(user.Must(t, "status", "--json"))
	node := exec.Command("node", "approver.js", url, login, key)
	node.Stdin = strings.NewReader("yes\nnot today\n")
	approver := testbin.Start(t, node)
	approver.Await(t, `deploy one(?s:.*) is approved`)
	if status := listed.Wait(); status != 0 || !strings.Contains(listed.String(), "deployed") {
		t.Errorf("the approved run exited %d:\n%s", status, listed)
	}

	announced := testbin.Start(t, user.Command("run", "-c", "deploy two"))
	if status := announced.Wait(); status != 77 || !strings.Contains(announced.String(), "denied by reviewer: not today") {
		t.Errorf("the denied run exited %d:\n%s\n%s", status, announced, approver)
	}
}
