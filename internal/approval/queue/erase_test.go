package queue

import (
	"bytes"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/guardexec/guardexec/broker"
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
