package auditlog

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	embedded "github.com/guardexec/guardexec/internal/service/server"
	"github.com/guardexec/guardexec/internal/testing/testbin"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fleet is a NATS server and one broker.
type fleet struct {
	options server.Options
	server  *server.Server
	js      jetstream.JetStream
}

func newFleet(t *testing.T) *fleet {
	f := &fleet{options: server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true}}
	f.start(t)
	t.Cleanup(f.stop)
	broker := f.machine(t)
	broker.Service.Broker = true
	serve(t, broker)
	conn, err := nats.Connect(f.server.ClientURL(), nats.ReconnectWait(20*time.Millisecond), nats.MaxReconnects(-1))
	check(t, err)
	t.Cleanup(conn.Close)
	f.js, err = jetstream.New(conn)
	check(t, err)
	return f
}

func (f *fleet) start(t *testing.T) {
	var err error
	f.server, err = server.NewServer(f.options.Clone())
	check(t, err)
	f.server.Start()
	if !f.server.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	f.options.Port = f.server.Addr().(*net.TCPAddr).Port
}

func (f *fleet) stop() {
	f.server.Shutdown()
	f.server.WaitForShutdown()
}

func (f *fleet) machine(t *testing.T) *config.Config { return machineOn(t, f.server.ClientURL()) }

func machineOn(t *testing.T, url string) *config.Config {
	dir := t.TempDir()
	settings, err := config.Load(config.Dirs{Home: dir, System: dir, User: dir, State: dir})
	check(t, err)
	settings.NATS.URL, settings.Service.Broker = url, false
	return settings
}

