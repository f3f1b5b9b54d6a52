package approval_test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/service"
)

func TestTwentyIdenticalRequestsMakeOnePromptAndOneRun(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	const callers = 20
	ids, results := make(chan string, callers), make(chan guardexec.Result, callers)
	for i := range callers {
		go func() {
			id, finish := m.start(guardexec.Request{Command: "git push", Description: fmt.Sprint(i), TimeoutMs: int64(i)}, guardexec.AuthorizeOptions{})
			ids <- id
			results <- finish()
		}()
	}
	for range callers {
		<-ids
	}
	queue := must(m.client().Pending(t.Context()))
	if len(queue) != 1 {
		t.Fatalf("there are %d prompts", len(queue))
	}
	m.approve(queue[0].Request.ID, "alice")
	runs := 0
	for range callers {
		if result := <-results; result.Status == guardexec.StatusAuthorized {
			runs++
		} else {
			m.expect(result, guardexec.StatusPending, "spent", "good for one run")
		}
	}
	if runs != 1 {
		t.Errorf("%d may run", runs)
	}
}

func TestAnApprovalIsForOneBindingAlone(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	m.write("project/web/index.html", "")
	m.approve(m.pending(command("git push")), "alice")
	for _, other := range []guardexec.Request{
		{Command: "git  push"}, {Argv: []string{"git", "push"}}, {Command: "git push", Cwd: "web"}, {Command: "git push", Agent: "other"},
		{Command: "git push", Env: map[string]string{"CI": "1"}}, {Command: "git push", Stdin: "y"}, {Command: "git push", Workspace: "web"},
		{Command: "git push", Session: "2"},
	} {
		m.pending(other)
	}
	m.expect(m.try(guardexec.Request{Command: "git push", Description: "again"}), guardexec.StatusAuthorized, "approved")
	m.pending(command("git push"))
}

func TestWhatChangesDuringTheWaitStopsTheRun(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		command, file, content, says string
	}{
		"a script":           {"git push; bash deploy.sh", "project/deploy.sh", "echo two\n", "deploy.sh changed"},
		"an unread script":   {"git push; python3 deploy.py", "project/deploy.py", "print(2)\n", "deploy.py changed"},
		"a missing script":   {"git push; python3 later.py", "project/later.py", "print(2)\n", "later.py changed"},
		"a manifest":         {"kubectl apply -f app.yaml", "project/app.yaml", "kind: Secret\n", "app.yaml changed"},
		"a manifest's dir":   {"kubectl apply -f k8s", "project/k8s/new.yaml", "kind: Secret\n", "k8s changed"},
		"an executable":      {"shipit", "bin/shipit", "#!/bin/sh\necho two\n", "shipit changed"},
		"a shadowed program": {"git push", "bin/git", "#!/bin/sh\n", "bin/git"},
		"the branch":         {"git push", "project/.git/HEAD", "ref: refs/heads/main\n", "git branch: topic"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, listing("alice"))
			for _, file := range []string{"project/deploy.sh", "project/deploy.py", "project/app.yaml", "project/k8s/app.yaml", "bin/shipit"} {
				m.write(file, "#!/bin/sh\n")
			}
			id, finish := m.start(command(test.command), guardexec.AuthorizeOptions{})
			m.write(test.file, test.content)
			m.approve(id, "alice")
			m.expect(finish(), guardexec.StatusPending, "stale", test.says)
			m.write(test.file, "#!/bin/sh\n")
			m.pending(command(test.command))
		})
	}
}

func TestARetryAfterAnEditReplacesThePendingRequest(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	m.write("project/deploy.sh", "git push\n")
	first := m.pending(command("bash deploy.sh"))
	m.write("project/deploy.sh", "git push # again\n")
	m.expect(m.try(command("bash deploy.sh")), guardexec.StatusPending, "pending", first+" no longer applies", "deploy.sh changed")
	if state := m.entry(first).Status.State; state != broker.Cancelled {
		t.Errorf("the first request is %s", state)
	}
}

func TestAnApprovedCommandIsJudgedAgain(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice", "bob"))
	id, finish := m.start(command("git push"), guardexec.AuthorizeOptions{})
	m.rule("ask", "git", `, "quorum": 2`)
	m.approve(id, "alice")
	m.expect(finish(), guardexec.StatusPending, "stale", "reasons for asking changed")

	id, finish = m.start(command("git push"), guardexec.AuthorizeOptions{})
	m.approve(id, "alice")
	m.rule("deny", "git", "")
	m.approve(id, "bob")
	m.expect(finish(), guardexec.StatusDenied, "stale", "team.rule")
}

