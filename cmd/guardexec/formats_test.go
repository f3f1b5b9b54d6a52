package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// The sample's requests and records age out by design, so it is their sequence
// numbers, and the checkpoint, that show the store to have opened.
func TestTheServiceOpensAVersionOneJetStreamStore(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	dirs, err := config.FindDirs(user.Env, config.Dirs{System: t.TempDir()})
	if err != nil || os.MkdirAll(dirs.State, 0o700) != nil {
		t.Fatalf("making the state directory: %v", err)
	}
	if output, err := exec.Command("tar", "-xzf", "testdata/formats/v1/jetstream.tar.gz", "-C", dirs.State).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	_, id := user.Ask(t, "-c", "deploy")
	user.Must(t, "approve", id)

	settings, err := config.Load(dirs)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := service.ConnectIfRunning(t.Context(), settings, service.Broker)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	store, err := jetstream.New(conn)
	if err != nil {
		t.Fatal(err)
	}
	for name, atLeast := range map[string]uint64{"GUARDEXEC_APPROVALS": 3, "GUARDEXEC_AUDIT": 5, "GUARDEXEC_CHECKPOINTS": 1} {
		stream, err := store.Stream(t.Context(), name)
		if err != nil || stream.CachedInfo().State.LastSeq < atLeast {
			t.Fatalf("%s has lost its messages: %v", name, err)
		}
		if name == "GUARDEXEC_CHECKPOINTS" {
			if first, err := stream.GetMsg(t.Context(), 1); err != nil || !strings.Contains(string(first.Data), "1e86c65522ca31d1") {
				t.Errorf("the stored checkpoint: %+v, %v", first, err)
			}
		}
	}
}
