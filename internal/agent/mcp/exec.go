package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/api/schema"
)

// unwatchedWait is how long a call waits for an approval that nobody is
// watching for. Until it returns, the agent cannot tell the user that one is needed.
const unwatchedWait = 10 * time.Second

func execTool() *mcp.Tool {
	return &mcp.Tool{
		Name: "exec", Title: "Run a command",
		Description: `Run a bash command in the project, under the user's policy. Each call starts a fresh shell, so cd and export do not carry over: use cwd and env.

Read the result's status:
- completed: it ran. See exitCode, stdout and stderr. Long output keeps its start and end, and fullOutputPath names a file with all of it.
- running: it is now a background job, as is any command that runs for more than a few seconds. Follow it with the process tool and its jobId; do not start it again.
- pending: nothing ran, because a person must approve. Tell the user approval.howToAnswer. Once they have approved, repeat exactly the same call; but if there is a jobId, the job starts by itself, so wait for it with the process tool instead. You cannot approve it yourself.
- denied: nothing ran. reason names the rule and the permitted way. Do not reword the command to get around it.
- failed, expired, error: reason says what to do.
If intercepted is not empty, the command ran in part, and those programs in it were stopped.

For a server or watcher set background; do not use & or nohup. For a program that prompts, set pty and background, and answer with the process tool. Never put a credential in a command: name it in secretRefs, and the program finds it in its environment. Plain, literal commands need approval less often than eval, inline interpreter code or computed names.`,
		InputSchema: requestSchema(), OutputSchema: schema.Output[guardexec.Result](),
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(true)},
	}
}

func checkTool() *mcp.Tool {
	return &mcp.Tool{
		Name: "check", Title: "Check a command",
		Description: `Tell what the policy would say to an exec call (allow, ask or deny) and why. It runs nothing and asks nobody.
Use it to find a way of doing a task that needs no approval. There is no need to call it before exec, which checks by itself.`,
		InputSchema: requestSchema(), OutputSchema: schema.Output[guardexec.Decision](),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
	}
}

// operatorFields are the fields of a request that are fixed at launch.
func operatorFields() []string { return []string{"workspace", "agent", "session"} }

func requestSchema() *jsonschema.Schema {
	request := schema.Input[guardexec.Request]()
	for _, field := range operatorFields() {
		delete(request.Properties, field)
	}
	request.PropertyOrder = slices.DeleteFunc(request.PropertyOrder, func(field string) bool { return request.Properties[field] == nil })
	return request
}

// decodeRequest reads the arguments as the client sent them. The SDK's own
// decoding would repair invalid text, and so judge another command than was given.
func (s *server) decodeRequest(arguments json.RawMessage) (guardexec.Request, error) {
	var given map[string]json.RawMessage
	_ = json.Unmarshal(arguments, &given) // DecodeRequest says what is wrong
	for _, field := range operatorFields() {
		if given[field] != nil {
			return guardexec.Request{}, fmt.Errorf("%s is fixed by whoever started the server; leave it out", field)
		}
	}
	request, err := guardexec.DecodeRequest(arguments)
	request.AutoBackgroundMs = cmp.Or(request.AutoBackgroundMs, new(s.AutoBackground.Milliseconds()))
	return request, err
}

func (s *server) exec(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	request, err := s.decodeRequest(call.Params.Arguments)
	if err != nil {
		return structured(guardexec.ErrorResult(s.guard.RecordUnreadable(ctx, err)), true)
	}
	progress := reportProgress(ctx, call, "checking the command")
	var asked string
	options := guardexec.RunOptions{Bounded: true, OnEvent: func(event guardexec.Event) {
		if progress.follow(event); event.Type == guardexec.EventPending {
			asked = event.Approval.ID
		}
	}}
	if request.WaitMs == nil {
		request.WaitMs, options.UnwatchedWait = new(s.Wait.Milliseconds()), unwatchedWait
	}
	result, _ := s.guard.Run(ctx, request, options) // an error is in the result too
	progress.stop()
	if result.Approval != nil {
		asked = result.Approval.ID
	}
	switch {
	case result.Status == guardexec.StatusRunning:
		s.watches.Store(result.JobID, request.Watch)
		result.Reason = jobAdvice(result.JobID, len(request.Watch) > 0)
	case result.JobID != "":
		s.watches.Store(result.JobID, request.Watch)
		result.Reason = strings.TrimSuffix(result.Reason, api.PendingJobAdvice) +
			`Call the process tool with that jobId: the action "wait" follows it, and "kill" withdraws it.`
	case asked != "" && ctx.Err() != nil && s.serving.Err() == nil:
		s.Withdraw(s.serving, asked)
	}
	return structured(result, result.Status != guardexec.StatusCompleted && result.Status != guardexec.StatusRunning)
}

func jobAdvice(id string, watching bool) string {
	until := "it ends"
	if watching {
		until += " or prints a watched text"
	}
	return fmt.Sprintf(`the command runs as job %s. Call the process tool with that jobId: the action "wait" returns when %s, `+
		`"poll" gives its new output, and "kill" ends it.`, id, until)
}

func (s *server) check(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	request, err := s.decodeRequest(call.Params.Arguments)
	var decision guardexec.Decision
	if err == nil {
		decision, err = s.guard.Check(ctx, request, guardexec.CheckOptions{Enforced: true})
	}
	if err == nil {
		return structured(decision, false)
	}
	failed := &mcp.CallToolResult{}
	failed.SetError(err)
	return failed, nil
}