func TestAnApprovalLapsesWithItsApprover(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice", "bob"))
	entry := m.entry(m.pending(command("git push")))
	if _, _, err := m.requests().Cast(t.Context(), m.client(), entry, entry.Allow(), keyOf("alice")); err != nil {
		t.Fatal(err)
	}
	m.write(configFile, listing("bob"))
	m.expect(m.try(command("git push")), guardexec.StatusPending, "stale", "not that of a listed approver")
}

func TestADenialIsRememberedForAWhile(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	id := m.pending(command("git push"))
	must(m.client().Vote(t.Context(), id, m.entry(id).Deny("use a \x1b[2Jbranch").Sign(keyOf("alice"))))
	for range 2 {
		m.expect(m.try(command("git push")), guardexec.StatusDenied, "denied", id, `by alice: use a \x1b[2Jbranch`)
	}
	// A ticket that is spent while still open is passed over, and the retry of that moment asks again.
	if spent := must(filepath.Glob(filepath.Join(m.dirs.State, "approvals", "spent", "*"))); len(spent) > 0 {
		t.Errorf("the denial spent %v", spent)
	}
	m.write(configFile, "[approvals]\nremember_denial = '1ms'\n"+listing("alice"))
	m.pending(command("git push"))
}

func TestAnUnusedApprovalExpiresWithItsRequest(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "[approvals]\nexpiry = '2s'\n"+listing("alice"))
	entry := m.entry(m.try(command("git push")).Approval.ID)
	_, _ = m.client().Vote(t.Context(), entry.Request.ID, entry.Allow().Sign(keyOf("alice"))) // on a slow machine it is too late already
	_, finish := m.start(command("git push --tags"), guardexec.AuthorizeOptions{})
	m.expect(finish(), guardexec.StatusExpired, "expired", "ask again")
	if result := m.try(command("git push")); result.Status == guardexec.StatusAuthorized || result.Approval.ID == entry.Request.ID {
		t.Errorf("got %s with %+v", result.Status, result.Approval)
	}
}

func TestOnlyAWatchingApproverProlongsAShortWait(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	impatient := guardexec.AuthorizeOptions{UnwatchedWait: time.Millisecond}
	hour := guardexec.Request{Command: "git push", WaitMs: new(time.Hour.Milliseconds())}
	_, finish := m.start(hour, impatient)
	m.expect(finish(), guardexec.StatusPending, "pending")

	conn := must(service.Connect(t.Context(), m.config(), service.Approver))
	defer conn.Close()
	defer must(broker.NewClient(conn).Attend())()
	rollCalls := must(conn.SubscribeSync(wire.Presence))
	must(conn.RTT())
	id, finish := m.start(hour, impatient)
	must(rollCalls.NextMsg(time.Minute))
	must(rollCalls.NextMsg(time.Minute))
	m.approve(id, "alice")
	m.expect(finish(), guardexec.StatusAuthorized, "approved")
}

func TestACallerWithItsOwnPromptCannotStandInForAQuorum(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	ask := func() guardexec.Result {
		request := guardexec.Request{Command: "git push", WaitMs: new(int64(0))}
		return must(m.guard.Authorize(t.Context(), request, guardexec.AuthorizeOptions{CallerAsks: true}))
	}
	m.expect(ask(), guardexec.StatusPending, "", "guardexec allow --workspace", "-c 'git push'")
	m.rule("ask", "git", `, "quorum": 2`)
	m.expect(ask(), guardexec.StatusPending, "pending", "needs 2 people", "lists 1 of the 2 approvers")
}

func TestWithNATSOutOfReachOnlyAllowedCommandsPass(t *testing.T) {
	t.Parallel()
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	m := newMachine(t, fmt.Sprintf("[nats]\nurl = 'nats://user:hunter2@%s'", silent.Addr()))
	m.expect(m.try(command("ls")), guardexec.StatusAuthorized, "")
	result := m.expect(must(m.guard.Authorize(t.Context(), command("git push"), guardexec.AuthorizeOptions{})), guardexec.StatusPending, "", "out of reach", "git.push")
	if strings.Contains(result.Reason, "hunter2") {
		t.Error("the reason gives away the password")
	}
}

