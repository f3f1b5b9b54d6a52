package statefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestOneOfManyCreatorsWins(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "file")
	var wins atomic.Int32
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			if err := Create(path, []byte("x"), 0o600); err == nil {
				wins.Add(1)
			} else if !errors.Is(err, fs.ErrExist) {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if entries, _ := os.ReadDir(filepath.Dir(path)); wins.Load() != 1 || len(entries) != 1 {
		t.Errorf("%d wins and %d files, want one of each", wins.Load(), len(entries))
	}
}

func TestReplaceSwapsContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := errors.Join(Replace(path, []byte("old"), 0o600), Replace(path, []byte("new"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(path); string(got) != "new" {
		t.Errorf("got %q", got)
	}
}

func TestLockGivesUpAndIsFreeAfterUnlock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	unlock, err := Lock(t.Context(), path, time.Second)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Lock(t.Context(), path, 5*time.Millisecond); !errors.Is(err, ErrLocked) {
		t.Fatalf("second lock: %v", err)
	}
	unlock()
	if unlock, err = Lock(t.Context(), path, time.Minute); err != nil {
		t.Fatal(err)
	}
	unlock()
}

func TestThoseWhoGiveUpOnALockDoNotPileUp(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	unlock, err := Lock(t.Context(), path, time.Second)
	if err != nil {
		t.Fatal(err)
	}
	const attempts = 40
	before := runtime.NumGoroutine()
	for range attempts {
		if _, err := Lock(t.Context(), path, time.Millisecond); !errors.Is(err, ErrLocked) {
			t.Fatal(err)
		}
	}
	if left := runtime.NumGoroutine() - before; left > attempts/2 {
		t.Errorf("%d are still waiting, each with a thread and a descriptor", left)
	}
	time.AfterFunc(10*time.Millisecond, unlock)
	again, err := Lock(t.Context(), path, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	again()
}
