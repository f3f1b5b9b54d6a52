package console_test

import (
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/testing/testbin"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

func TestACallThatReachesNoBrokerIsNoPrompt(t *testing.T) {
	t.Parallel()
	server, user := testnats.Start(t, ""), testbin.NewUser(t)
	server.Kill()
	user.Write(t, "bin/deploy", "#!/bin/sh\n")
	user.Write(t, ".config/guardexec/config.toml", "[nats]\nurl = '"+server.URL+"'\n")
	if run := testbin.Start(t, user.Command("run", "--wait", "0", "-c", "deploy")); run.Wait() != 75 {
		t.Fatal(run)
	}
	if report := user.Must(t, "audit", "report", "--json"); !strings.Contains(report, `"requests":1,`) || !strings.Contains(report, `"prompts":0,`) {
		t.Error(report)
	}
}
