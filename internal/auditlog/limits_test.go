package auditlog

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/service/bucket"
	"github.com/guardexec/guardexec/internal/testing/testbin"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

// strictServer has a small max_payload and requires a limit on each stream.
const strictServer = `
max_payload: 64KB
accounts: { TEAM: { jetstream: { max_file: 256MB, max_bytes_required: true }, users: [{user: team, password: team}] } }
no_auth_user: team
`

func jetStreamAt(t *testing.T, url string) jetstream.JetStream {
	conn, err := nats.Connect(url)
	check(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	check(t, err)
	return js
}

func TestLongRecordsAreShippedReadAndPrunedWholeOnAStrictServer(t *testing.T) {
	t.Parallel()
	url := testnats.Start(t, strictServer).URL
	broker, machine := machineOn(t, url), machineOn(t, url)
	broker.Service.Broker = true
	serve(t, broker)
	for range 3 {
		write(t, machine, 1, strings.Repeat("\x01", 40<<10))
		write(t, machine, 1, "short")
	}
	flush(t, machine)
	eachArrivedOnce(t, machine)

	pruner := gatherer{js: jetStreamAt(t, url), settings: machineOn(t, url)}
	_, err := bucket.Open(t.Context(), pruner.js, jetstream.KeyValueConfig{Bucket: "BESIDE_THE_STREAMS"})
	check(t, err)
	pruner.settings.Audit.StreamMaxSize = 700 << 10
	check(t, pruner.tend(t.Context()))
	if report := examine(t, machine, audit.VerifyOptions{}); len(report.Faults) > 0 || report.Chains[0].First != 2 {
		t.Errorf("got %v, %+v", report.Faults, report.Chains)
	}
}

func TestApprovalsAreAskedAndListedOnAStrictServer(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	user.Write(t, ".config/guardexec/config.toml", "[nats]\nurl = '"+testnats.Start(t, strictServer).URL+"'\n")
	ask := func(name string, size int) []byte {
		output, _ := user.Command("run", "--wait", "0s", "-c", "$UNKNOWN_PROGRAM "+name+" # "+strings.Repeat("x ", size/2)).CombinedOutput() // it is left pending
		return output
	}
	// Together these are longer than one message.
	for _, name := range []string{"first", "second", "third"} {
		if output := ask(name, 20<<10); !strings.Contains(user.Must(t, "approvals"), name) {
			t.Errorf("%s is not listed: %.300s", name, output)
		}
	}
	if output := ask("long", 63<<10); !bytes.Contains(output, []byte("max_payload")) {
		t.Errorf("one that cannot fit: %.300s", output)
	}
}

func TestAPrunedFleetVerifiesFromItsCutsAndAPurgedOneDoesNot(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	retired, original := f.machine(t), f.machine(t)
	write(t, retired, 2, "old")
	write(t, original, 2, "old")
	flush(t, retired)
	flush(t, original)
	restored := f.copyOf(t, original)
	write(t, original, 20, "old")
	flush(t, original)
	pruner := gatherer{js: f.js, settings: f.machine(t)}
	check(t, pruner.tend(t.Context()))
	eachArrivedOnce(t, retired, original)

	pruner.settings.Audit.StreamMaxSize = 4 << 10
	check(t, pruner.tend(t.Context()))
	write(t, restored, 1, "a branch from a record that is gone")
	flush(t, restored)
	report := examine(t, original, audit.VerifyOptions{})
	if len(report.Faults) > 0 || len(report.Chains) != 3 || !report.Chains[0].Pruned {
		t.Fatalf("got %v, %+v", report.Faults, report.Chains)
	}
	stream, err := f.js.Stream(t.Context(), recordStream)
	check(t, err)
	state := stream.CachedInfo().State
	check(t, stream.Purge(t.Context(), jetstream.WithPurgeSequence(state.FirstSeq+1)))
	if report := examine(t, original, audit.VerifyOptions{}); len(report.Faults) != 1 {
		t.Errorf("after a purge: %v", report.Faults)
	}

	pruner.settings.Audit = config.Audit{StreamMaxAge: config.Duration(time.Nanosecond)}
	check(t, pruner.tend(t.Context()))
	write(t, original, 1, "new")
	flush(t, original)
	if report := examine(t, original, audit.VerifyOptions{}); len(report.Faults) > 0 || report.Chains[0].First != 23 {
		t.Errorf("after pruning by age: %v, %+v", report.Faults, report.Chains)
	}
}

func TestAStreamLosesNothingAtItsLimitAndLittleMoreThanItMustBeyond(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	machine, pruner := f.machine(t), gatherer{js: f.js, settings: f.machine(t)}
	write(t, machine, 200, strings.Repeat("x", 1000))
	flush(t, machine)
	sizeUnder := func(limit uint64) uint64 {
		pruner.settings.Audit.StreamMaxSize = config.Size(limit)
		check(t, pruner.tend(t.Context()))
		if report := examine(t, machine, audit.VerifyOptions{}); len(report.Faults) > 0 {
			t.Errorf("under a limit of %d: %v", limit, report.Faults)
		}
		stream, err := f.js.Stream(t.Context(), recordStream)
		check(t, err)
		return stream.CachedInfo().State.Bytes
	}
	whole := sizeUnder(0)
	if size := sizeUnder(whole); size != whole {
		t.Errorf("at its limit, %d bytes became %d", whole, size)
	}
	for _, limit := range []uint64{whole - 1, whole / 20} {
		if size := sizeUnder(limit); size > limit || size < limit/2 {
			t.Errorf("a limit of %d left %d bytes", limit, size)
		}
	}
	sizeUnder(1 << 10) // less than one record
}

func TestByDefaultNoOtherMachinesRecordIsRemoved(t *testing.T) {
	t.Parallel()
	g := gatherer{settings: machineOn(t, "")}
	g.settings.Audit.Host = "here"
	info := &jetstream.StreamInfo{State: jetstream.StreamState{Msgs: 1, Bytes: defaultStreamSize, FirstTime: time.Now().AddDate(-1, 0, 0)}}
	r := g.retentionOf(info)
	if r.before.IsZero() || r.excess > 0 || r.spares(recordSubject+"here.x", audit.Checkpoint{}) || !r.spares(recordSubject+"runner.x", audit.Checkpoint{Log: "00"}) {
		t.Errorf("embedded: %+v", r)
	}
	g.settings.NATS.URL = "nats://127.0.0.1"
	if r := g.retentionOf(info); !r.before.IsZero() || r.excess > 0 || g.full(info) == "" {
		t.Errorf("on an existing NATS: %+v, and %q", r, g.full(info))
	}
}

func TestStalledShippingFailsTheHealthCheckUntilItGoesOn(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	machine := f.machine(t)
	write(t, machine, 1, "fits")
	flush(t, machine)
	limit := func(maxBytes int64) {
		stream, err := f.js.Stream(t.Context(), recordStream)
		check(t, err)
		settings := stream.CachedInfo().Config
		settings.MaxBytes = maxBytes
		_, err = f.js.UpdateStream(t.Context(), settings)
		check(t, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	awaitHealth := func(wanted string) {
		for body := []byte{}; !bytes.Contains(body, []byte(wanted)); time.Sleep(20 * time.Millisecond) {
			if ctx.Err() != nil {
				t.Fatalf("the health check says %q, not %q", body, wanted)
			}
			if endpoint, err := service.Running(machine); err == nil {
				response, err := http.Get("http://" + endpoint.HTTP + "/healthz")
				check(t, err)
				body, _ = io.ReadAll(response.Body)
				check(t, response.Body.Close())
			}
		}
	}
	limit(1 << 10)
	write(t, machine, 1, strings.Repeat("x", 2<<10))
	machine.Service.HTTP = "127.0.0.1:0"
	serve(t, machine)
	awaitHealth("raise its max_bytes")
	limit(-1)
	awaitHealth("ok\n")
	eachArrivedOnce(t, machine)
}

func TestACollectionOfTheFirstFormatIsReadAndNoLineCanGoUnseen(t *testing.T) {
	t.Parallel()
	var lines [][]byte
	for line, err := range audit.Read("testdata/formats/v1-collection.jsonl") {
		check(t, err)
		lines = append(lines, bytes.Clone(line.Data))
	}
	for dropped := -1; dropped < len(lines); dropped++ {
		kept := slices.Delete(slices.Clone(lines), max(0, dropped), dropped+1)
		collection, err := OpenCollection(audit.Scan(bytes.NewReader(bytes.Join(kept, []byte("\r\n"))), "export"))
		check(t, err)
		options := audit.VerifyOptions{Several: true}
		check(t, Expect(&options, collection.Held, nil))
		_, err = audit.Verify(collection.Records(), options)
		if collection.Close(); dropped < 0 && (err != nil || len(options.Pruned) != 1) || (collection.Fault() == nil) != (dropped < 0) {
			t.Errorf("without line %d: %v, %v", dropped+1, err, collection.Fault())
		}
	}
}
