package fleet

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/testing/testnats"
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

func requester(name, key string) string {
	return fmt.Sprintf("[[requesters]]\nname = %q\nkey = %q\n", name, key)
}

func newHome(t testing.TB, settings string) *config.Config {
	dir := t.TempDir()
	return configure(config.Dirs{Home: dir, System: dir + "/none", User: dir, State: dir + "/state"}, settings)
}

func configure(dirs config.Dirs, settings string) *config.Config {
	must(0, statefile.Replace(dirs.UserFile(), []byte(settings), 0o600))
	return must(config.Load(dirs))
}

func runService(t testing.TB, cfg *config.Config) {
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { must(0, service.Serve(ctx, cfg, service.Options{Tasks: Tasks()})) })
	t.Cleanup(func() { cancel(); serving.Wait() })
}

// await returns the machines by name, once the condition holds.
func await(t testing.TB, cfg *config.Config, holds func(map[string]Machine) bool) map[string]Machine {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		machines, err := List(t.Context(), cfg)
		byName := map[string]Machine{}
		for _, machine := range machines {
			byName[machine.Name] = machine
		}
		if err == nil && holds(byName) {
			return byName
		} else if time.Now().After(deadline) {
			t.Fatalf("gave up waiting, with %.2000s, %v", fmt.Sprintf("%+v", byName), err)
		}
	}
}

func TestAMachineOnItsOwnListsItselfWithoutAService(t *testing.T) {
	t.Parallel()
	cfg := newHome(t, "")
	machines := must(List(t.Context(), cfg))
	if len(machines) != 1 || machines[0].Name != must(os.Hostname()) || machines[0].State != Active || !strings.HasPrefix(machines[0].Policy, "sha256:") {
		t.Errorf("got %+v", machines)
	}
	if service.HasRun(cfg) {
		t.Error("it started the service")
	}
}

func TestMachinesReportThemselvesAndNoOther(t *testing.T) {
	t.Parallel()
	logins, users := t.TempDir(), ""
	entry := func(name string, role service.Role) string {
		return role.ServerEntry(must(service.NewLogin(filepath.Join(logins, name))))
	}
	for _, role := range service.Roles() {
		users += entry(string(role), role)
	}
	users += strings.ReplaceAll(entry("old", service.Approver), "guardexec.fleet.", "guardexec.other.")
	shared := testnats.Start(t, "authorization { timeout: 30, users: [\n"+users+"] }")
	login := func(role service.Role, name string) string {
		return fmt.Sprintf("[nats]\nurl = %q\n[nats.%s]\nnkey = %q\n", shared.URL, role, filepath.Join(logins, name))
	}
	laptop := newHome(t, login(service.Requester, "requester"))
	laptopKey := sshkey.Of(must(identity.RequesterKey(laptop)))
	must(0, auditlog.Append(t.Context(), &config.Config{Dirs: laptop.Dirs, Audit: laptop.Audit}, audit.Record{Event: audit.PolicyChanged}))
	lists := requester("laptop", laptopKey) + requester("silent", sshkey.Of(keyOf("silent"))) + requester("gone", sshkey.Of(keyOf("gone"))) +
		fmt.Sprintf("[approvals]\nrevoked_keys = [%q]\n", sshkey.Of(keyOf("gone")))
	runService(t, newHome(t, login(service.Broker, "broker")+lists))
	runService(t, laptop)

	auditor := newHome(t, login(service.Auditor, "auditor")+lists)
	machines := await(t, auditor, func(machines map[string]Machine) bool { return machines["laptop"].State == Active })
	honest := machines["laptop"]
	if honest.Version == "" || honest.Policy != must(policyDigest(laptop)) || honest.Unshipped != 1 || !honest.Listed {
		t.Errorf("the laptop is %+v", honest)
	}
	if machines["silent"].State != Unreported || machines["silent"].LastSeen != nil || machines["gone"].State != Removed {
		t.Errorf("got %+v", machines)
	}

	conn := must(service.Connect(t.Context(), laptop, service.Requester))
	defer conn.Close()
	claim := Report{Host: "laptop", Version: "forged"}
	borrowed, respelled := sign(claim, keyOf("other")), sign(claim, keyOf("gone"))
	borrowed.Key, respelled.Key = laptopKey, respelled.Key+" comment"
	for code, reports := range map[string][]signed{
		wire.Invalid:    {borrowed, respelled, sign(Report{Host: strings.Repeat("x", maxReportBytes)}, keyOf("other"))},
		wire.Ineligible: {sign(claim, keyOf("gone"))},
	} {
		for _, report := range reports {
			if _, err := call[struct{}](t.Context(), conn, reportSubject, report); !wire.Refused(err, code) {
				t.Errorf("%.80s: got %v, want %s", report.Report, err, code)
			}
		}
	}
	must(call[struct{}](t.Context(), conn, reportSubject, sign(claim, keyOf("other"))))
	approver := newHome(t, login(service.Approver, "approver")+lists)
	machines = await(t, approver, func(machines map[string]Machine) bool { return machines["laptop (unlisted)"].Version == "forged" })
	if machines["laptop"].Version != honest.Version {
		t.Errorf("the laptop is now %+v", machines["laptop"])
	}

	if _, err := List(t.Context(), laptop); !errors.Is(err, errNoReader) {
		t.Errorf("a requester lists the fleet, with %v", err)
	}
	old := newHome(t, login(service.Approver, "old"))
	if _, err := List(t.Context(), old); err == nil || !strings.Contains(err.Error(), `add "guardexec.fleet.list"`) {
		t.Errorf("a login without the subject gets %v", err)
	}
}

