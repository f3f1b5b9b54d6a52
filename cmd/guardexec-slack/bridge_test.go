package main

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/queue"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/testing/testbin"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

var (
	alice        = account{testWorkspace, "U0ALICE"}
	bob          = account{"T0PARTNER", "U0BOB"}
	tokens       = environ.List{"SLACK_BOT_TOKEN=" + testBot, "SLACK_APP_TOKEN=" + testApp}
	requesterKey = ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", "requester"))
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := statefile.Replace(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// rig is a bridge's machine and a mock of Slack. With newRig it has a real NATS and broker too.
type rig struct {
	*mockSlack
	dirs       config.Dirs
	path       string
	conn       *nats.Conn
	stopBroker func()
	requests   int
}

func setUp(t *testing.T, dirs config.Dirs, machine string) *rig {
	r := &rig{mockSlack: newMockSlack(t), dirs: dirs, path: filepath.Join(dirs.User, "slack.toml")}
	key := must(identity.Create(filepath.Join(dirs.User, "slack.key"), nil))
	write(t, dirs.UserFile(), fmt.Sprintf(`approvers = [{name = "alice", groups = ["sre"]}, {name = "bob", groups = ["sre"]}]
delegates = [{name = "slack", key = %q, groups = ["sre"]}]
%s`, sshkey.Of(key), machine))
	write(t, r.path, fmt.Sprintf(`workspace = %q
channel = %q
key = "slack.key"
api_url = "%s/api"
people = [{name = "Alice", user = %q}, {name = "bob", user = %q, workspace = %q}]`, testWorkspace, testChannel, r.url, alice.User, bob.User, bob.Workspace))
	return r
}

func tempDirs(t *testing.T) config.Dirs {
	home := t.TempDir()
	return config.Dirs{Home: home, System: home + "/etc", User: home + "/config", State: home + "/state"}
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	server := testnats.Start(t, "")
	r := setUp(t, tempDirs(t), fmt.Sprintf("nats.url = %q", server.URL))
	r.conn = must(nats.Connect(server.URL, nats.Timeout(time.Minute)))
	t.Cleanup(r.conn.Close)
	r.startBroker()
	return r
}

// background runs work until the test ends, or stop is called.
func background(t *testing.T, work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := work(ctx); err != nil && ctx.Err() == nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func (r *rig) startBroker() {
	roster := identity.Roster(must(config.Load(r.dirs)))
	r.stopBroker = background(r.t, must(queue.Open(r.t.Context(), r.conn, queue.Options{
		Replicas: 1, Log: slog.New(slog.DiscardHandler), Trust: func() (broker.Roster, []string, error) { return roster, nil, nil },
	})).Serve)
}

func (r *rig) serve(ctx context.Context, env environ.List) error {
	return serve(ctx, r.dirs, r.path, env, slog.New(slog.NewTextHandler(r.t.Output(), nil)))
}

func (r *rig) startBridge() (stop func()) {
	return background(r.t, func(ctx context.Context) error { return r.serve(ctx, tokens) })
}

func newEntry(id string, edit func(*broker.Request)) broker.Entry {
	request := broker.Request{
		ID: id, Command: "deploy", Target: "host", Created: time.Now(), Expires: time.Now().Add(time.Hour), Requirements: []broker.Requirement{{Quorum: 1}},
	}
	if edit != nil {
		edit(&request)
	}
	signed := must(request.Sign(requesterKey))
	return broker.Entry{Signed: signed, Request: must(signed.Open()), Status: broker.Status{State: broker.Pending}}
}

func needsTwo(request *broker.Request) { request.Requirements[0].Quorum = 2 }

func ownedBy(owner string) func(*broker.Request) {
	return func(request *broker.Request) {
		request.Command, request.Owner, request.Requirements[0].Approvers = personalCommand, owner, []string{owner}
	}
}

func offerSimilar(request *broker.Request, says string) {
	request.Similar = fmt.Sprintf(`{"v":1,"requester":%q,"kinds":[{"action":"run","says":%q}]}`, sshkey.Of(requesterKey), says)
}

func (r *rig) submit(edit func(*broker.Request)) reference {
	r.requests++
	entry := newEntry(fmt.Sprintf("%08x", r.requests), edit)
	must(wire.Call[broker.Status](r.t.Context(), r.conn, &nats.Msg{
		Subject: wire.Submit + entry.Request.ID, Data: entry.Signed.Bytes,
		Header: nats.Header{wire.SignatureHeader: {base64.StdEncoding.EncodeToString(entry.Signed.Signature)}},
	}))
	return referenceOf(entry)
}

func (r *rig) wantVotes(request reference, want int) {
	r.t.Helper()
	if votes := must(broker.NewClient(r.conn).Get(r.t.Context(), request.ID)).Status.Votes; len(votes) != want {
		r.t.Errorf("request %s has the votes %+v, want %d", request.ID, votes, want)
	}
}

// editStore changes the state of a bridge that is stopped, to what a crash could have left.
func (r *rig) editStore(request reference, edit func(*record)) {
	records, unlock, err := openStore(r.t.Context(), filepath.Join(r.dirs.State, "slack"))
	if err == nil {
		defer unlock()
		err = records.change(request, edit)
	}
	if err != nil {
		r.t.Fatal(err)
	}
}

func TestRealCommandsAreAnsweredAndFollowedToTheirEnd(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	r := setUp(t, must(config.FindDirs(user.Env, config.Dirs{})), "")
	user.Write(t, "bin/deploy", "#!/bin/sh\necho deployed\n")
	ask := func(command string) (*testbin.Process, posted, string) {
		run := testbin.Start(t, user.Command("run", "--session", "s1", "--wait", "2m", "-c", command))
		id := run.Await(t, `request ([0-9a-f]{8})`)
		if r.requests++; r.requests == 1 {
			r.startBridge() // the run has started the service
		}
		return run, r.card(id, "needs approval", command), id
	}

	run, card, id := ask("deploy; exit 3")
	r.deliver(click(alice, "allow-once", card.buttons["allow-once"]))
	if card = r.card(id, "was approved", "approved by alice via slack", "It ran with exit 3."); run.Wait() != 3 || len(card.buttons) > 0 {
		t.Errorf("the card has the buttons %v after:\n%s", card.buttons, run)
	}

	run, card, id = ask("deploy production")
	r.deliver(click(bob, askReason, card.buttons[askReason]))
	var dialog string
	r.until("the dialog opened", func() bool { dialog = strings.Join(r.dialogs, ""); return dialog != "" })
	r.deliver(submission(bob, dialog, "not on a Friday"))
	r.card(id, "denied by bob via slack", "never ran", "not on a Friday")
	if run.Wait() != 77 || !strings.Contains(run.String(), "not on a Friday") {
		t.Errorf("the denied run said:\n%s", run)
	}

	user.Write(t, "bin/ship", "#!/bin/sh\necho shipped\n")
	run, card, id = ask("ship staging")
	r.card(id, "Allow similar would also grant: in this session alone, for 24 hours", "run `ship staging`")
	r.deliver(click(alice, "allow-similar", card.buttons["allow-similar"]))
	run.Wait()
	user.Must(t, "run", "--session", "s1", "--wait", "0", "-c", "ship staging")
	if other := testbin.Start(t, user.Command("run", "--session", "s2", "--wait", "0", "-c", "ship staging")); other.Wait() != 75 {
		t.Errorf("the grant reached another session:\n%s", other)
	}
}

func TestItWorksOnAMachineThatJoinedAsADelegate(t *testing.T) {
	t.Parallel()
	admin, host, laptop := testbin.NewUser(t), testbin.NewUser(t), testbin.NewUser(t)
	join := func(user *testbin.User, invitation ...string) {
		token := must(admin.Command(append([]string{"team", "invite", "--group", "sre"}, invitation...)...).Output())
		user.Must(t, "join", strings.TrimSpace(string(token)))
	}
	admin.Must(t, "team", "init")
	testbin.Start(t, admin.Command("serve"))
	dirs := must(config.FindDirs(admin.Env, config.Dirs{}))
	eventually(t, "the service ran", func() bool {
		endpoint, err := service.Running(must(config.Load(dirs)))
		return err == nil && endpoint.Ready && !endpoint.OnDemand
	})
	join(host, "slack", "--role", "delegate")
	r := &rig{mockSlack: newMockSlack(t), dirs: must(config.FindDirs(host.Env, config.Dirs{}))}
	r.path = filepath.Join(r.dirs.User, "slack.toml")
	write(t, r.path, fmt.Sprintf("workspace = %q\nchannel = %q\napi_url = '%s/api'\npeople = [{name = 'alice', user = %q}]", testWorkspace, testChannel, r.url, alice.User))
	r.startBridge()
	r.until("the bridge connected", func() bool { return r.socket != nil })

	join(laptop, "alice")
	eventually(t, "the bridge heard of the new member", func() bool { return len(must(config.Load(r.dirs)).Approvers) == 2 })
	run, id := laptop.Ask(t, "-c", "deploy")
	r.deliver(click(alice, "allow-once", r.card(id, "alice (verified)").buttons["allow-once"]))
	r.card(id, "approved by alice via slack", "It ran with exit 0.")
	run.Wait()
}

func TestOnlyMappedPeopleAnswerAndOnlyForWhatWasShown(t *testing.T) {
	r := newRig(t)
	personal := r.submit(ownedBy("carol"))
	request := r.submit(nil)
	r.startBridge()
	value := r.card(request.ID).buttons["allow-once"]
	for _, stranger := range []account{{testWorkspace, "U0EVE"}, {bob.Workspace, alice.User}, {"", alice.User}} {
		for _, action := range []string{"allow-once", "deny", askReason} {
			r.deliver(click(stranger, action, value))
			r.told(stranger, "is not among the bridge's people")
		}
		if reply := r.deliver(submission(stranger, value, "no")); !strings.Contains(reply, "is not among") {
			t.Errorf("a stranger's dialog got %s", reply)
		}
	}
	for _, other := range []reference{{request.ID, personal.Digest}, personal, {}} {
		r.deliver(click(alice, "allow-once", other.String()))
		r.told(alice, "out of date")
	}
	for _, action := range []string{"allow-always", "allow-similar"} {
		r.deliver(click(alice, action, value))
		r.told(alice, "does not offer")
	}
	r.wantVotes(request, 0)
	r.until("only the shared request was posted", func() bool { return len(r.cards) == 1 && len(r.dialogs) == 0 })
}

func TestAnOwnerGetsTheirRequestAsADirectMessage(t *testing.T) {
	r := newRig(t)
	r.fail("chat.postMessage", lostAnswer)
	r.startBridge()
	request := r.submit(ownedBy("alice"))
	r.card(request.ID)
	r.deliver(click(bob, "allow-once", request.String()))
	r.told(bob, "does not count")
	r.deliver(click(alice, "allow-once", request.String()))
	if card := r.card(request.ID, "approved by alice via slack"); card.channel != "D"+alice.User {
		t.Errorf("the card is in %s", card.channel)
	}

	// A direct message that Slack refuses does not go to the channel instead.
	r.fail("conversations.open", "missing_scope")
	r.submit(ownedBy("bob"))
	r.card(r.submit(nil).ID)
	r.locked(func() {
		for _, card := range r.cards {
			if card.channel == testChannel && strings.Contains(card.text, personalCommand) {
				t.Errorf("the channel has:\n%s", card.text)
			}
		}
	})
}

func TestAClickDoesNotApproveAnotherRequestWithItsID(t *testing.T) {
	r := newRig(t)
	earlier := referenceOf(newEntry("00000001", nil))
	write(t, filepath.Join(r.dirs.State, "slack", earlier.Digest+".json"), fmt.Sprintf(
		`{"v":1,"id":%q,"digest":%q,"expires":"2999-01-01T00:00:00Z","channel":%q,"message":"1.1"}`, earlier.ID, earlier.Digest, testChannel))
	later := r.submit(func(request *broker.Request) { request.Command = "deploy production" })
	r.startBridge()
	r.deliver(click(alice, "allow-once", earlier.String()))
	r.told(alice, "has not confirmed")
	r.wantVotes(later, 0)
}

func TestWhatIsMaskedOrCutCanOnlyBeDenied(t *testing.T) {
	r := newRig(t)
	r.startBridge()
	for _, command := range []string{"mysql --password=hunter2hunter2", "echo " + strings.Repeat("x", commandRoom)} {
		request := r.submit(func(request *broker.Request) {
			request.Command = command
			offerSimilar(request, "run it")
		})
		r.card(request.ID, "Deny only")
		for _, action := range []string{"allow-once", "allow-similar"} {
			r.deliver(click(alice, action, request.String()))
			r.told(alice, "can only be denied here")
		}
		r.deliver(click(alice, "deny", request.String()))
		r.card(request.ID, "was denied")
		r.wantVotes(request, 1)
	}
	r.fail("chat.postMessage", "msg_blocks_too_long")
	request := r.submit(nil)
	r.card(request.ID, "Deny only")
	r.deliver(click(alice, "allow-once", request.String()))
	r.told(alice, "can only be denied here")
	r.locked(func() {
		if strings.Contains(r.traffic, "hunter2") {
			t.Error("a password reached Slack")
		}
	})
}

func TestReconnectsRepeatsAndRateLimitsNeitherLoseNorDouble(t *testing.T) {
	r := newRig(t)
	r.fail("chat.postMessage", rateLimit, lostAnswer)
	r.fail("chat.update", rateLimit, lostAnswer)
	r.fail("chat.postEphemeral", rateLimit)
	r.fail("views.open", "expired_trigger_id")
	r.startBridge()
	request := r.submit(needsTwo)
	approval := click(alice, "allow-once", r.card(request.ID, "(has 0)").buttons["allow-once"])
	r.deliver(approval)
	r.deliver(approval)
	r.card(request.ID, "2 people (has 1: alice)")
	r.dropSocket()
	r.deliver(approval)
	r.deliver(click(bob, askReason, request.String()))
	r.told(bob, "the dialog did not open") // and no note came before it
	r.wantVotes(request, 1)
	r.deliver(click(bob, "allow-once", request.String()))
	r.card(request.ID, "approved by alice via slack, bob via slack")
	r.deliver(click(bob, "deny", request.String()))
	r.told(bob, "already approved")
	r.wantVotes(request, 2)
}

func TestRestartsNeitherLoseNorDouble(t *testing.T) {
	r := newRig(t)
	stop := r.startBridge()
	request, contested := r.submit(func(request *broker.Request) {
		needsTwo(request)
		offerSimilar(request, "run it")
	}), r.submit(nil)
	r.card(request.ID)
	r.card(contested.ID)

	// The clicks come while the broker is away, and the bridge ends before it is back.
	r.stopBroker()
	r.deliver(click(alice, "allow-similar", request.String()))
	r.deliver(click(alice, "allow-once", contested.String()))
	r.deliver(submission(bob, contested.String(), "no"))
	stop()
	r.startBroker()
	stop = r.startBridge()
	r.card(request.ID, "(has 1: alice)")
	r.card(contested.ID, "denied by bob", "Reason: no")
	r.told(alice, "already denied")

	// It ends after Slack and the broker have acted, and before it has stored that they did.
	stop()
	r.editStore(request, func(known *record) {
		known.Message, known.Answers[0].Settled = "", false
	})
	time.Sleep(time.Second) // a vote that was signed anew would have another time
	r.startBridge()
	r.deliver(click(bob, "allow-once", request.String()))
	r.card(request.ID, "was approved")
	r.deliver(click(bob, "deny", request.String()))
	r.told(bob, "already approved") // and no note came before it
	r.wantVotes(request, 2)
}

func TestACardEndsWhenItsRequestDoes(t *testing.T) {
	r := newRig(t)
	// This one's end was missed, and the broker has dropped it since.
	lost := reference{"0000dead", strings.Repeat("0", 64)}
	path := filepath.Join(r.dirs.State, "slack", lost.Digest+".json")
	write(t, path, fmt.Sprintf(`{"v":1,"id":%q,"digest":%q,"expires":"2001-01-01T00:00:00Z","channel":%q,"message":"1.1"}`, lost.ID, lost.Digest, testChannel))
	r.locked(func() { r.cards = []posted{{ts: "1.1", blocks: "[]"}} })
	stop := r.startBridge()
	r.card(lost.ID, "has ended")
	eventually(t, "its record was deleted", func() bool { _, err := os.Stat(path); return err != nil })

	// This one ends while the bridge is stopped.
	request := r.submit(nil)
	r.card(request.ID)
	stop()
	must(wire.Call[broker.Status](t.Context(), r.conn, &nats.Msg{
		Subject: wire.Cancel + request.ID, Data: must(json.Marshal(wire.NewWithdrawal(request.Digest, "<!channel> never mind", requesterKey))),
	}))
	r.startBridge()
	if card := r.card(request.ID, "was cancelled", "<!channel> never mind"); len(card.buttons) > 0 {
		t.Errorf("it still has the buttons %v", card.buttons)
	}
}

func TestSlacksRefusalsEndTheStartWithTheirCause(t *testing.T) {
	r := newRig(t)
	want := func(words string, env environ.List) {
		t.Helper()
		if err := r.serve(t.Context(), env); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "-wrong") {
			t.Errorf("got %v, want %q", err, words)
		}
	}
	want("bot token: invalid_auth", tokens.With("SLACK_BOT_TOKEN", "xoxb-wrong"))
	want("app-level token: invalid_auth", tokens.With("SLACK_APP_TOKEN", "xapp-wrong"))
	r.fail("conversations.history", "not_in_channel")
	want("invite the app", tokens)
	stop := r.startBridge()
	r.card(r.submit(nil).ID)
	want("another guardexec-slack", tokens)
	stop()
	write(t, r.path, strings.Replace(string(must(os.ReadFile(r.path))), testWorkspace, "T0OTHER", 1))
	want("the bot token is for "+testWorkspace, tokens)
}
