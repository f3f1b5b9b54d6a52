package soak

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/rules/warm"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

var (
	machinesFlag = flag.Int("machines", 0, "machines on the cluster (default 4, or 200 with -full)")
	requestsFlag = flag.Int("requests", 0, "requests on the cluster (default 200, or 100,000 with -full)")
	killsFlag    = flag.Int("kills", 0, "leaders to kill (default 1, or 4 with -full)")
)

const auditStream, approvalStream = "GUARDEXEC_AUDIT", "GUARDEXEC_APPROVALS"

// fleet is one run on a cluster.
type fleet struct {
	t        *testing.T
	dir      string
	log      *slog.Logger
	policies warm.Cache

	servers []testnats.Server
	// admin runs the broker, and asks for nothing.
	admin    *machine
	js       jetstream.JetStream
	machines []*machine
	// burst is how many requests in a row come from one machine, as an agent's do.
	burst int
	// The leaver votes beside the stayer until they are removed.
	stayer, leaver *person
	restored       *machine

	witness witness
	figures figures
}

func TestATeamRunsNothingUnapprovedOrTwiceAndLosesNoRecord(t *testing.T) {
	machines, requests, kills := 4, 200, 1
	if *full {
		machines, requests, kills = 200, 100_000, 4
	}
	machines, requests, kills = max(3, cmp.Or(*machinesFlag, machines)), cmp.Or(*requestsFlag, requests), cmp.Or(*killsFlag, kills)
	// One heap for hundreds of machines would otherwise be collected most of the time.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	f := newFleet(t, machines)
	f.burst = min(50, max(1, requests/machines))

	// Each event has its share of the requests going on around it.
	var restore func()
	events := []func(){func() { restore = f.backUp() }}
	for kill := range kills {
		events = append(events, func() { f.killLeader([]string{auditStream, approvalStream}[kill%2]) })
		if kill == (kills-1)/2 {
			events = append(events, func() { restore() }, f.remove)
		}
	}
	f.figures.begin(f)
	for i, event := range events {
		f.round(i*requests/len(events), (i+1)*requests/len(events), event)
		f.progress("round %d of %d is over", i+1, len(events))
	}
	f.figures.answered = time.Now()
	for _, m := range f.machines {
		if m != f.leaver.machine {
			m.awaitShipped()
			f.witness.readLog(t, m)
		}
	}
	f.admin.awaitShipped()
	f.witness.readLog(t, f.admin)
	f.figures.end(f)
	f.progress("all is shipped")

	f.checkRecords()
	for _, problem := range f.witness.problems() {
		t.Error(problem)
	}
	f.figures.print(f, requests)
}

// progress tells a slow run from one that hangs.
func (f *fleet) progress(format string, args ...any) {
	f.t.Helper()
	if *full {
		f.t.Logf("at %v: %s", time.Since(f.figures.began).Round(time.Second), fmt.Sprintf(format, args...))
	}
}

func newFleet(t *testing.T, machines int) *fleet {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	// Real machines do not queue for one disk. The servers keep theirs.
	if unix.Mount("tmpfs", dir, "tmpfs", 0, "") == nil {
		t.Cleanup(func() { check(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	}
	log, err := os.Create(filepath.Join(dir, "services.log"))
	check(t, err)
	f := &fleet{t: t, dir: dir, log: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn}))}
	f.figures.began = time.Now()
	f.admin = f.newMachine("admin")
	for i := range machines {
		f.machines = append(f.machines, f.newMachine(fmt.Sprint("member", i)))
	}
	t.Cleanup(func() {
		var stopping sync.WaitGroup
		for _, m := range append(f.machines, f.admin) {
			stopping.Go(m.stop)
		}
		stopping.Wait()
		if said, _ := os.ReadFile(log.Name()); log.Close() == nil && t.Failed() {
			t.Logf("the services' last words:\n%s", said[max(0, len(said)-6000):])
		}
	})
	f.formTeam()
	conn, err := service.Connect(t.Context(), f.admin.config(), service.Broker)
	check(t, err)
	t.Cleanup(conn.Close)
	f.js, err = jetstream.New(conn)
	check(t, err)
	f.stayer, f.leaver, f.restored = f.newPerson(f.machines[0]), f.newPerson(f.machines[1]), f.machines[2]
	f.awaitStream(auditStream, true)
	f.awaitStream(approvalStream, true)
	return f
}

