package bundle

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

func TestAnyOneLoginFollows(t *testing.T) {
	t.Parallel()
	private, public := newKeyPair()
	logins, users := t.TempDir(), ""
	for _, role := range service.Roles() {
		users += role.ServerEntry(must(service.NewLogin(filepath.Join(logins, string(role)))))
	}
	shared := testnats.Start(t, "authorization { timeout: 30, users: [\n"+users+"] }")
	with := func(table string, role service.Role) machine {
		return newMachine(t, public, fmt.Sprintf("follow = true\n[nats]\nurl = %q\n%s\nnkey = %q", shared.URL, table, filepath.Join(logins, string(role))))
	}
	machines := map[service.Role]machine{}
	for _, role := range service.Roles() {
		machines[role] = with("[nats."+string(role)+"]", role)
	}
	machines[service.Broker].serve(t)
	publish := func(m machine, revision uint64) error {
		return Publish(t.Context(), must(config.Load(m.Dirs)), must(sample(revision).Build(private)))
	}
	must(0, publish(machines[service.Approver], 1))
	must(0, publish(machines[service.Broker], 2))
	for _, m := range []machine{machines[service.Requester], with("", service.Requester)} {
		if err := publish(m, 3); !errors.Is(err, errNoPublisher) {
			t.Errorf("a requester publishes, with %v", err)
		}
	}
	// The broker's service takes it with no command's help.
	await(t, func() bool {
		b, err := InForce(must(config.Load(machines[service.Broker].Dirs)))
		return err == nil && b.Revision == 2
	})
	for _, m := range machines {
		await(t, func() bool { return m.revision(t) == 2 })
	}
}

func TestTheBucketsReplicasAreRaisedAndNeverLowered(t *testing.T) {
	t.Parallel()
	private, public := newKeyPair()
	url := testnats.StartCluster(t, "")[0].URL
	conn := must(nats.Connect(url))
	defer conn.Close()
	js := must(jetstream.New(conn))
	await(t, func() bool { // until the cluster has a leader, a call is left unanswered
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "READY", Replicas: 3})
		return err == nil
	})
	replicas := func() int {
		if stream, err := js.Stream(t.Context(), "KV_"+bucketName); err == nil {
			return stream.CachedInfo().Config.Replicas
		}
		return 0
	}
	low := newMachine(t, public, fmt.Sprintf("[nats]\nurl = %q", url))
	publish := func(revision uint64) {
		packed := must(sample(revision).Build(private))
		await(t, func() bool { return Publish(t.Context(), must(config.Load(low.Dirs)), packed) == nil })
	}
	low.serve(t)
	publish(1)
	stop := newMachine(t, public, fmt.Sprintf("[nats]\nurl = %q\nreplicas = 3", url)).serve(t)
	await(t, func() bool { return replicas() == 3 })
	stop()
	publish(2)
	await(t, func() bool { return replicas() > 0 })
	if got := replicas(); got != 3 {
		t.Errorf("a broker that is set to 1 left %d replicas", got)
	}
}
