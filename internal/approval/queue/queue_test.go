package queue

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/approval/wire"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func keyOf(name string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", name))
}

// fixture is a NATS with brokers on it, and a connection that may do anything.
type fixture struct {
	testing.TB
	url     string
	dir     string
	conn    *nats.Conn
	client  *broker.Client
	brokers []*Queue
	ids     atomic.Int64
}

func newFixture(t testing.TB, brokers int) *fixture {
	dir := t.TempDir()
	embedded := must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: dir}))
	embedded.Start()
	t.Cleanup(embedded.Shutdown)
	if !embedded.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	b := &fixture{TB: t, url: embedded.ClientURL(), dir: dir}
	b.conn = b.connect()
	b.client = broker.NewClient(b.conn)
	for range brokers {
		b.addBroker()
	}
	return b
}

func (b *fixture) connect() *nats.Conn {
	conn := must(nats.Connect(b.url, nats.Timeout(time.Minute)))
	b.Cleanup(conn.Close)
	return conn
}

func (b *fixture) addBroker() {
	roster := broker.Roster{}
	for _, name := range []string{"alice", "bob"} {
		roster.Approvers = append(roster.Approvers, broker.Member{Name: name, Key: sshkey.Of(keyOf(name))})
	}
	queue := must(Open(b.Context(), b.connect(), Options{
		Replicas: 1, Log: slog.New(slog.DiscardHandler),
		Trust: func() (broker.Roster, []string, error) { return roster, []string{sshkey.Of(keyOf("revoked"))}, nil },
	}))
	go func() { _ = queue.Serve(b.Context()) }()
	b.brokers = append(b.brokers, queue)
}

func (b *fixture) request(edit func(*broker.Request)) broker.Entry {
	request := broker.Request{
		ID: fmt.Sprintf("%08x", b.ids.Add(1)), Command: "deploy", Created: time.Now(), Expires: time.Now().Add(time.Hour),
		Requirements: []broker.Requirement{{Quorum: 1}},
	}
	if edit != nil {
		edit(&request)
	}
	signed := must(request.Sign(keyOf("requester")))
	return broker.Entry{Signed: signed, Request: must(signed.Open())}
}

func submission(entry broker.Entry) *nats.Msg {
	return &nats.Msg{
		Subject: wire.Submit + entry.Request.ID, Data: entry.Signed.Bytes,
		Header: nats.Header{wire.SignatureHeader: {base64.StdEncoding.EncodeToString(entry.Signed.Signature)}},
	}
}

func (b *fixture) call(message *nats.Msg) (broker.Status, error) {
	return wire.Call[broker.Status](b.Context(), b.conn, message)
}

func (b *fixture) submit(edit func(*broker.Request)) broker.Entry {
	entry := b.request(edit)
	entry.Status = must(b.call(submission(entry)))
	return entry
}

func (b *fixture) vote(entry broker.Entry, vote broker.Vote, name string) (broker.Status, error) {
	return b.client.Vote(b.Context(), entry.Request.ID, vote.Sign(keyOf(name)))
}

func (b *fixture) cancel(entry broker.Entry, name string) (broker.Status, error) {
	data := must(json.Marshal(wire.NewWithdrawal(entry.Signed.Digest(), "", keyOf(name))))
	return b.call(&nats.Msg{Subject: wire.Cancel + entry.Request.ID, Data: data})
}

func (b *fixture) refused(code string) func(any, error) {
	return func(_ any, err error) {
		b.Helper()
		if !wire.Refused(err, code) {
			b.Errorf("got %v, want a refusal with the code %s", err, code)
		}
	}
}

func TestARequestIsStoredBeforeItIsAnnouncedAsItsExactBytes(t *testing.T) {
	t.Parallel()
	b := newFixture(t, 2)
	announced := must(b.conn.SubscribeSync(wire.Requested + "*"))
	entry := b.request(nil)
	var callers sync.WaitGroup
	for range 10 {
		callers.Go(func() { must(b.call(submission(entry))) })
	}
	message := must(announced.NextMsg(time.Minute))
	if stored := must(b.client.Get(t.Context(), entry.Request.ID)); string(message.Data) != string(entry.Signed.Bytes) || stored.Status.State != broker.Pending {
		t.Errorf("announced %s while it was %s", message.Data, stored.Status.State)
	}
	callers.Wait()
	if total := b.brokers[0].counters.requested.Load() + b.brokers[1].counters.requested.Load(); total != 1 {
		t.Errorf("it was stored %d times", total)
	}
}

