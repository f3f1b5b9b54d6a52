package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// agent is the SDK's client, connected to the real binary.
type agent struct {
	*testing.T
	user     *testbin.User
	session  *mcp.ClientSession
	tools    map[string]*mcp.Tool
	progress chan string
}

func connect(t *testing.T, user *testbin.User, flags ...string) agent {
	t.Helper()
	a := agent{T: t, user: user, tools: map[string]*mcp.Tool{}, progress: make(chan string, 1000)}
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, note *mcp.ProgressNotificationClientRequest) {
			a.progress <- note.Params.Message
		},
	})
	var err error
	a.session, err = client.Connect(t.Context(), &mcp.CommandTransport{Command: user.Command(append([]string{"mcp"}, flags...)...)}, nil)
	a.must(err)
	t.Cleanup(func() { _ = a.session.Close() })
	for tool, err := range a.session.Tools(t.Context(), nil) {
		a.must(err)
		a.tools[tool.Name] = tool
	}
	return a
}

func newAgent(t *testing.T, flags ...string) agent {
	t.Parallel()
	return connect(t, testbin.NewUser(t), flags...)
}

func (a agent) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a agent) send(ctx context.Context, tool, arguments string) (*mcp.CallToolResult, error) {
	params := &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}
	params.SetProgressToken("token")
	return a.session.CallTool(ctx, params)
}

// call returns a tool's structured result, checked against its declared schema.
func call[T any](a agent, tool, format string, args ...any) (out T, isError bool) {
	a.Helper()
	result, err := a.send(a.Context(), tool, fmt.Sprintf(format, args...))
	a.must(err)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.StructuredContent == nil {
		a.Fatalf("%s gave only: %s", tool, text)
	}
	var declared jsonschema.Schema
	encoded, err := json.Marshal(a.tools[tool].OutputSchema)
	a.must(err)
	a.must(json.Unmarshal(encoded, &declared))
	resolved, err := declared.Resolve(nil)
	a.must(err)
	a.must(resolved.Validate(result.StructuredContent))
	a.must(json.Unmarshal([]byte(text), &out))
	return out, result.IsError
}

func (a agent) exec(want guardexec.Status, arguments string) guardexec.Result {
	a.Helper()
	result, isError := call[guardexec.Result](a, "exec", "%s", arguments)
	if ran := want == guardexec.StatusCompleted || want == guardexec.StatusRunning; result.Status != want || isError == ran {
		a.Fatalf("%s gave %+v, isError %t; want %s", arguments, result, isError, want)
	}
	return result
}

func (a agent) process(action, job, more string) processOutput {
	a.Helper()
	out, _ := call[processOutput](a, "process", `{"action": %q, "jobId": %q%s}`, action, job, more)
	return out
}

func (a agent) refuses(tool, arguments, cause string) {
	a.Helper()
	result, err := a.send(a.Context(), tool, arguments)
	a.must(err)
	if text := result.Content[0].(*mcp.TextContent).Text; !result.IsError || !strings.Contains(text, cause) {
		a.Errorf("%s %s gave %s; want an error about %q", tool, arguments, text, cause)
	}
}

// told waits for a progress message with this start, and returns the rest of it.
func (a agent) told(prefix string) string {
	a.Helper()
	for deadline := time.After(time.Minute); ; {
		select {
		case message := <-a.progress:
			if rest, ok := strings.CutPrefix(message, prefix); ok {
				return rest
			}
		case <-deadline:
			a.Fatalf("no progress starts with %q", prefix)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting until " + what)
		}
	}
}

func TestThereAreFourToolsAndNoneTakesWhatTheOperatorFixes(t *testing.T) {
	a := newAgent(t)
	if len(a.tools) != 4 || a.tools["exec"] == nil || a.tools["check"] == nil || a.tools["process"] == nil || a.tools["secrets"] == nil {
		t.Fatalf("the tools are %v", a.tools)
	}
	input, err := json.Marshal(a.tools["exec"].InputSchema)
	a.must(err)
	for _, field := range operatorFields() {
		if strings.Contains(string(input), strconv.Quote(field)) {
			t.Errorf("exec offers %s", field)
		}
		a.refuses("exec", `{"command": "true", "`+field+`": "/"}`, "is fixed")
	}
	a.refuses("exec", `{"comand": "true"}`, "nearest known field")
	a.refuses("exec", `{"command": "echo \ud800"}`, "invalid UTF-8")
	a.refuses("check", `{}`, "empty")
	a.refuses("process", `{"action": "approve"}`, "enum")
	a.refuses("process", `{"action": "poll"}`, "needs a jobId")
}