func TestACommandTooLongToShowIsRefused(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	text := "git push # "
	text += strings.Repeat("<", broker.MaxCommandBytes-len(text))
	m.expect(m.try(command(text+"<")), guardexec.StatusError, "", "64 KiB")
	env := map[string]string{}
	for i := range 200 {
		env[fmt.Sprint("V", i)] = strings.Repeat("<", 2000)
	}
	// Under the race detector on a busy machine, a message this large can outlast a caller's patience.
	var result guardexec.Result
	eventually(t, "the broker took the request", func() bool {
		result = m.try(guardexec.Request{Command: text, Env: env, Stdin: strings.Repeat("<", 1<<20)})
		return !strings.Contains(result.Reason, broker.ErrNoBroker.Error())
	})
	id := m.expect(result, guardexec.StatusPending, "pending", "is still pending").Approval.ID
	if request := m.entry(id).Request; request.Command != text || request.Stdin.Size != 1<<20 || len(request.Env) != len(env) {
		t.Error("the request is not whole")
	}
}

func TestMessagesFollowTheSchemaAndCarryNoSecret(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "[secrets.DEPLOY_KEY]\nfile = '~/key'\n"+listing("alice"))
	m.write("key", "hunter2-stored")
	m.write("project/.env", "DB=hunter2-dotenv\n")
	m.write("project/deploy.py", "API_TOKEN='hunter2-script'\nship()\n")
	tap := must(service.Connect(t.Context(), m.config(), service.Broker))
	defer tap.Close()
	traffic := must(tap.SubscribeSync("guardexec.approval.>"))
	must(tap.RTT())

	id := m.pending(guardexec.Request{
		Command: ". ./.env; python3 deploy.py", SecretRefs: []string{"DEPLOY_KEY"}, Description: "trust me",
		Env: map[string]string{"DB_PASSWORD": "hunter2-env"},
	})
	shown := string(m.entry(id).Signed.Bytes)
	for _, want := range []string{"ship()", `"secrets":["DEPLOY_KEY"]`, "trust me", "DB_PASSWORD"} {
		if !strings.Contains(shown, want) || strings.Contains(shown, "hunter2") {
			t.Fatalf("the request lacks %s, or holds a secret: %s", want, shown)
		}
	}
	must(m.requests().Cancel(t.Context(), id))
	entry := m.entry(m.pending(command("git push origin topic")))
	conforms(t, "scope", []byte(entry.Request.Scope))
	conforms(t, "reply", must(tap.Request(wire.List, nil, time.Minute)).Data)
	conforms(t, "reply", must(tap.Request(wire.Get+"ffffffff", nil, time.Minute)).Data)
	must(m.client().Vote(t.Context(), entry.Request.ID, must(entry.AllowAlways(time.Hour)).Sign(keyOf("alice"))))

	kinds := map[string]string{"requested": "request", "submit": "request", "vote": "vote", "progress": "status", "resolved": "status", "cancel": "withdrawal"}
	for message := new(nats.Msg); message.Subject != wire.Resolved+entry.Request.ID; {
		message = must(traffic.NextMsg(time.Minute))
		if kind, ok := kinds[strings.Split(message.Subject, ".")[2]]; ok {
			conforms(t, kind, message.Data)
		}
	}
}

func conforms(t *testing.T, definition string, data []byte) {
	t.Helper()
	var schema jsonschema.Schema
	var value any
	if json.Unmarshal(must(os.ReadFile("../../docs/schemas/approval.schema.json")), &schema) != nil || json.Unmarshal(data, &value) != nil {
		t.Fatalf("the schema or %s is not JSON", data)
	}
	schema.Ref = "#/$defs/" + definition
	schema.Defs[definition].AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}} // no field goes undocumented
	if err := must(schema.Resolve(nil)).Validate(value); err != nil {
		t.Errorf("%s is no %s: %v", data, definition, err)
	}
}

func TestAStoredTicketOpensWithoutItsText(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	m.write(".local/state/guardexec/approvals/closed/dd567f58", string(must(os.ReadFile("testdata/formats/v1/ticket-without-text.json"))))
	if _, err := m.requests().Cancel(t.Context(), "dd56"); err == nil || !strings.Contains(err.Error(), "already") {
		t.Errorf("got %v, want to hear that the request has ended already", err)
	}
}

func TestAStoredTicketOpensUnlessItIsFromTheFuture(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	frozen, path := string(must(os.ReadFile("testdata/formats/v1/ticket.json"))), ".local/state/guardexec/approvals/closed/3f9a1c2e"
	for want, content := range map[string]string{"already approved": frozen, "has version 2": strings.Replace(frozen, `"v":1`, `"v":2`, 1)} {
		m.write(path, content)
		if _, err := m.requests().Cancel(t.Context(), "3f9a"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
