package keeper

import (
	"bytes"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/team"
)

func TestABrokerLeavesAListOfALaterFormatAlone(t *testing.T) {
	boss := founded(t)
	boss.invite("alice") // which waits until the list is stored
	cfg := boss.config()
	conn := must(service.ConnectIfRunning(t.Context(), cfg, service.Broker))
	defer conn.Close()
	stored := must(must(jetstream.New(conn)).KeyValue(t.Context(), bucketName))
	key := must(identity.Load(cfg.Dirs.TeamDir().SigningKey(), nil))
	later := must((&team.Document{Version: team.Version + 1}).Sign(key)).Pack()
	must(stored.Put(t.Context(), listKey, later))

	reply := must(conn.Request(team.ApplySubject, nil, patience)).Data
	if now := must(stored.Get(t.Context(), listKey)).Value(); !bytes.Equal(now, later) || !bytes.Contains(reply, []byte("upgrade")) {
		t.Errorf("got %s; the list is untouched: %t", reply, bytes.Equal(now, later))
	}
}