func serve(t *testing.T, settings *config.Config) {
	var running sync.WaitGroup
	running.Go(func() {
		if err := service.Serve(t.Context(), settings, service.Options{NATS: embedded.Start, Tasks: Tasks()}); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
}

func write(t *testing.T, settings *config.Config, count int, command string) {
	t.Helper()
	for range count {
		check(t, Log(settings).Append(t.Context(), audit.Record{Event: audit.CommandAllowed, Command: command}))
	}
}

func flush(t *testing.T, settings *config.Config) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := Flush(ctx, settings)
	check(t, err)
}

// holdsExactly relies on Verify, which refuses a gap and a duplicate.
func holdsExactly(t *testing.T, machines ...*config.Config) {
	t.Helper()
	options := audit.VerifyOptions{Several: true}
	for _, machine := range machines {
		head, err := Log(machine).Head()
		check(t, err)
		options.Checkpoints = append(options.Checkpoints, head)
	}
	report, err := VerifyFleet(t.Context(), machines[0], &options)
	check(t, err)
	for _, bad := range report.Faults {
		t.Error(bad)
	}
}

func TestMachinesCatchUpAfterAnOutageWithNoGapOrDuplicate(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	one, other := f.machine(t), f.machine(t)
	serve(t, one)
	write(t, one, 5, "before")
	write(t, other, 5, "before")
	flush(t, other)
	f.stop()
	write(t, one, 80, "during")
	write(t, other, 2, strings.Repeat("\x01", 100<<10))
	f.start(t)
	flush(t, other)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	arrived := 0
	for entry, err := range (audit.Filter{}).Select(Fleet(ctx, one, FleetOptions{Follow: true})) {
		check(t, err)
		if entry.Command == "during" {
			if arrived++; arrived == 80 {
				break
			}
		}
	}
	holdsExactly(t, one, other)
}

func isCurrent(info *jetstream.StreamInfo, replicas int) bool {
	return info.Cluster != nil && info.Cluster.Leader != "" && len(info.Cluster.Replicas) == replicas-1 &&
		!slices.ContainsFunc(info.Cluster.Replicas, func(peer *jetstream.PeerInfo) bool { return !peer.Current })
}

func TestAClusterKeepsEachRecordOnceWhenItsLeaderDiesDuringShipping(t *testing.T) {
	t.Parallel()
	servers := testnats.StartCluster(t, "")
	url := strings.Join([]string{servers[0].URL, servers[1].URL, servers[2].URL}, ",")
	broker, one, other := machineOn(t, url), machineOn(t, url), machineOn(t, url)
	broker.Service.Broker = true
	serve(t, broker)
	write(t, one, 5, "before")
	flush(t, one)

	conn, err := nats.Connect(url)
	check(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	check(t, err)
	// The streams began with one replica, and a broker that is set to three raises both.
	raiser := gatherer{js: js, settings: machineOn(t, url)}
	raiser.settings.NATS.Replicas = 3
	var stream jetstream.Stream
	for _, name := range []string{checkpointStream, recordStream} {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
			if stream, err = js.Stream(t.Context(), name); err == nil && isCurrent(stream.CachedInfo(), 3) {
				break
			} else if err = raiser.tend(t.Context()); time.Now().After(deadline) {
				t.Fatalf("%s lacks replicas: %v", name, err)
			}
		}
	}
	leader, err := strconv.Atoi(stream.CachedInfo().Cluster.Leader)
	check(t, err)
	arrivals, err := conn.SubscribeSync(recordSubject + ">")
	check(t, err)
	check(t, conn.Flush())

	write(t, one, 150, "during")
	write(t, other, 150, "during")
	serve(t, one)
	serve(t, other)
	for range 20 {
		_, err = arrivals.NextMsg(time.Minute)
		check(t, err)
	}
	servers[leader].Kill()
	flush(t, one)
	flush(t, other)
	holdsExactly(t, one, other)
}

func TestAnAllowedCommandGetsShippedWithNoServiceRunning(t *testing.T) {
	t.Parallel()
	f, user := newFleet(t), testbin.NewUser(t)
	user.Write(t, ".config/guardexec/config.toml", "[nats]\nurl = '"+f.server.ClientURL()+"'\n[service]\nbroker = false\n")
	finished, err := f.js.Conn().SubscribeSync("guardexec.audit.*.exec.finished")
	check(t, err)
	check(t, f.js.Conn().Flush())
	check(t, user.Command("run", "-c", "true").Run())
	_, err = finished.NextMsg(time.Minute)
	check(t, err)
}

func TestAShipperThatLostItsPlaceRepeatsNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	machine := f.machine(t)
	write(t, machine, 2, "first")
	flush(t, machine)
	stale, err := os.ReadFile(cursorPath(machine))
	check(t, err)
	write(t, machine, 2, "second")
	flush(t, machine)

	// Another flush would prove nothing while JetStream still remembers the ids.
	head, err := Log(machine).Head()
	check(t, err)
	for _, cursor := range [][]byte{stale, nil} {
		check(t, os.WriteFile(cursorPath(machine), cursor, 0o600))
		search := turn{js: f.js, settings: machine, log: Log(machine)}
		if _, err := search.locate(t.Context()); err != nil || search.shipped.Checkpoint != head {
			t.Errorf("from %q the broker found %+v, %v", cursor, search.shipped, err)
		}
	}

	check(t, f.js.DeleteStream(t.Context(), recordStream))
	flush(t, machine)
	holdsExactly(t, machine)
}

func TestFlushLeavesASignedCheckpointAndNoticesACutTail(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	machine := f.machine(t)
	write(t, machine, 1, "kept")
	start, err := os.ReadFile(Log(machine).Path())
	check(t, err)
	write(t, machine, 1, "cut")
	flush(t, machine)

	consumer, err := f.js.OrderedConsumer(t.Context(), checkpointStream, jetstream.OrderedConsumerConfig{})
	check(t, err)
	published, err := consumer.Next()
	check(t, err)
	if checkpoint, err := audit.OpenCheckpoint(published.Data(), published.Headers().Get(keyHeader)); err != nil || checkpoint.Seq != 2 {
		t.Errorf("got %+v, %v", checkpoint, err)
	}

	check(t, os.WriteFile(Log(machine).Path(), start, 0o600))
	if _, err := Flush(t.Context(), machine); !errors.Is(err, errDiverged) {
		t.Errorf("got %v", err)
	}
	check(t, os.Remove(filepath.Join(machine.Dirs.AuditDir(), "reached.json")))
	if _, err := audit.Verify(Log(machine).Lines(0), audit.VerifyOptions{Reached: Reached(machine)}); err == nil {
		t.Error("the log verifies although the shipper has seen more of it")
	}
}
