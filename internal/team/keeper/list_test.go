package keeper

import (
	"bytes"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/wire"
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

	_, err := wire.Call[bool](t.Context(), conn, &nats.Msg{Subject: team.ApplySubject})
	if now := must(stored.Get(t.Context(), listKey)).Value(); !bytes.Equal(now, later) || err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v; the list is untouched: %t", err, bytes.Equal(now, later))
	}
}