func TestTheFirstOutcomeWinsAcrossBrokers(t *testing.T) {
	t.Parallel()
	b := newFixture(t, 3)
	for range 10 {
		entry := b.submit(nil)
		outcomes := make(chan broker.State, 3)
		var racers sync.WaitGroup
		race := func(status broker.Status, err error) {
			if err == nil {
				outcomes <- status.State
			} else {
				b.refused(wire.Closed)(nil, err)
			}
		}
		racers.Go(func() { race(b.vote(entry, entry.Allow(), "alice")) })
		racers.Go(func() { race(b.vote(entry, entry.Deny("no"), "bob")) })
		racers.Go(func() { race(b.cancel(entry, "requester")) })
		racers.Wait()
		if len(outcomes) != 1 || <-outcomes != must(b.client.Get(t.Context(), entry.Request.ID)).Status.State {
			t.Fatal("there is not exactly one winner")
		}
	}
}

func TestBadMessagesAreRefusedWithTheirReason(t *testing.T) {
	t.Parallel()
	b := newFixture(t, 1)
	entry, other := b.submit(func(r *broker.Request) { r.Requirements[0].Quorum = 2 }), b.submit(nil)
	b.refused(wire.Ineligible)(b.vote(entry, entry.Allow(), "mallory"))
	b.refused(wire.Invalid)(b.vote(entry, other.Allow(), "alice"))
	b.refused(wire.Invalid)(b.call(&nats.Msg{Subject: wire.Vote + entry.Request.ID, Data: []byte("{")}))
	b.refused(wire.Invalid)(b.call(&nats.Msg{Subject: wire.Get + "nonsense"}))
	b.refused(wire.NotFound)(b.client.Get(t.Context(), "ffff"))
	b.refused(wire.Ambiguous)(b.client.Get(t.Context(), "0000"))
	b.refused(wire.Ineligible)(b.cancel(entry, "alice"))
	vote := entry.Allow()
	must(b.vote(entry, vote, "alice"))
	b.refused(wire.Duplicate)(b.vote(entry, vote, "alice"))
	vote.Time++
	b.refused(wire.Ineligible)(b.vote(entry, vote, "alice"))

	b.refused(wire.Taken)(b.call(submission(b.request(func(r *broker.Request) { r.ID = entry.Request.ID }))))
	b.refused(wire.Closed)(b.call(submission(b.request(func(r *broker.Request) { r.Expires = time.Now() }))))
	unsigned := submission(b.request(nil))
	unsigned.Header = nil
	b.refused(wire.Invalid)(b.call(unsigned))
	stolen := b.request(nil)
	stolen.Signed = must(stolen.Request.Sign(keyOf("revoked")))
	b.refused(wire.Ineligible)(b.call(submission(stolen)))
}

func TestARetriedVoteIsAcceptedAndAnnouncedAgain(t *testing.T) {
	t.Parallel()
	b := newFixture(t, 1)
	entry := b.submit(nil)
	vote := entry.Allow().Sign(keyOf("alice"))
	must(b.client.Vote(t.Context(), entry.Request.ID, vote))
	resolved := must(b.conn.SubscribeSync(wire.Resolved + "*"))
	status := must(b.call(&nats.Msg{Subject: wire.Vote + entry.Request.ID, Data: must(json.Marshal(vote)), Header: nats.Header{wire.RetryHeader: {"1"}}}))
	if must(resolved.NextMsg(time.Minute)); len(status.Votes) != 1 {
		t.Errorf("there are %d votes", len(status.Votes))
	}
}

func TestACallerOutwaitsABrokerThatIsSlowToOpenItsStore(t *testing.T) {
	t.Parallel()
	b := newFixture(t, 0)
	opened := must(askForPatience(b.conn))
	entry := b.request(nil)
	b.refused(wire.Unavailable)(wire.Try[broker.Status](t.Context(), b.conn, submission(entry)))
	outcome := make(chan error, 1)
	go func() {
		_, err := b.call(submission(entry))
		outcome <- err
	}()
	// Silence would have ended the call by now.
	time.Sleep(5 * time.Second)
	opened()
	b.addBroker()
	if err := <-outcome; err != nil {
		t.Fatal(err)
	}
	must(b.client.Get(t.Context(), entry.Request.ID))
}

func TestTheBrokerRepliesOnlyToAnInbox(t *testing.T) {
	t.Parallel()
	b := newFixture(t, 1)
	b.submit(nil)
	entry := b.request(nil)
	steered := submission(entry)
	steered.Reply = wire.Resolved + "00000001"
	heard := must(b.conn.SubscribeSync(steered.Reply))
	if err := b.conn.PublishMsg(steered); err != nil {
		t.Fatal(err)
	}
	b.submit(nil) // on the same subscription, so after it
	if message, err := heard.NextMsg(100 * time.Millisecond); err == nil {
		t.Errorf("the broker published %s", message.Data)
	}
}