// awaitStream returns once the stream has a leader and, if it is to be whole, three copies that are up to date.
func (f *fleet) awaitStream(name string, whole bool) (info *jetstream.StreamInfo) {
	check(f.t, await(func() error {
		ctx, cancel := context.WithTimeout(f.t.Context(), time.Second)
		defer cancel()
		stream, err := f.js.Stream(ctx, name)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		info = stream.CachedInfo()
		current := 1
		for _, replica := range info.Cluster.Replicas {
			if replica.Current {
				current++
			}
		}
		if info.Cluster.Leader == "" || whole && current != 3 {
			return fmt.Errorf("%s has the leader %q and %d current copies", name, info.Cluster.Leader, current)
		}
		return nil
	}))
	return info
}

// killLeader brings the server back only after the others have gone on without it.
func (f *fleet) killLeader(stream string) {
	leader, err := strconv.Atoi(f.awaitStream(stream, true).Cluster.Leader)
	check(f.t, err)
	f.figures.noteServer(f.servers[leader])
	f.servers[leader].Kill()
	killed := time.Now()
	f.awaitStream(stream, false)
	f.figures.elections = append(f.figures.elections, time.Since(killed).Round(100*time.Millisecond))
	f.mustRun(f.stayer.machine, f.stayer, fmt.Sprint("without-leader-", len(f.figures.elections)))
	f.servers[leader] = f.servers[leader].Restart(f.t)
	f.awaitStream(auditStream, true)
	f.awaitStream(approvalStream, true)
}

// backUp copies a home with one request pending and one approved, and then has both run.
func (f *fleet) backUp() (restore func()) {
	m, backup := f.restored, filepath.Join(f.dir, "backup")
	markers := []string{"approved-in-backup", "pending-in-backup"}
	approved, pending := f.ask(m, markers[0]), f.ask(m, markers[1])
	f.approve(f.stayer, approved, markers[0])
	check(f.t, await(func() error {
		_, err := os.Stat(filepath.Join(m.config().Dirs.State, "approvals", "closed", approved))
		return err
	}))
	m.whileOff(func() { replaceDir(f.t, backup, m.home) })

	// Stopping a service leaves the tickets good.
	f.approve(f.stayer, pending, markers[1])
	for _, marker := range markers {
		f.redeem(m, marker)
	}
	return func() {
		m.whileOff(func() {
			f.witness.readLog(f.t, m)
			replaceDir(f.t, m.home, backup)
		})
		for _, marker := range markers {
			if f.ask(m, marker) == "" {
				f.t.Errorf("after the restore, %s does not ask again", marker)
			}
		}
		f.mustRun(m, f.stayer, "after-restore")
	}
}

// remove puts a member out whose service and voting connection stay open.
func (f *fleet) remove() {
	m := f.leaver.machine
	f.mustRun(f.stayer.machine, f.leaver, "approved-by-leaver")
	f.leaver.gone.Lock()
	m.on.Lock() // neither is unlocked, so the traffic passes them by
	bait := f.ask(f.stayer.machine, "for-the-removed")
	entry, err := f.leaver.get(bait)
	check(f.t, err)
	m.awaitShipped()
	f.witness.readLog(f.t, m)

	f.removeFromTeam(m)
	f.witness.readLastWords(f.t, m)
	ctx, cancel := context.WithTimeout(f.t.Context(), 3*time.Second)
	defer cancel()
	var tries sync.WaitGroup
	tries.Go(func() {
		if _, err := f.leaver.client.Vote(ctx, bait, entry.Allow().Sign(f.leaver.key)); err == nil {
			f.t.Error("a removed member's vote was taken")
		}
	})
	tries.Go(func() {
		for _, err := range auditlog.Fleet(ctx, m.config(), auditlog.FleetOptions{}) {
			if err == nil {
				f.t.Error("a removed member reads the team's log")
			}
			break
		}
	})
	// The witness is not told of this one, so its records must not arrive.
	result := m.Permit(ctx, api.Request{Command: "deploy by-the-removed", WaitMs: new(int64(0))}, api.AuthorizeOptions{})
	tries.Wait()
	if result.Status == api.StatusAuthorized {
		f.witness.run("by-the-removed")
	}
	check(f.t, await(func() error {
		queue, err := f.stayer.client.Pending(f.t.Context())
		for _, entry := range queue {
			if strings.Contains(entry.Request.Command, "by-the-removed") {
				f.t.Error("a removed member's request is in the queue")
			}
		}
		return err
	}))
	f.ask(f.stayer.machine, "for-the-removed")
	f.awaitFollowed(m)
}
