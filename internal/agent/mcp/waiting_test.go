package mcp

import (
	"io"
	"strings"
	"testing"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func TestACommandWithoutInputGetsNoPipeToSearch(t *testing.T) {
	a := newAgent(t)
	if got := a.exec(guardexec.StatusCompleted, `{"command": "test -c /dev/stdin", "autoBackgroundMs": 100000}`); *got.ExitCode != 0 {
		t.Errorf("its input is not /dev/null: %+v", got)
	}
}

func TestABackgroundCallStartsWhenItIsApproved(t *testing.T) {
	a := newAgent(t)
	a.user.Write(t, "bin/deploy", "#!/bin/sh\necho deployed\n")
	waiting := a.exec(guardexec.StatusPending, `{"command": "deploy", "background": true}`)
	if got := a.process("poll", waiting.JobID, ""); got.Job.Status != "pending" || !strings.Contains(waiting.Reason, "process tool") {
		t.Errorf("exec said %q, and poll gave %+v", waiting.Reason, got.Job)
	}
	a.must(a.user.Command("approve", waiting.Approval.ID).Run())
	if got := a.process("wait", waiting.JobID, ""); *got.Output != "deployed\n" {
		t.Errorf("wait gave %+v", got.Job)
	}
}

func TestAWatchedTextEndsAWait(t *testing.T) {
	a := newAgent(t)
	started := a.exec(guardexec.StatusRunning, `{"command": "echo now listening; sleep 600", "background": true, "watch": ["listening"]}`)
	defer a.process("kill", started.JobID, "")
	if got := a.process("wait", started.JobID, ""); got.Match != "now listening" || !strings.Contains(started.Reason, "process tool") {
		t.Errorf("exec said %q, and wait gave %+v", started.Reason, got)
	}
	a.refuses("process", `{"action": "poll", "jobId": "none"}`, "the action list")
}

func TestAWaitGivesTheEndOfLongOutput(t *testing.T) {
	a := newAgent(t)
	job := a.exec(guardexec.StatusRunning, `{"command": "seq 100000; echo FAILED", "background": true}`).JobID
	got := a.process("wait", job, "")
	if text := *got.Output; !strings.HasPrefix(text, "1\n2\n") || !strings.HasSuffix(text, "100000\nFAILED\n") || got.More || len(text) > 51_000 {
		t.Errorf("got %d bytes that end in %q", len(text), text[len(text)-20:])
	}
}

func TestACallDoesNotWaitLongForAnApproverWhoIsNotWatching(t *testing.T) {
	a := newAgent(t, "--wait", "1h")
	if got := a.exec(guardexec.StatusPending, `{"command": "git push"}`); got.Approval.State != "pending" {
		t.Errorf("got %+v", got.Approval)
	}
}

func TestACancelledCallLeavesTheQueueAndGetsNoResponse(t *testing.T) {
	t.Parallel()
	a := agent{T: t, user: testbin.NewUser(t)}
	cmd := a.user.Command("mcp")
	stdin, err := cmd.StdinPipe()
	a.must(err)
	server := testbin.Start(t, cmd)
	send := func(lines string) {
		_, err := io.WriteString(stdin, lines+"\n")
		a.must(err)
	}
	send(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"_meta":{"progressToken":1},"name":"exec","arguments":{"command":"git push","waitMs":600000}}}`)
	id := server.Await(t, `guardexec approve (\w{8})`)
	send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}`)
	eventually(t, "the request has left the queue", func() bool { return !strings.Contains(a.user.Must(t, "approvals", "--json"), id) })
	a.must(stdin.Close())
	if server.Wait(); strings.Contains(server.String(), `"id":2`) {
		t.Errorf("the call was answered:\n%s", server)
	}
}
