package bundle

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/service"
	embedded "github.com/guardexec/guardexec/internal/service/server"
)

// machine is a home that trusts one key.
type machine struct{ config.Dirs }

func newMachine(t *testing.T, key PublicKey, settings string) machine {
	dir := t.TempDir()
	m := machine{config.Dirs{Home: dir, System: dir + "/none", User: dir, State: dir + "/state"}}
	m.write("key.pub", []byte(key.pem))
	m.write("config.toml", []byte("[policy]\nkeys = [\"key.pub\"]\n"+settings))
	return m
}

func (m machine) write(name string, data []byte) {
	must(0, statefile.Replace(filepath.Join(m.Home, name), data, 0o600))
}

// revision is that of the bundle in force after a refresh, or 0.
func (m machine) revision(t *testing.T) uint64 {
	if b, err := InForce(must(LoadConfig(t.Context(), m.Dirs))); err == nil {
		return b.Revision
	}
	return 0
}

func (m machine) events() string {
	var events []string
	for entry, err := range (audit.Filter{Event: "policy"}).Select(auditlog.Log(must(config.Load(m.Dirs))).Lines(0)) {
		events = append(events, string(must(entry, err).Event))
	}
	return strings.Join(events, " ")
}

func TestTheLastGoodBundleStaysAndEachUpdateIsAuditedOnce(t *testing.T) {
	t.Parallel()
	private, public := newKeyPair()
	m := newMachine(t, public, `bundle = "b.tar.gz"`)
	different := sample(5)
	different.People = ""
	for _, step := range []struct {
		packed []byte
		want   uint64
	}{
		{must(sample(5).Build(private)), 5},
		{must(sample(5).Build(private)), 5},
		{must(sample(4).Build(private)), 5},
		{must(different.Build(private)), 5},
		{rewrite(must(sample(6).Build(private)), without(".signatures.json")), 5},
		{must(sample(6).Build(private)), 6},
	} {
		m.write("b.tar.gz", step.packed)
		var racers sync.WaitGroup
		for range 3 {
			racers.Go(func() {
				if got := m.revision(t); got != step.want {
					t.Errorf("revision %d is in force, want %d", got, step.want)
				}
			})
		}
		racers.Wait()
	}
	if got, want := m.events(), "policy.changed policy.refused policy.refused policy.refused policy.changed"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestABundlesPeopleJoinTheConfigurationAtOnce(t *testing.T) {
	t.Parallel()
	private, public := newKeyPair()
	m := newMachine(t, public, "bundle = \"b.tar.gz\"\n[[approvers]]\nname = \"local\"")
	m.write("b.tar.gz", must(sample(1).Build(private)))
	if approvers := must(LoadConfig(t.Context(), m.Dirs)).Approvers; len(approvers) != 2 || approvers[1].Name != "approver" {
		t.Errorf("got %+v", approvers)
	}
	clashing := sample(2)
	clashing.People = "[[approvers]]\nname = \"LOCAL\""
	m.write("b.tar.gz", must(clashing.Build(private)))
	if got := m.revision(t); got != 1 {
		t.Errorf("revision %d is in force, and would break the configuration", got)
	}
}

func TestAServiceTakesABundleFromItsFileThoughNoCommandIsJudged(t *testing.T) {
	t.Parallel()
	private, public := newKeyPair()
	m := newMachine(t, public, "bundle = \"b.tar.gz\"\n")
	m.serve(t)
	m.write("b.tar.gz", must(sample(1).Build(private)))
	await(t, func() bool { return len(must(config.Load(m.Dirs)).Approvers) == 1 })
}

func TestRemovingAKeyEndsItsBundle(t *testing.T) {
	t.Parallel()
	stolen, stolenPublic := newKeyPair()
	fresh, freshPublic := newKeyPair()
	m := newMachine(t, stolenPublic, `bundle = "b.tar.gz"`)
	m.write("b.tar.gz", must(sample(999).Build(stolen)))
	before := m.revision(t)
	m.write("key.pub", []byte(freshPublic.pem))
	between := m.revision(t)
	m.write("b.tar.gz", must(sample(2).Build(fresh)))
	if after := m.revision(t); before != 999 || between != 0 || after != 2 {
		t.Errorf("the revisions were %d, %d and %d", before, between, after)
	}
}

func TestStateFromANewerBuildIsAnError(t *testing.T) {
	t.Parallel()
	_, public := newKeyPair()
	m := newMachine(t, public, `bundle = "b.tar.gz"`)
	must(0, statefile.Replace(m.BundleFile(), []byte(`{"v": 2}`), 0o600))
	if _, err := LoadConfig(t.Context(), m.Dirs); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Errorf("got %v", err)
	}
}

func TestAFollowerTakesWhatIsPublishedAndKeepsItThroughAnOutage(t *testing.T) {
	t.Parallel()
	private, public := newKeyPair()
	m := newMachine(t, public, "follow = true\nrefresh = \"1h\"")
	settings, ctx, stop := must(config.Load(m.Dirs)), t.Context(), m.serve(t)

	for _, revision := range []uint64{1, 2} {
		must(0, Publish(ctx, settings, must(sample(revision).Build(private))))
		await(t, func() bool { return m.revision(t) == revision })
	}
	for want, packed := range map[string][]byte{
		"older":      must(sample(1).Build(private)),
		"not signed": rewrite(must(sample(3).Build(private)), without(".signatures.json")),
	} {
		if err := Publish(ctx, settings, packed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if got, want := m.events(), "policy.changed policy.changed policy.refused policy.refused"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	stop()
	must(0, os.Remove(m.BundleFile()+".asked"))
	if got := m.revision(t); got != 2 {
		t.Errorf("revision %d is in force during an outage", got)
	}
}

func TestAMachineWithNoServiceFollowsASharedNATS(t *testing.T) {
	t.Parallel()
	shared := must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: t.TempDir(), NoSigs: true, NoLog: true}))
	shared.Start()
	t.Cleanup(shared.Shutdown)
	if !shared.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	private, public := newKeyPair()
	url := "\n[nats]\nurl = \"" + shared.ClientURL() + "\""
	broker, follower := newMachine(t, public, url), newMachine(t, public, "follow = true\nrefresh = \"1ms\""+url)
	broker.serve(t)
	if got := follower.revision(t); got != 0 {
		t.Fatalf("revision %d is in force before any was published", got)
	}
	for _, revision := range []uint64{1, 2} {
		must(0, Publish(t.Context(), must(config.Load(broker.Dirs)), must(sample(revision).Build(private))))
		await(t, func() bool { return follower.revision(t) == revision })
	}
}

// serve runs the machine's service until stop is called or the test ends.
func (m machine) serve(t *testing.T) (stop func()) {
	settings := must(config.Load(m.Dirs))
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { must(0, service.Serve(ctx, settings, service.Options{NATS: embedded.Start, Tasks: Tasks()})) })
	stop = func() { cancel(); serving.Wait() }
	t.Cleanup(stop)
	await(t, func() bool { _, err := service.Running(settings); return err == nil })
	return stop
}

func await(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting")
		}
	}
}
