package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/role"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/service/server"
)

// The test binary is its own service, as any program that embeds the library is.
func init() { role.Take(role.Table{role.Service: func() int { return Spawned(nil, server.Start) }}) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newHome(t *testing.T, settings string) *config.Config {
	t.Helper()
	home := filepath.Join(t.TempDir(), strings.Repeat("long-", 40))
	dirs := config.Dirs{Home: home, System: home + "/etc", User: home + "/config", State: home + "/state"}
	if err := statefile.Replace(dirs.UserFile(), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg := must(config.Load(dirs))
	t.Cleanup(func() {
		if endpoint, err := Running(cfg); err == nil && endpoint.OnDemand {
			must(Stop(context.Background(), cfg))
		}
	})
	return cfg
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	if !await(t.Context(), time.Minute, done) {
		t.Fatalf("it never happened that %s", what)
	}
}

func serveHere(t *testing.T, cfg *config.Config, options Options) *Endpoint {
	t.Helper()
	options.NATS = server.Start
	done := make(chan error, 1)
	go func() { done <- Serve(t.Context(), cfg, options) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	eventually(t, "the service ran here", func() bool {
		endpoint, err := Running(cfg)
		return err == nil && endpoint.PID == os.Getpid()
	})
	return must(Running(cfg))
}

func TestRacingCallersStartOneService(t *testing.T) {
	t.Parallel()
	cfg := newHome(t, "")
	pids := make([]int, 12)
	var callers sync.WaitGroup
	for i := range pids {
		callers.Go(func() { pids[i] = must(Start(t.Context(), cfg)).PID })
	}
	callers.Wait()
	for _, pid := range pids {
		if pid != pids[0] {
			t.Fatalf("several services started: %v", pids)
		}
	}
	must(Stop(t.Context(), cfg))
	if birthOf(pids[0]) != "" {
		t.Error("Stop returned before the process was gone")
	}
	if _, err := Stop(t.Context(), cfg); !errors.Is(err, ErrNotRunning) {
		t.Errorf("stopping again gives %v", err)
	}
}

func TestServeTakesOverFromAServiceThatIsStillStarting(t *testing.T) {
	t.Parallel()
	cfg := newHome(t, "")
	must(0, os.MkdirAll(string(filesOf(cfg)), 0o700))
	must(spawn(cfg))
	eventually(t, "it took the lock", filesOf(cfg).occupied)
	serveHere(t, cfg, Options{})
}

func TestLookingForTheServiceCreatesNothing(t *testing.T) {
	t.Parallel()
	cfg := newHome(t, "")
	if _, err := ConnectIfRunning(t.Context(), cfg, Requester); !errors.Is(err, ErrNotRunning) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(cfg.Dirs.State); err == nil {
		t.Error("the state directory was made")
	}
}

func TestTheServiceInheritsNoDescriptorAndNoSecret(t *testing.T) {
	t.Setenv("DEPLOY_TOKEN", "hunter2")
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	leaked := must(syscall.Dup(int(writer.Fd()))) // without close-on-exec, as a shell leaves it
	endpoint := must(Start(t.Context(), newHome(t, "")))
	if err := errors.Join(writer.Close(), syscall.Close(leaked), reader.SetDeadline(time.Now().Add(time.Minute))); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("the pipe stays open: %v", err)
	}
	if env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", endpoint.PID)); strings.Contains(string(env), "hunter2") {
		t.Error("the service has the caller's secret")
	}
}

func TestAConnectionRestartsAKilledService(t *testing.T) {
	t.Parallel()
	cfg := newHome(t, "")
	conn := must(Connect(t.Context(), cfg, Requester))
	defer conn.Close()
	first := must(Running(cfg))
	if err := syscall.Kill(first.PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the connection came back", func() bool { return conn.Stats().Reconnects > 0 && conn.IsConnected() })
	if must(Running(cfg)).PID == first.PID {
		t.Error("the pid is the same")
	}
}

func TestAnIdleServiceLeaves(t *testing.T) {
	t.Parallel()
	cfg := newHome(t, "[service]\nidle = '300ms'")
	endpoint := must(Start(t.Context(), cfg))
	eventually(t, "it left", func() bool { return birthOf(endpoint.PID) == "" })
}

func TestTheServiceLeavesWithItsHome(t *testing.T) {
	t.Parallel()
	cfg := newHome(t, "")
	endpoint := must(Start(t.Context(), cfg))
	if err := os.Rename(cfg.Dirs.State, cfg.Dirs.State+".old"); err != nil {
		t.Fatal(err)
	}
	eventually(t, "it left", func() bool { return birthOf(endpoint.PID) == "" })
}

func TestOnlyANewerBuildReplacesTheService(t *testing.T) {
	t.Parallel()
	cfg := newHome(t, "")
	first := must(Start(t.Context(), cfg))
	startAgainst := func(age time.Duration, file, node string) int {
		first.Build.Modified, first.Build.File, first.Node = thisBuild().Modified.Add(-age), file, node
		if err := filesOf(cfg).writeEndpoint(first); err != nil {
			t.Fatal(err)
		}
		return must(Start(t.Context(), cfg)).PID
	}
	if startAgainst(-time.Hour, "other", "") != first.PID {
		t.Error("an older build replaced the service")
	}
	if startAgainst(time.Hour, thisBuild().File, "") != first.PID {
		t.Error("touching the executable replaced the service")
	}
	if startAgainst(time.Hour, "other", "build") != first.PID {
		t.Error("a caller ended a node")
	}
	if startAgainst(time.Hour, "other", "") == first.PID || birthOf(first.PID) != "" {
		t.Error("a newer build left the service running")
	}
}

func TestAHastyCallerDoesNotKillAServiceThatIsSlowToLeave(t *testing.T) {
	t.Parallel()
	cfg := newHome(t, "")
	endpoint := must(Start(t.Context(), cfg))
	if err := syscall.Kill(endpoint.PID, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	err := terminate(ctx, filesOf(cfg), endpoint)
	if !errors.Is(err, context.DeadlineExceeded) || syscall.Kill(endpoint.PID, syscall.SIGCONT) != nil {
		t.Errorf("got %v, and the service is %q", err, birthOf(endpoint.PID))
	}
}

func TestVersionsOutrankTheAgeOfTheFile(t *testing.T) {
	t.Parallel()
	earlier, later := time.Unix(1, 0), time.Unix(2, 0)
	for _, pair := range [][2]Build{
		{{Version: "1.9.0", Modified: later}, {Version: "v1.10.0", Modified: earlier}},
		{{Version: "v1.2.0-rc.1", Modified: later}, {Version: "v1.2.0", Modified: earlier}},
		{{Version: "v1.2.0", Modified: earlier}, {Version: "v1.2.0-5-g1a2b3c4-dirty", Modified: later}},
		{{Version: "9876543", Modified: earlier}, {Version: "1234567", Modified: later}},
		{{Version: "devel", Modified: earlier}, {Version: "devel", Modified: later}},
	} {
		if old, recent := pair[0], pair[1]; old.newerThan(recent) || !recent.newerThan(old) || old.newerThan(old) {
			t.Errorf("%v does not come before %v", old, recent)
		}
	}
}

func TestATakenPortIsLeftToItsOwner(t *testing.T) {
	t.Parallel()
	cfg := newHome(t, "")
	first := must(Start(t.Context(), cfg))
	must(Stop(t.Context(), cfg))
	if other, err := net.Listen("tcp", strings.TrimPrefix(first.URL, "nats://")); err == nil {
		defer other.Close()
	}
	conn := must(Connect(t.Context(), cfg, Broker))
	defer conn.Close()
	if must(Running(cfg)).Port == first.Port {
		t.Error("the port is shared")
	}
}

func TestOnlyAdmittedLoginsGetIn(t *testing.T) {
	t.Parallel()
	cfg := newHome(t, "")
	url := serveHere(t, cfg, Options{}).URL
	seed := filepath.Join(t.TempDir(), "ui.nk")
	publicKey := must(NewLogin(seed))
	getsIn := func(options ...nats.Option) bool {
		conn, err := nats.Connect(url, append(options, nats.Timeout(time.Minute))...)
		conn.Close()
		return err == nil
	}
	login := must(nats.NkeyOptionFromSeed(seed))
	if !strings.HasPrefix(url, "nats://127.0.0.1:") || getsIn() || getsIn(login) {
		t.Fatalf("%s is open to strangers", url)
	}
	must(Admit(cfg, publicKey, Approver))
	if !getsIn(login) {
		t.Error("an admitted login is refused")
	}
	if getsIn(nats.Nkey(publicKey, func([]byte) ([]byte, error) { return make([]byte, 64), nil })) {
		t.Error("the public key alone gets in")
	}
}

func TestRolesCannotUseEachOthersSubjects(t *testing.T) {
	t.Parallel()
	cfg := newHome(t, "")
	serveHere(t, cfg, Options{})
	for role, forbidden := range map[Role][]string{
		Requester: {"pub guardexec.approval.vote.1", "pub guardexec.approval.list", "pub guardexec.approval.resolved.1",
			"pub $JS.API.INFO", "pub guardexec.store.1", "sub _INBOX.>", "sub guardexec.approval.requested.*", "sub guardexec.audit.>"},
		Approver: {"pub guardexec.approval.submit.1", "pub guardexec.approval.requested.1", "pub guardexec.audit.h.e",
			"pub $JS.API.INFO", "sub _INBOX.>", "sub guardexec.approval.vote.*", "sub guardexec.store.>"},
		Auditor: {"pub guardexec.fleet.report", "pub guardexec.approval.list", "pub guardexec.approval.get.1", "pub guardexec.approval.vote.1", "pub guardexec.approval.submit.1",
			"pub guardexec.audit.h.e", "pub guardexec.checkpoint.h.l", "pub guardexec.pruned.l", "pub guardexec.policy.publish", "pub guardexec.node.survey",
			"pub $JS.API.INFO", "sub _INBOX.>", "sub guardexec.approval.requested.*", "sub guardexec.job.>", "sub guardexec.history.read"},
		Broker: {"sub _INBOX.>"},
	} {
		for _, attempt := range forbidden {
			conn := must(Connect(t.Context(), cfg, role))
			if verb, subject, _ := strings.Cut(attempt, " "); verb == "sub" {
				must(conn.SubscribeSync(subject))
			} else if err := conn.Publish(subject, nil); err != nil {
				t.Fatal(err)
			}
			if err := conn.Flush(); err != nil || !errors.Is(conn.LastError(), nats.ErrPermissionViolation) {
				t.Errorf("the %s may %s (%v)", role, attempt, err)
			}
			conn.Close()
		}
	}
}

func TestAFailingTaskIsRunAgainAndShowsInHealth(t *testing.T) {
	t.Parallel()
	mended := make(chan struct{})
	task := Task{Name: "flaky", Run: func(ctx context.Context, instance *Instance) error {
		select {
		case <-mended:
		default:
			panic("not yet")
		}
		must(instance.Connect(ctx, Broker))
		instance.Export(Metric{Name: "guardexec_things_total", Help: "Things.", Value: func() float64 { return 3 }})
		<-ctx.Done()
		return nil
	}}
	address := serveHere(t, newHome(t, ""), Options{Tasks: []Task{task}, HTTP: "127.0.0.1:0"}).HTTP
	answers := func(path string, status int, text string) func() bool {
		return func() bool {
			response, err := http.Get("http://" + address + path)
			if err != nil {
				return false
			}
			defer response.Body.Close()
			return response.StatusCode == status && strings.Contains(string(must(io.ReadAll(response.Body))), text)
		}
	}
	eventually(t, "health failed", answers("/healthz", 503, "flaky: panic: not yet"))
	close(mended)
	eventually(t, "the metric showed", answers("/metrics", 200, "# TYPE guardexec_things_total counter\nguardexec_things_total 3\n"))
	eventually(t, "health recovered", answers("/healthz", 200, "ok"))
}

func TestAStoredLoginIsAdmitted(t *testing.T) {
	t.Parallel()
	auth := authenticator{files: "testdata/formats/v1"}
	if role, known := auth.roleOf("UAM7IRALPX653LX7Q25WO7D6B6CTSGY7VK4K4JZLNPZXGUGE4EDSBHS3"); !known || role != Auditor {
		t.Errorf("got %q, %t", role, known)
	}
}

func TestALoginOfALaterVersionIsRefusedAndNamedOnce(t *testing.T) {
	t.Parallel()
	cfg := newHome(t, "")
	publicKey := must(NewLogin(filepath.Join(t.TempDir(), "ui.nk")))
	path := must(Admit(cfg, publicKey, Approver))
	if err := CheckIssuedLogins(cfg); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{`{"v":2,"role":"approver"}`: "has version 2", `{"role":["a"],"v":3}`: "has version 3", `{"v":1`: "damaged"} {
		must(0, os.WriteFile(path, []byte(text), 0o600))
		var log strings.Builder
		auth := authenticator{files: filesOf(cfg), log: slog.New(slog.NewTextHandler(&log, nil))}
		for range 2 {
			if _, known := auth.roleOf(publicKey); known {
				t.Errorf("%s gets in", text)
			}
		}
		if err := CheckIssuedLogins(cfg); err == nil || !strings.Contains(err.Error(), want) || strings.Count(log.String(), want) != 1 {
			t.Errorf("%s: %v, and the log has: %s", text, err, &log)
		}
	}
}

func TestAStoredEndpointOpensUnlessItIsFromTheFuture(t *testing.T) {
	t.Parallel()
	if endpoint := must(files("testdata/formats/v1").readEndpoint()); endpoint.PID != 4242 || endpoint.Port != 34065 || !endpoint.OnDemand {
		t.Errorf("got %+v", endpoint)
	}
	future := files(t.TempDir())
	if err := future.writeEndpoint(&Endpoint{Version: formatVersion + 1}); err != nil {
		t.Fatal(err)
	}
	if _, err := future.readEndpoint(); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}