func TestExecRunsWhatIsAllowedAndCheckRunsNothing(t *testing.T) {
	a := newAgent(t)
	got := a.exec(guardexec.StatusCompleted, `{"command": "cat; echo err >&2; exit 3", "stdin": "in"}`)
	if got.Stdout != "in" || got.Stderr != "err\n" || *got.ExitCode != 3 {
		t.Errorf("got %+v", got)
	}
	if got := a.exec(guardexec.StatusCompleted, `{"command": "cat"}`); got.Stdout != "" {
		t.Errorf("a command read %q from the protocol", got.Stdout)
	}
	a.exec(guardexec.StatusDenied, `{"command": "LD_PRELOAD=/none.so true"}`)
	a.exec(guardexec.StatusFailed, `{"command": "sleep 60", "timeoutMs": 1}`)
	decision, _ := call[guardexec.Decision](a, "check", `{"command": "touch made"}`)
	if _, err := os.Stat(a.user.Project + "/made"); decision.Verdict != "allow" || err == nil {
		t.Errorf("got %+v, %v", decision, err)
	}
}

func TestProgressNamesTheApprovalAndTheSecretStaysHidden(t *testing.T) {
	a := newAgent(t)
	store := a.user.Command("secret", "set", "DEPLOY_TOKEN")
	store.Stdin = strings.NewReader("not-a-real-token")
	a.must(store.Run())
	if listed, _ := call[secretNames](a, "secrets", `{}`); !slices.Equal(listed.Names, []string{"DEPLOY_TOKEN"}) {
		t.Errorf("listed %+v", listed)
	}
	a.user.Write(t, "project/Makefile", "all:\n\t@echo using $$DEPLOY_TOKEN\n")
	const request = `{"command": "make", "secretRefs": ["DEPLOY_TOKEN"]`
	id := a.exec(guardexec.StatusPending, request+`, "waitMs": 0}`).Approval.ID
	results := make(chan *mcp.CallToolResult, 1)
	go func() {
		result, _ := a.send(t.Context(), "exec", request+"}") // nil fails below
		results <- result
	}()
	if got := a.told("waiting for a person to answer: guardexec approve "); got != id {
		t.Errorf("progress names %s, want %s", got, id)
	}
	a.must(a.user.Command("approve", id).Run())
	text, err := json.Marshal(<-results)
	if err != nil || !strings.Contains(string(text), `"stdout":"using `) || strings.Contains(string(text), "not-a-real-token") {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestCancellingACallKillsItsCommand(t *testing.T) {
	a := newAgent(t)
	for _, after := range []int{0, 100_000} {
		ctx, cancel := context.WithCancel(t.Context())
		go a.send(ctx, "exec", fmt.Sprintf(`{"command": "echo pid%d $$; sleep 600", "autoBackgroundMs": %[1]d}`, after)) //nolint:errcheck // it is cancelled
		pid, err := strconv.Atoi(a.told(fmt.Sprintf("pid%d ", after)))
		cancel()
		a.must(err)
		eventually(t, "the command has ended", func() bool { return syscall.Kill(pid, 0) != nil })
	}
}

func TestTheServerEndsWithItsCommandsWhenTheClientGoesOrItIsSignalled(t *testing.T) {
	t.Parallel()
	for _, signalled := range []bool{false, true} {
		a := agent{T: t, user: testbin.NewUser(t)}
		server := a.user.Command("mcp", "--auto-background", "0")
		stdin, err := server.StdinPipe()
		a.must(err)
		a.must(server.Start())
		_, err = io.WriteString(stdin, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"exec","arguments":{"command":"echo $$ >pid; sleep 100; touch finished"}}}
`)
		a.must(err)
		var pid int
		eventually(t, "the command has started", func() bool {
			data, _ := os.ReadFile(a.user.Project + "/pid") // it comes soon
			pid, err = strconv.Atoi(strings.TrimSpace(string(data)))
			return err == nil
		})
		if signalled {
			a.must(server.Process.Signal(syscall.SIGTERM))
		} else {
			a.must(stdin.Close())
		}
		a.must(server.Wait())
		if _, err := os.Stat(a.user.Project + "/finished"); err == nil || syscall.Kill(pid, 0) == nil {
			t.Errorf("signalled %t: the command was not ended", signalled)
		}
	}
}

func TestABadLineIsAnsweredAndTheSessionGoesOn(t *testing.T) {
	t.Parallel()
	server := testbin.NewUser(t).Command("mcp")
	server.Stdin = strings.NewReader("\ufeff" + `{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\r\n\nhello\n{\"jsonrpc\":\n[]\nnull\n" + `{"id":3}
{"jsonrpc":"2.0","id":"last","method":"ping"}`)
	output, err := server.Output()
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]int{`"id":1,"result"`: 1, `"code":-32700`: 2, `"code":-32600`: 3, `"id":"last","result"`: 1} {
		if got := strings.Count(string(output), text); got != want {
			t.Errorf("%s came %d times, want %d:\n%s", text, got, want, output)
		}
	}
}

func TestTheExecGateHoldsForCallsAndJobs(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the exec gate needs Linux")
	}
	testbin.NeedFeature(t, gate.Available())
	a := newAgent(t, "--wait", "0")
	a.user.Write(t, "project/Makefile", "all:\n\t-$(shell echo git) push --force\n")
	for _, after := range []int{0, 100_000} {
		result := a.exec(guardexec.StatusFailed, fmt.Sprintf(`{"command": "make", "autoBackgroundMs": %d}`, after))
		if result.ExitStatus() != guardexec.ExitNeedsApproval || len(result.Intercepted) != 1 || result.Approval == nil {
			t.Errorf("autoBackgroundMs %d gave %+v", after, result)
		}
	}
	job := a.exec(guardexec.StatusRunning, `{"command": "make", "background": true}`).JobID
	if out := a.process("wait", job, ""); len(out.Job.Intercepted) != 1 {
		t.Errorf("the job gave %+v", out.Job)
	}
}

func TestASlowCommandBecomesAJob(t *testing.T) {
	a := newAgent(t, "--auto-background", "50ms")
	job := a.exec(guardexec.StatusRunning, `{"command": "echo first; until [ -e go ]; do sleep 0.05; done; echo last; exit 3"}`).JobID
	a.user.Write(t, "project/go", "")
	if got := a.process("wait", job, ""); *got.Output != "first\nlast\n" || *got.Job.ExitCode != 3 {
		t.Errorf("got %q from %+v", *got.Output, got.Job)
	}
}

func TestAJobCanBeDrivenByItsOwnSessionOnly(t *testing.T) {
	a := newAgent(t)
	job := a.exec(guardexec.StatusRunning, `{"command": "echo ready; sed -u 's/^/got /'", "background": true}`).JobID
	t.Cleanup(func() { _ = a.user.Command("kill", "--all", job).Run() })
	if got := a.process("wait", job, `, "text": "ready"`); got.Match != "ready" || *got.Output != "ready\n" {
		t.Errorf("waited for %+v", got)
	}
	a.process("write", job, `, "text": "o"`)
	a.process("submit", job, `, "text": "ne"`)
	a.process("key", job, `, "keys": ["tab", "enter"]`)
	if got := a.process("wait", job, `, "text": "got \t"`); !strings.HasPrefix(*got.Output, "got one\ngot \t") {
		t.Errorf("new output is %q", *got.Output)
	}
	if got := a.process("wait", job, `, "timeoutMs": 1`); got.Job.Status != "running" || strings.Contains(*a.process("poll", job, "").Output, "got") {
		t.Errorf("giving up gave %+v", got)
	}
	if all, last := a.process("log", job, ""), a.process("log", job, `, "tail": 1`); *all.Output != "ready\ngot one\n"+*last.Output {
		t.Errorf("the log is %q, and its tail %q", *all.Output, *last.Output)
	}

	other := connect(t, a.user)
	other.refuses("process", `{"action": "kill", "jobId": "`+job+`"}`, job)
	if own, others := a.process("list", "", "").Jobs, other.process("list", "", "").Jobs; len(own) != 1 || len(others) != 0 {
		t.Errorf("the owner lists %+v, and another session %+v", own, others)
	}
	if got := a.process("kill", job, ""); got.Job.Status == "running" {
		t.Errorf("after kill: %+v", got.Job)
	}
}
