package queue

import (
	"bytes"
	"context"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/wire"
)

func (b *fixture) diskHolds(entry broker.Entry) (found bool) {
	stored := []byte(base64.StdEncoding.EncodeToString(entry.Signed.Bytes))
	_ = filepath.WalkDir(b.dir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		found = found || bytes.Contains(data, stored)
		return nil
	})
	return found
}

func TestNoStateOfAnOldRequestIsLeftOnTheDisk(t *testing.T) {
	t.Parallel()
	b := newFixture(t, 1)
	live, queue := b.submit(nil), b.brokers[0]
	old := b.request(func(r *broker.Request) {
		r.Command, r.Expires = "mysql -phunter2", time.Now().Add(-afterlife-time.Minute)
	})
	old.Status = broker.Status{Version: 1, ID: old.Request.ID, Digest: old.Signed.Digest(), State: broker.Pending}
	if err := queue.store.save(t.Context(), record{Entry: old}); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); b.diskHolds(old) || !b.diskHolds(live); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the disk holds the old request: %t, and the live one: %t", b.diskHolds(old), b.diskHolds(live))
		}
	}
}

// overtaken is a stream from which another sweep erases each message first.
type overtaken struct{ jetstream.Stream }

func (s overtaken) SecureDeleteMsg(ctx context.Context, seq uint64) error {
	if err := s.Stream.SecureDeleteMsg(ctx, seq); err != nil {
		return err
	}
	return s.Stream.SecureDeleteMsg(ctx, seq)
}

func TestTwoSweepsMayEraseOneRequest(t *testing.T) {
	t.Parallel()
	b := newFixture(t, 1)
	id, own := b.submit(nil).Request.ID, b.brokers[0].store
	slower := store{js: own.js, stream: overtaken{own.stream}}
	if err := slower.erase(t.Context(), id, must(own.load(t.Context(), id)).seq); err != nil {
		t.Error(err)
	}
	if _, err := own.load(t.Context(), id); !wire.Refused(err, wire.NotFound) {
		t.Errorf("afterwards: %v", err)
	}
}
