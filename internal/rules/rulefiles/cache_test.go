package rulefiles

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestTheCacheKeepsOnlySettledFilesAndSeesADisguisedChange(t *testing.T) {
	t.Parallel()
	path, longAgo := filepath.Join(t.TempDir(), "a.rego"), time.Unix(1e9, 0)
	write := func(text string) stamp {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, longAgo, longAgo); err != nil {
			t.Fatal(err)
		}
		written, _ := stampOf(path)
		return written
	}
	var cache textCache
	first := write("one")
	changed := time.Unix(first.changed.Unix())
	if _, err := cache.read(path, changed.Add(time.Second)); err != nil || len(cache.texts) != 0 {
		t.Fatalf("a file that was just changed is kept (%v)", err)
	}
	if _, err := cache.read(path, changed.Add(time.Minute)); err != nil || len(cache.texts) != 1 {
		t.Fatalf("a settled file is not kept (%v)", err)
	}
	// The file did not really settle, so its clock may not have ticked yet.
	for write("two") == first {
		time.Sleep(time.Millisecond)
	}
	if got, err := cache.read(path, time.Now()); err != nil || got.text != "two" {
		t.Errorf("got %q (%v) after a change that kept the size and mtime", got.text, err)
	}
}