func TestAnAgentMayHaveAHundredRequestsPending(t *testing.T) {
	t.Parallel()
	b := newFixture(t, 1)
	var accepted atomic.Int64
	var callers sync.WaitGroup
	for range 10 {
		callers.Go(func() {
			for range 11 {
				if _, err := b.call(submission(b.request(nil))); err == nil {
					accepted.Add(1)
				} else {
					b.refused(wire.Limit)(nil, err)
				}
			}
		})
	}
	callers.Wait()
	if accepted.Load() != MaxPending {
		t.Fatalf("%d were accepted", accepted.Load())
	}
	b.submit(func(r *broker.Request) { r.Requester.Agent = "another" })
	must(b.cancel(must(b.client.List(t.Context(), "")).Entries[0], "requester"))
	b.submit(nil)
}

func TestANewBrokerListsTheWholeQueueInPagesThatFitAMessage(t *testing.T) {
	t.Parallel()
	b := newFixture(t, 1)
	const count = maxPageEntries + 10
	for i := range count {
		b.submit(func(r *broker.Request) {
			if r.Requester.Agent = fmt.Sprint(i % 3); i < 3 {
				r.Command = strings.Repeat("\x01", broker.MaxCommandBytes)
			}
		})
	}
	b.brokers[0].conn.Close()
	b.addBroker()
	for i, entry := range must(b.client.Pending(t.Context())) {
		if entry.Request.ID != fmt.Sprintf("%08x", i+1) {
			t.Fatalf("entry %d is %s", i, entry.Request.ID)
		}
		b.ids.Add(-1)
	}
	if missing := b.ids.Load(); missing != 0 {
		t.Errorf("%d are missing", missing)
	}
}

func TestWatchFollowsARequestToItsEnd(t *testing.T) {
	t.Parallel()
	b := newFixture(t, 1)
	b.submit(nil)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var seen []string
	err := b.client.Watch(ctx, func(update broker.Update) {
		seen = append(seen, strings.TrimSpace(fmt.Sprintln(update.Change, len(update.Queue), update.Entry.Status.State)))
		switch entry := update.Entry; {
		case update.Change == broker.Listed:
			b.submit(func(r *broker.Request) { r.Requirements[0].Quorum = 2 })
		case update.Change == broker.Requested && entry.Request.Command == "deploy":
			must(b.vote(entry, entry.Allow(), "alice"))
		case update.Change == broker.Voted:
			must(b.vote(entry, entry.Allow(), "bob"))
		case entry.Status.State == broker.Approved:
			b.submit(func(r *broker.Request) { r.Command, r.Expires = "brief", time.Now().Add(time.Second) })
		case entry.Status.State == broker.Expired:
			cancel()
		}
	})
	const want = "listed 1, requested 0 pending, voted 0 pending, resolved 0 approved, requested 0 pending, resolved 0 expired"
	if got := strings.Join(seen, ", "); err != nil || got != want {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestOldRequestsAreDeletedAndForeignRecordsSkipped(t *testing.T) {
	t.Parallel()
	b := newFixture(t, 1)
	js := must(jetstream.New(b.conn))
	frozen := must(os.ReadFile("testdata/formats/v1/record.json"))
	must(js.Publish(t.Context(), storeSubject+"00000000", []byte(`{"status":{"v":2}}`)))
	if _, err := b.client.Get(t.Context(), "00000000"); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a newer record gives %v", err)
	}
	stored := must(decode(&jetstream.RawStreamMsg{Data: frozen}))
	if err := stored.Open(); err != nil || stored.Status.State != broker.Approved {
		t.Fatalf("the frozen record is %s (%v)", stored.Status.State, err)
	}
	must(js.Publish(t.Context(), storeSubject+stored.Request.ID, frozen))
	if err := b.brokers[0].sweep(t.Context()); err != nil {
		t.Fatal(err)
	}
	b.refused(wire.NotFound)(b.client.Get(t.Context(), stored.Request.ID))
}

func TestAStoredRecordKeepsItsOutcome(t *testing.T) {
	t.Parallel()
	stored := must(decode(&jetstream.RawStreamMsg{Data: must(os.ReadFile("testdata/formats/v1/record-with-outcome.json"))}))
	if err := stored.Open(); err != nil || stored.Status.State != broker.Denied || stored.Status.Outcome == nil {
		t.Errorf("got %+v, %v", stored.Status, err)
	}
}

func BenchmarkQueue(b *testing.B) {
	for _, size := range []int{500, 5000} {
		site := newFixture(b, 1)
		add := func() { site.submit(func(r *broker.Request) { r.Requester.Agent = r.ID }) }
		for range size {
			add()
		}
		b.Run(fmt.Sprint("list-", size), func(b *testing.B) {
			for b.Loop() {
				must(site.client.Pending(b.Context()))
			}
		})
		b.Run(fmt.Sprint("append-to-", size), func(b *testing.B) {
			for b.Loop() {
				add()
			}
		})
	}
}
