package auditlog

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func TestAKilledRunGetsOneEndingAndALiveOneNone(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	aborted := func() int { return strings.Count(user.Must(t, "audit", "export"), `"failure":"aborted"`) }
	caller := user.Command("run", "-c", "echo begun; sleep 300")
	run := testbin.Start(t, caller)
	run.Await(t, "begun")
	user.Must(t, "run", "-c", "true")
	if got := aborted(); got != 0 {
		t.Fatalf("%d endings while it runs", got)
	}
	check(t, caller.Process.Kill())
	run.Wait()
	for range 2 {
		user.Must(t, "run", "-c", "true")
		if got := aborted(); got != 1 {
			t.Fatalf("%d endings after the kill", got)
		}
	}
}

func TestARunOfTheFirstFormatIsEnded(t *testing.T) {
	t.Parallel()
	settings := &config.Config{Dirs: config.Dirs{State: t.TempDir()}}
	check(t, os.CopyFS(settings.Dirs.State, os.DirFS("testdata/formats/v1")))
	EndKilledRuns(t.Context(), settings)
	var ended []string
	for entry, err := range (audit.Filter{Event: "exec.finished"}).Select(Log(settings).Lines(0)) {
		check(t, err)
		ended = append(ended, entry.RequestID+" "+entry.Agent)
	}
	if len(ended) != 1 || ended[0] != "0123456789abcdef bot" {
		t.Errorf("got %q", ended)
	}
}

func TestOnlyTheLatestWorkspacesKeepTheirDigest(t *testing.T) {
	t.Parallel()
	settings := &config.Config{Dirs: config.Dirs{State: t.TempDir()}}
	dir := filepath.Join(settings.Dirs.State, "last-policy")
	check(t, os.Mkdir(dir, 0o700))
	for i := range maxWorkspaces + 10 {
		path := filepath.Join(dir, strconv.Itoa(i))
		check(t, os.WriteFile(path, nil, 0o600))
		check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	}
	NotePolicy(t.Context(), settings, "/project", "one")
	NotePolicy(t.Context(), settings, "/project", "two")
	if left, _ := os.ReadDir(dir); len(left) != maxWorkspaces || Log(settings).Reached().Seq != 1 {
		t.Errorf("%d files are left, and the log is at %+v", len(left), Log(settings).Reached())
	}
}
