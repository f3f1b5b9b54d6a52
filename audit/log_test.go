package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func add(t testing.TB, log *Log, records ...Record) {
	t.Helper()
	check(t, log.Append(t.Context(), records...))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func allowed(command string) Record {
	return Record{Event: CommandAllowed, RequestID: "0123456789abcdef", Command: command, Verdict: "allow"}
}

func filled(t testing.TB, options Options, count int) *Log {
	t.Helper()
	log := Open(t.TempDir(), options)
	for i := range count {
		add(t, log, allowed(fmt.Sprint("echo ", i)))
	}
	return log
}

func content(t testing.TB, log *Log) []byte {
	t.Helper()
	data, err := os.ReadFile(log.Path())
	check(t, err)
	return data
}

func selected(t testing.TB, filter Filter, lines Lines) (records []Record) {
	t.Helper()
	for entry, err := range filter.Select(lines) {
		check(t, err)
		records = append(records, entry.Record)
	}
	return records
}

func verified(t testing.TB, log *Log) *Chain {
	t.Helper()
	chains, err := Verify(log.Lines(0), VerifyOptions{})
	check(t, err)
	return chains[0]
}

func TestProcessesAndGoroutinesShareOneChain(t *testing.T) {
	const processes, goroutines, each = 3, 4, 10
	if dir := os.Getenv("AUDIT_TEST_WRITE_TO"); dir != "" {
		log := Open(dir, Options{FileSize: 8 << 10})
		var writers sync.WaitGroup
		for range goroutines {
			writers.Go(func() {
				for range each {
					if err := log.Append(t.Context(), allowed("true")); err != nil {
						t.Error(err)
					}
				}
			})
		}
		writers.Wait()
		return
	}
	t.Parallel()
	log := Open(t.TempDir(), Options{})
	var children sync.WaitGroup
	for range processes {
		children.Go(func() {
			child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), "AUDIT_TEST_WRITE_TO="+log.dir)
			if output, err := child.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
	children.Wait()
	verified(t, log)
	if got := len(selected(t, Filter{Event: "command"}, log.Lines(0))); got != processes*goroutines*each {
		t.Errorf("%d records", got)
	}
}

func TestALineTornAnywhereIsRecoveredAndNoted(t *testing.T) {
	t.Parallel()
	log := filled(t, Options{}, 1)
	first := len(content(t, log))
	add(t, log, allowed(strings.Repeat("long ", 400)))
	whole := content(t, log)
	for _, size := range []int{1, first - 1, first + 1, first + 200, len(whole) - 2, len(whole) - 1} {
		check(t, os.WriteFile(log.Path(), whole[:size], 0o600))
		forgetReached(t, log) // a write that was cut short never got that far
		add(t, log, allowed("after"))
		kept := uint64(bytes.Count(whole[:size+1], []byte("\n")))
		if chain := verified(t, log); chain.Recovered != 1 || chain.Last != kept+2 {
			t.Errorf("cut at %d: %+v", size, chain)
		}
	}
}

func TestADamagedLineLocksNobodyOutAndStaysForVerify(t *testing.T) {
	t.Parallel()
	log := filled(t, Options{}, 2)
	check(t, os.WriteFile(log.Path(), append(content(t, log), "junk\n"...), 0o600))
	add(t, log, allowed("after"))
	_, err := Verify(log.Lines(0), VerifyOptions{})
	if bad, ok := errors.AsType[*BadRecord](err); !ok || bad.Place != log.Path()+":3" {
		t.Errorf("got %v", err)
	}
}

func TestAFileWithNoRecordInItIsNotRotated(t *testing.T) {
	t.Parallel()
	log := Open(t.TempDir(), Options{MaxAge: time.Hour})
	check(t, os.WriteFile(log.Path(), []byte("junk\n"), 0o600))
	add(t, log, allowed("true"))
}

func TestALogInANewerFormatIsLeftAlone(t *testing.T) {
	t.Parallel()
	log := filled(t, Options{}, 1)
	check(t, os.WriteFile(log.Path(), bytes.Replace(content(t, log), []byte(`"v":1`), []byte(`"v":2`), 1), 0o600))
	if err := log.Append(t.Context(), allowed("true")); !errors.Is(err, errNewer) {
		t.Errorf("got %v", err)
	}
}

func TestALogThatIsADeviceIsRefused(t *testing.T) {
	t.Parallel()
	log := Open(t.TempDir(), Options{})
	check(t, os.Symlink(os.DevNull, log.Path()))
	if err := log.Append(t.Context(), allowed("true")); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("got %v", err)
	}
}

func TestAHugeRequestIsBoundedAndItsCommandKeptWhole(t *testing.T) {
	t.Parallel()
	log := Open(t.TempDir(), Options{})
	record := allowed(strings.Repeat("\x01", commandPart) + strings.Repeat("é", commandPart) + "; the end")
	record.Description = strings.Repeat("d", 20<<10)
	record.Input, _ = json.Marshal(strings.Repeat("i", maxInput))
	record.Findings = slices.Repeat([]Finding{{Rule: "r", Text: strings.Repeat("\x01", 200)}}, 2*maxElements)
	add(t, log, record)

	verified(t, log)
	var command string
	for entry, err := range (Filter{}).Select(log.Lines(0)) {
		check(t, err)
		command += entry.Command
		if len(entry.Line.Data) > maxLine {
			t.Errorf("a line has %d bytes", len(entry.Line.Data))
		}
		if entry.Seq == 1 && !slices.Equal(entry.Cut, []string{"input", "description", "findings"}) {
			t.Errorf("cut is %v", entry.Cut)
		}
	}
	if command != record.Command || len(record.Findings[0].Text) != 200 {
		t.Error("the command was not kept whole, or the caller's record was changed")
	}
}

func TestTheLogHoldsNoTokenAndNoHiddenCharacter(t *testing.T) {
	t.Parallel()
	log := Open(t.TempDir(), Options{})
	record := allowed("tool --password hunter2 \u202e\x1b\xff")
	record.Env = map[string]string{"API_TOKEN": "hunter3"}
	record.Findings = []Finding{{Text: "tool --password hunter2", Reason: "passes hunter2"}}
	record.Input = json.RawMessage(`{"args":["--password","hunter2"],"env":{"API_TOKEN":"hunter3"}}`)
	add(t, log, record)
	if line := string(content(t, log)); strings.Contains(line, "hunter") || !strings.Contains(line, `[masked] \u202e\u001b\\xff`) {
		t.Error(line)
	}
}

func TestRetentionKeepsTheChainVerifiable(t *testing.T) {
	t.Parallel()
	log := filled(t, Options{FileSize: 2 << 10, MaxSize: 8 << 10}, 60)
	if chain := verified(t, log); chain.First == 1 {
		t.Error("nothing was removed")
	}
	files, _ := listFiles(log.dir)
	check(t, os.Remove(files[0].path))
	if _, err := Verify(log.Lines(0), VerifyOptions{}); err == nil {
		t.Error("the loss of the oldest file went unnoticed")
	}
	if _, err := Verify(log.Lines(0), VerifyOptions{Partial: true}); err != nil {
		t.Error(err)
	}
}

func TestOldRecordsGoOnceTheyAreRemovable(t *testing.T) {
	t.Parallel()
	var removable uint64
	log := filled(t, Options{MaxAge: 48 * time.Hour, Removable: func() uint64 { return removable }}, 3)
	for _, step := range []struct{ day, removable, first uint64 }{{1, 99, 1}, {3, 2, 1}, {4, 3, 4}} {
		removable = step.removable
		log.now = func() time.Time { return time.Now().Add(time.Duration(step.day) * 24 * time.Hour) }
		add(t, log, allowed("true"))
		if got := verified(t, log).First; got != step.first {
			t.Errorf("on day %d the log begins with %d, want %d", step.day, got, step.first)
		}
	}
}
