package jobs

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
)

func newSettings(t *testing.T) *config.Config {
	t.Helper()
	dirs, err := config.FindDirs(environ.List{"HOME=" + t.TempDir()}, config.Dirs{System: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	settings, err := config.Load(dirs)
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func create(t *testing.T, settings *config.Config, job Job) *Owner {
	t.Helper()
	host, err := Create(t.Context(), settings, job, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { host.orders.Close() })
	return host
}

func TestTheFirstFormatStillOpensAndANewerOneIsRefused(t *testing.T) {
	settings := newSettings(t)
	if err := os.CopyFS(settings.Dirs.JobsDir(), os.DirFS("testdata/formats/v1")); err != nil {
		t.Fatal(err)
	}
	table := Open(settings, "", "42")
	page, err := table.Read(t.Context(), "0a1b", 0)
	if err != nil || page.Text != "FAIL\n" || page.Dropped != 512 || page.Next != 517 || *page.Job.ExitCode != 2 {
		t.Fatalf("page %+v, %v", page, err)
	}
	if err := os.WriteFile(filepath.Join(settings.Dirs.JobsDir(), "0a1b2c3d", "job.json"), []byte(`{"v":2}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := table.Get(t.Context(), "0a1b"); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Errorf("a newer format gives %v", err)
	}
}

func TestADamagedJobDoesNotHideTheOthers(t *testing.T) {
	settings := newSettings(t)
	damaged, sound := create(t, settings, Job{}), create(t, settings, Job{})
	if err := os.WriteFile(damaged.dir.path("job.json"), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if list, err := OpenAll(settings).List(t.Context()); err != nil || len(list) != 1 || list[0].ID != sound.ID() {
		t.Errorf("list %+v, %v", list, err)
	}
	if _, err := OpenAll(settings).Get(t.Context(), damaged.ID()); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("the damaged job gives %v", err)
	}
}

func TestAJobIsReachedOnlyFromItsOwnSession(t *testing.T) {
	settings := newSettings(t)
	inSession, inNone := create(t, settings, Job{Agent: "a", Session: "1"}), create(t, settings, Job{Agent: "a"})
	for _, test := range []struct {
		job            *Owner
		agent, session string
		reached        bool
	}{
		{inSession, "", "1", true}, {inSession, "a", "2", false}, {inSession, "a", "", false},
		{inNone, "a", "", true}, {inNone, "", "", true}, {inNone, "b", "", false}, {inNone, "a", "1", false},
	} {
		if _, err := Open(settings, test.agent, test.session).Get(t.Context(), test.job.ID()); (err == nil) != test.reached {
			t.Errorf("agent %q, session %q, job %+v: %v", test.agent, test.session, test.job.job, err)
		}
	}
}

func TestAFullTableDropsItsOldestFinishedJobAndNeverARunningOne(t *testing.T) {
	settings := newSettings(t)
	settings.Jobs.Max = 3
	running, oldest, newer := create(t, settings, Job{}), create(t, settings, Job{}), create(t, settings, Job{})
	newer.Finish(Outcome{Status: "completed"})
	oldest.Finish(Outcome{Status: "completed"})
	create(t, settings, Job{})
	if list, _ := OpenAll(settings).List(t.Context()); len(list) != 3 || list[0].ID != running.ID() || list[1].ID != newer.ID() {
		t.Errorf("list %+v", list)
	}
	create(t, settings, Job{})
	if _, err := Create(t.Context(), settings, Job{}, nil); err == nil || !strings.Contains(err.Error(), "jobs.max") {
		t.Errorf("a fourth running job gives %v", err)
	}
}

func TestAJobWhoseProcessIsGoneHasFailed(t *testing.T) {
	settings := newSettings(t)
	host := create(t, settings, Job{PID: os.Getpid()}) // a living process, as after reuse
	host.orders.Close()
	if job, err := OpenAll(settings).Kill(t.Context(), host.ID()); err != nil || job.Failure != "aborted" {
		t.Errorf("job %+v, %v", job, err)
	}
}

func TestALogKeepsItsEndAndItsOffsets(t *testing.T) {
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(base, "")
		log := logWriter{dir: folder(dir), partSize: 16}
		defer log.close()
		var all []byte
		for _, data := range rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 0, 40), 0, 6).Draw(t, "writes") {
			_, _ = log.Write(data)
			all = append(all, data...)
		}
		offset := rapid.IntRange(0, len(all)).Draw(t, "offset")
		data, start, err := log.dir.read(int64(offset), 100)
		if err != nil || !bytes.Equal(data, all[start:]) || len(data) > 32 || len(data) < min(16, len(all)-offset) {
			t.Fatalf("of %d bytes from %d: %d from %d, %v", len(all), offset, len(data), start, err)
		}
	})
}

func TestAFloodOfMatchesIsCountedNotSent(t *testing.T) {
	a := newAnnouncer(newSettings(t), Job{})
	defer close(a.events)
	matcher := lineMatcher{texts: []string{"error"}, found: a.match}
	_, _ = matcher.Write(bytes.Repeat([]byte("an error, error\nfine\n"), 1000))
	if a.suppressed > 1000-matchBurst || a.suppressed == 0 {
		t.Errorf("%d of 1000 suppressed", a.suppressed)
	}
}

func TestStoredJobsThatWaitedForApprovalOpen(t *testing.T) {
	settings := newSettings(t)
	if err := os.CopyFS(settings.Dirs.JobsDir(), os.DirFS("testdata/formats/v1")); err != nil {
		t.Fatal(err)
	}
	list, err := Open(settings, "", "43").List(t.Context())
	if err != nil || len(list) != 2 {
		t.Fatalf("list %+v, %v", list, err)
	}
	// The pending one has lost its process, as after a reboot.
	if lost := list[0]; lost.Live() || lost.Approval.ID != "3f9a1c2e" || !strings.Contains(lost.Reason, "Nothing ran") {
		t.Errorf("the pending job is %+v", lost)
	}
	if denied := list[1]; denied.Status != "denied" || denied.Approval.Reason != "not today" {
		t.Errorf("the denied job is %+v", denied)
	}
}