// fill stores so many machines, beside the sample of the stored format, on a NATS with small messages.
func fill(t testing.TB, machines int) (*config.Config, jetstream.JetStream) {
	url := testnats.Start(t, "max_payload: 65536").URL
	reader := newHome(t, fmt.Sprintf("[nats]\nurl = %q\n[service]\nbroker = false\n", url))
	conn := must(nats.Connect(url))
	t.Cleanup(conn.Close)
	js := must(jetstream.New(conn))
	kept := must(js.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: bucketName, MaxBytes: bucketBytes}))
	sample := must(os.ReadFile("testdata/formats/v1/report.json"))
	must(kept.Put(t.Context(), "sample", sample))
	must(0, kept.Delete(t.Context(), "deleted"))
	var one sighting
	must(0, json.Unmarshal(sample, &one))
	for i := range machines {
		one.Key, one.Report.Host = fmt.Sprint("key ", i), fmt.Sprint("host-", i)
		must(js.PublishAsync(fmt.Sprintf("$KV.%s.%d", bucketName, i), must(json.Marshal(one)), jetstream.WithStallWait(time.Minute)))
	}
	<-js.PublishAsyncComplete()
	s := &store{js: js, settings: reader}
	must(0, errors.Join(answer(t.Context(), conn, listSubject, s.list), answer(t.Context(), conn, reportSubject, s.put), conn.Flush()))
	return reader, js
}

func TestALaterReportIsNotPassedOver(t *testing.T) {
	t.Parallel()
	reader, js := fill(t, 0)
	must(js.Publish(t.Context(), "$KV."+bucketName+".later", []byte(`{"v":2,"report":[]}`)))
	if _, err := (&store{js: js, settings: reader}).list(t.Context(), query{}); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func TestManyMachinesArePaged(t *testing.T) {
	t.Parallel()
	reader, js := fill(t, 1000)
	machines := await(t, reader, func(map[string]Machine) bool { return true })
	if len(machines) != 1001 {
		t.Errorf("got %d machines", len(machines))
	}
	if got := machines["laptop"]; got.State != Quiet || got.Bundle != 7 || got.Unshipped != 3 || got.ShortPolicy() != "50d858e0985e" || len(got.Agents) != 1 {
		t.Errorf("the sample is %+v", got)
	}

	// Unlisted keys cannot take the room of listed ones.
	info := must(js.Stream(t.Context(), "KV_"+bucketName)).CachedInfo()
	info.Config.MaxBytes = int64(info.State.Bytes) * 3 / 2
	must(js.UpdateStream(t.Context(), info.Config))
	configure(reader.Dirs, requester("listed", sshkey.Of(keyOf("listed"))))
	if _, err := call[struct{}](t.Context(), js.Conn(), reportSubject, sign(Report{}, keyOf("unlisted"))); !wire.Refused(err, wire.Limit) {
		t.Errorf("an unlisted key gets %v", err)
	}
	must(call[struct{}](t.Context(), js.Conn(), reportSubject, sign(Report{}, keyOf("listed"))))
}

func BenchmarkListTenThousand(b *testing.B) {
	reader, _ := fill(b, 10_000)
	for b.Loop() {
		if got := len(must(List(b.Context(), reader))); got != 10_001 {
			b.Fatalf("got %d machines", got)
		}
	}
}
