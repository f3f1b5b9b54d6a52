package export

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func machine(t *testing.T, url string) *config.Config {
	dir := t.TempDir()
	settings, err := config.Load(config.Dirs{Home: dir, System: dir, User: dir, State: dir})
	check(t, err)
	settings.NATS.URL, settings.Service.Broker = url, false
	return settings
}

func write(t *testing.T, settings *config.Config, commands string) {
	t.Helper()
	for command := range strings.FieldsSeq(commands) {
		check(t, auditlog.Log(settings).Append(t.Context(), audit.Record{Event: audit.CommandAllowed, Command: command}))
	}
}

// smallDisk is a file that takes only so many more bytes, if room is not negative.
type smallDisk struct {
	*os.File
	room int
}

func (d *smallDisk) Write(data []byte) (int, error) {
	if d.room < 0 || len(data) <= d.room {
		return d.File.Write(data)
	}
	count, _ := d.File.Write(data[:d.room])
	return count, syscall.ENOSPC
}

// collector appends each command and a space to a file.
type collector struct {
	Export
	disk     *smallDisk
	warnings string
}

func newCollector(t *testing.T, settings *config.Config) *collector {
	file, err := os.OpenFile(filepath.Join(t.TempDir(), "out"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	check(t, err)
	t.Cleanup(func() { check(t, file.Close()) })
	c := &collector{disk: &smallDisk{file, -1}}
	c.Export = Export{
		Settings: settings, Fleet: settings.NATS.External(), Cursor: file.Name() + ".cursor", Out: c.disk, Filter: audit.Filter{Event: "command"},
		Render: func(out io.Writer, entry *audit.Entry) error {
			_, err := io.WriteString(out, entry.Command+" ")
			return err
		},
		Warn: func(format string, args ...any) { c.warnings += fmt.Sprintf(format, args...) },
	}
	return c
}

func (c *collector) want(t *testing.T, ending, warning string) {
	t.Helper()
	before, err := os.ReadFile(c.disk.Name())
	check(t, err)
	c.warnings = ""
	check(t, c.Run(t.Context()))
	after, err := os.ReadFile(c.disk.Name())
	check(t, err)
	if got := string(after[len(before):]); got != ending || !strings.Contains(c.warnings, warning) || warning == "" && c.warnings != "" {
		t.Fatalf("got %q and the warning %q, want %q and %q", got, c.warnings, ending, warning)
	}
}

func TestAFailedWriteLeavesNoGapAndNoRepeat(t *testing.T) {
	t.Parallel()
	settings := machine(t, "")
	write(t, settings, "one two three")
	const all = "head one two three "
	for room := range len(all) {
		c := newCollector(t, settings)
		c.Header, c.disk.room = []byte("head "), room
		if c.Run(t.Context()) == nil {
			t.Fatalf("%d bytes were enough", room)
		}
		c.disk.room = -1
		check(t, c.Run(t.Context()))
		if got, _ := os.ReadFile(c.disk.Name()); string(got) != all {
			t.Fatalf("with room for %d: %q", room, got)
		}
	}
}

func TestWhatWentIntoABrokenPipeIsWrittenAgain(t *testing.T) {
	t.Parallel()
	settings := machine(t, "")
	write(t, settings, "one two")
	c := newCollector(t, settings)
	reader, writer, err := os.Pipe()
	check(t, err)
	defer writer.Close()
	defer reader.Close()
	if c.Out = (&smallDisk{writer, len("one t")}); c.Run(t.Context()) == nil {
		t.Fatal("it did not fail")
	}
	c.Out = c.disk
	c.want(t, "one two ", "twice")
	c.want(t, "", "")
}

func TestACursorMayBeALinkButNotTheOutput(t *testing.T) {
	t.Parallel()
	settings := machine(t, "")
	write(t, settings, "one")
	c := newCollector(t, settings)
	target := c.Cursor
	if c.Cursor = c.disk.Name(); c.Run(t.Context()) == nil {
		t.Fatal("the output was taken for the cursor")
	}
	c.Cursor = target + ".link"
	check(t, os.Symlink(filepath.Base(target), c.Cursor))
	c.want(t, "one ", "")
	c.Cursor = target
	c.want(t, "", "")
}

func TestALocalExportFollowsRotationPruningAndARestore(t *testing.T) {
	t.Parallel()
	settings := machine(t, "")
	settings.Audit.FileSize = 1 << 10
	c := newCollector(t, settings)
	c.want(t, "", "")
	write(t, settings, "a b c d e f")
	c.want(t, "a b c d e f ", "")
	c.want(t, "", "")

	restored := machine(t, "")
	check(t, os.CopyFS(restored.Dirs.AuditDir(), os.DirFS(settings.Dirs.AuditDir())))
	write(t, settings, "g h")
	c.want(t, "g h ", "")
	write(t, restored, "i j k l m")
	c.Settings = restored
	c.want(t, "i j k l m ", "restored")

	restored.Audit.FileSize, restored.Audit.MaxSize = 1<<10, 1<<10
	write(t, restored, strings.Repeat("x ", 20))
	check(t, c.Run(t.Context()))
	if !strings.Contains(c.warnings, "removed, by retention") {
		t.Errorf("it warns %q", c.warnings)
	}
	write(t, restored, "z")
	c.want(t, "z ", "")
}

func TestAFleetsExportTakesLateRecordsAndSaysWhatItCannot(t *testing.T) {
	t.Parallel()
	url := testnats.Start(t, "").URL
	broker, early, late := machine(t, url), machine(t, url), machine(t, url)
	broker.Service.Broker = true
	var serving sync.WaitGroup
	serving.Go(func() { _ = service.Serve(t.Context(), broker, service.Options{Tasks: auditlog.Tasks()}) })
	t.Cleanup(serving.Wait)
	ship := func(settings *config.Config, commands string) {
		write(t, settings, commands)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := auditlog.Flush(ctx, settings)
		check(t, err)
	}
	conn, err := nats.Connect(url)
	check(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	check(t, err)

	c := newCollector(t, early)
	write(t, late, "late")
	c.Filter.Since = time.Now()
	ship(early, "a b")
	c.want(t, "a b ", "")
	ship(late, "")
	c.want(t, "late ", "")
	c.want(t, "", "")

	ship(early, "lost c")
	stream, err := js.Stream(t.Context(), "GUARDEXEC_AUDIT")
	check(t, err)
	check(t, stream.Purge(t.Context(), jetstream.WithPurgeKeep(1)))
	c.want(t, "c ", "messages 4 to 4")
	check(t, js.DeleteStream(t.Context(), "GUARDEXEC_AUDIT"))
	ship(late, "d")
	c.want(t, "late d ", "replaced")
}

func TestCursorsOfTheFirstFormatAreReadAndOthersRefused(t *testing.T) {
	t.Parallel()
	settings := machine(t, "")
	check(t, os.CopyFS(settings.Dirs.AuditDir(), os.DirFS("../../../audit/testdata/formats/v1")))
	c := newCollector(t, settings)
	c.Filter, c.Render = audit.Filter{}, func(out io.Writer, entry *audit.Entry) error { _, err := fmt.Fprint(out, entry.Seq); return err }
	sample, err := os.ReadFile("testdata/formats/v1/log.cursor")
	check(t, err)
	check(t, os.WriteFile(c.Cursor, sample, 0o600))
	c.want(t, "45", "")
	if stored, err := loadCursor("testdata/formats/v1/fleet.cursor", ofFleet); err != nil || stored.Message != 12 || stored.Stream.IsZero() || stored.Sum == "" {
		t.Errorf("got %+v, %v", stored, err)
	}
	for text, wanted := range map[string]string{`{"v":2}`: "upgrade", "notes": "not an export's cursor", `{"v":1,"source":"fleet"}`: "with --fleet"} {
		check(t, os.WriteFile(c.Cursor, []byte(text), 0o600))
		if err := c.Run(t.Context()); err == nil || !strings.Contains(err.Error(), wanted) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
