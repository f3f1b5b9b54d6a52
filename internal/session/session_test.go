package session

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/policy"
)

func newStore(t *testing.T, keep time.Duration) Store {
	return Store{Config: &config.Config{Dirs: config.Dirs{State: t.TempDir()}, Policy: config.Policy{KeepMarks: config.Duration(keep)}}}
}

func batch(ago time.Duration, name string) Batch {
	return Batch{Time: time.Now().Add(-ago).UTC().Format(time.RFC3339), Marks: []policy.Mark{{Name: name, Layer: "user"}}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAVersionOneSessionOpensAndEachProjectSeesItsOwn(t *testing.T) {
	const id, century = "bot@/home/user/project", 100 * 365 * 24 * time.Hour
	store := newStore(t, century)
	sample, err := os.ReadFile("testdata/formats/v1/session.json")
	must(t, err)
	must(t, statefile.Replace(store.path(id), sample, 0o600))
	users := policy.Marks{"deleted": {"2026-03-01T09:00:00Z", "2026-03-01T09:05:00Z"}}
	for project, want := range map[string]map[string]policy.Marks{
		"/home/user/project": {"user": users, "project": {"private": {"2026-03-01T09:01:00Z"}}},
		"/home/user/other":   {"user": users},
	} {
		view := scope.View{Config: store.Config, Session: id, Project: project}
		got, err := Viewer{Operator: view, View: view}.Recall(Batch{})
		must(t, err)
		if diff := cmp.Diff(want, got.Layers); diff != "" {
			t.Errorf("%s: %s", project, diff)
		}
	}
}

func TestMarksExpireAndTheirFilesAreSwept(t *testing.T) {
	store := newStore(t, time.Hour)
	session, err := store.Load("old")
	must(t, err)
	must(t, session.Add(batch(time.Minute, "kept")))
	must(t, session.Add(batch(2*time.Hour, "kept")))
	must(t, session.Add(batch(2*time.Hour, "gone")))
	must(t, store.Save(session))
	session, err = store.Load("old")
	must(t, err)
	if marks := session.Layers[0].Marks; len(marks) != 1 || len(marks["kept"]) != 1 {
		t.Errorf("got %v", marks)
	}

	must(t, os.Chtimes(store.path("old"), time.Time{}, time.Now().Add(-2*time.Hour)))
	for i := 0; session.ID == "old" || store.stripe(session.ID) != store.stripe("old"); i++ {
		session.ID = fmt.Sprint(i)
	}
	must(t, store.Save(session))
	if files := store.files(); len(files) != 1 || files[0] != store.path(session.ID) {
		t.Errorf("got %v", files)
	}
}

func TestMarksAreBoundedWithoutSheddingAName(t *testing.T) {
	session := new(Session)
	newest := batch(0, "0")
	must(t, session.Add(newest))
	for range MaxTimes {
		must(t, session.Add(batch(time.Hour, "0")))
	}
	if times := session.Layers[0].Marks["0"]; len(times) != MaxTimes || times[MaxTimes-1] != newest.Time {
		t.Errorf("%d times, the last %s", len(times), times[len(times)-1])
	}
	for i := range MaxNames {
		must(t, session.Add(batch(0, fmt.Sprint(i))))
	}
	if err := session.Add(batch(0, "one more")); err == nil || !strings.Contains(err.Error(), "session clear") {
		t.Errorf("got %v", err)
	}
}

func TestADamagedSessionRefusesUntilItIsCleared(t *testing.T) {
	store := newStore(t, time.Hour)
	for _, text := range []string{
		"", "{}", "null", `{"v":1,"id":"a b","layers":[`, `{"v":1,"id":"other","layers":[]}`, `{"v":2,"id":"a b","layers":[]}`,
		`{"v":1,"id":"a b","layers":[{"layer":"user"}]}`, `{"v":1,"id":"a b","layers":[{"layer":"user","marks":{"x":["soon"]}}]}`,
	} {
		must(t, statefile.Replace(store.path("a b"), []byte(text), 0o600))
		if _, err := store.Load("a b"); err == nil || !strings.Contains(err.Error(), "guardexec session clear 'a b'") {
			t.Errorf("%q: %v", text, err)
		}
	}
	if err := store.Clear(t.Context(), "a b", func() error { return os.ErrClosed }); err == nil || len(store.files()) != 1 {
		t.Errorf("cleared without a record: %v", err)
	}
	must(t, store.Clear(t.Context(), "a b", func() error { return nil }))
	_, err := store.Load("a b")
	must(t, err)
}
