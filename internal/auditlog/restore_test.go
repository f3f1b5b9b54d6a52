package auditlog

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
)

// copyOf is a machine with a copy of another's state.
func (f *fleet) copyOf(t *testing.T, original *config.Config) *config.Config {
	machine := f.machine(t)
	check(t, os.CopyFS(machine.Dirs.AuditDir(), os.DirFS(original.Dirs.AuditDir())))
	machine.Audit.Host = original.Audit.Host
	return machine
}

func examine(t *testing.T, reader *config.Config, options audit.VerifyOptions) audit.Report {
	t.Helper()
	options.Several = true
	report, err := VerifyFleet(t.Context(), reader, &options)
	check(t, err)
	return report
}

// eachArrivedOnce does not rely on verification.
func eachArrivedOnce(t *testing.T, machines ...*config.Config) {
	t.Helper()
	wanted, got := map[string]int{}, map[string]int{}
	for _, machine := range machines {
		for line, err := range Log(machine).Lines(0) {
			check(t, err)
			wanted[string(line.Data)] = 1
		}
	}
	for line, err := range Fleet(t.Context(), machines[0], FleetOptions{}) {
		check(t, err)
		got[string(line.Data)]++
	}
	if !maps.Equal(got, wanted) {
		t.Errorf("the stream has %d different records, not each of %d once", len(got), len(wanted))
	}
}

func TestARestoredOrClonedMachineLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	var all []*config.Config
	for _, c := range []struct {
		// shipped and unshipped count the records in the backup, and gained those written after the restore.
		shipped, unshipped, gained int
		originalName, copyName     string
		originalGoesOn             bool
	}{
		{shipped: 2, gained: 5},
		{shipped: 2, gained: 3},
		{shipped: 2, gained: 1},
		{shipped: 2},
		{unshipped: 2, gained: 2},
		{shipped: 1, unshipped: 2, gained: 2, originalName: "renamed"},
		{shipped: 1, unshipped: 1, gained: 2, copyName: "clone", originalGoesOn: true},
		{shipped: 2, gained: 2, originalGoesOn: true},
	} {
		original := f.machine(t)
		write(t, original, c.shipped, "shipped")
		flush(t, original)
		write(t, original, c.unshipped, "unshipped")
		restored, again := f.copyOf(t, original), f.copyOf(t, original)
		original.Audit.Host, restored.Audit.Host = c.originalName, c.copyName
		write(t, original, 3, "after the backup")
		flush(t, original)
		for _, machine := range []*config.Config{restored, again} {
			write(t, machine, c.gained, "after the restore")
			flush(t, machine)
			if c.originalGoesOn {
				write(t, original, 1, "meanwhile")
				flush(t, original)
			}
			write(t, machine, 1, "later")
			flush(t, machine)
			_, err := audit.Verify(Log(machine).Lines(0), audit.VerifyOptions{Reached: Reached(machine)})
			check(t, err)
		}
		// A search from the start meets every branch and id again.
		before := Log(restored).Reached()
		check(t, os.Remove(cursorPath(restored)))
		if flush(t, restored); Shipped(restored) != before {
			t.Errorf("%+v: without its cursor it went from %v to %v", c, before, Shipped(restored))
		}
		all = append(all, original, restored, again)
	}
	holdsExactly(t, all...)
	eachArrivedOnce(t, all...)
}

func TestRecordsThatWerePassedOverByNumberAreShippedAfterAll(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	original := f.machine(t)
	write(t, original, 2, "shared")
	restored := f.copyOf(t, original)
	write(t, original, 2, "after the backup")
	flush(t, original)
	write(t, restored, 3, "after the restore")
	skipper := turn{js: f.js, settings: restored, log: Log(restored)}
	var err error
	skipper.shipped, err = loadCursor(original)
	check(t, err)
	for entry, err := range entriesAfter(skipper.log, 4) {
		check(t, err)
		check(t, skipper.publish(t.Context(), entry))
	}
	skipper.shipped.Seeking, skipper.shipped.Hosts = "", nil
	check(t, saveCursor(restored, skipper.shipped))

	flush(t, restored)
	eachArrivedOnce(t, original, restored)
	if faults := examine(t, original, audit.VerifyOptions{}).Faults; len(faults) != 1 || faults[0].Seq != 5 {
		t.Errorf("got %v", faults)
	}
}

func TestRecordsShippedUnderAnotherNameSaySo(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	machine := f.machine(t)
	machine.Audit.Host = "claimed"
	write(t, machine, 1, "true")
	machine.Audit.Host = "member"
	flush(t, machine)
	report := examine(t, machine, audit.VerifyOptions{Host: "member"})
	if len(report.Faults) > 0 || len(report.Chains) != 1 || !slices.Equal(report.Chains[0].Senders, []string{"member"}) {
		t.Errorf("got %+v", report)
	}
	for host, wanted := range map[string]int{"member": 1, "other": 0} {
		got := 0
		for _, err := range (audit.Filter{Host: host}).Select(Fleet(t.Context(), machine, FleetOptions{})) {
			check(t, err)
			got++
		}
		if got != wanted {
			t.Errorf("%s has %d records", host, got)
		}
	}
}

func TestARenamedHostVerifiesUnderEitherName(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	machine, other := f.machine(t), f.machine(t)
	write(t, other, 1, "true")
	flush(t, other)
	for _, machine.Audit.Host = range []string{"old.example", "new.example"} {
		write(t, machine, 2, "true")
		flush(t, machine)
	}
	for _, name := range []string{"old.example", "new.example"} {
		report := examine(t, machine, audit.VerifyOptions{Host: name})
		if len(report.Faults) > 0 || len(report.Chains) != 1 || report.Chains[0].Last != 4 || report.Chains[0].Host != "new.example" {
			t.Errorf("%s: %+v", name, report)
		}
	}
}

func TestTamperingWithAFleetIsNamedHostByHost(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	machines := map[string]*config.Config{}
	for _, name := range []string{"gap", "tail", "gone", "rewritten", "sound"} {
		machines[name] = f.machine(t)
		machines[name].Audit.Host = name
		write(t, machines[name], 3, "true")
		flush(t, machines[name])
	}
	stream, err := f.js.Stream(t.Context(), recordStream)
	check(t, err)
	for _, number := range []uint64{2, 6, 7, 8, 9} {
		check(t, stream.DeleteMsg(t.Context(), number))
	}
	_, err = f.js.Publish(t.Context(), recordSubject+"noise.x", []byte("no record"))
	check(t, err)

	rewritten := machines["rewritten"]
	text, err := os.ReadFile(Log(rewritten).Path())
	check(t, err)
	check(t, os.WriteFile(Log(rewritten).Path(), []byte(strings.SplitAfter(string(text), "\n")[0]), 0o600))
	check(t, os.Remove(filepath.Join(rewritten.Dirs.AuditDir(), "reached.json")))
	write(t, rewritten, 4, "a story")
	flush(t, rewritten)
	if _, err := audit.Verify(Log(rewritten).Lines(0), audit.VerifyOptions{Reached: Reached(rewritten)}); err == nil {
		t.Error("the rewritten log verifies on its machine")
	}

	var hosts []string
	var options audit.VerifyOptions
	for _, bad := range examine(t, rewritten, options).Faults {
		hosts, options.Accepted = append(hosts, bad.Host), append(options.Accepted, bad.ID)
	}
	if slices.Sort(hosts); !slices.Equal(hosts, []string{"gap", "gone", "noise", "rewritten", "tail"}) {
		t.Errorf("named %q", hosts)
	}
	for _, options := range []audit.VerifyOptions{options, {Host: "sound"}} {
		if report := examine(t, rewritten, options); len(report.Faults) > 0 || len(report.Chains) == 0 {
			t.Errorf("with %+v: %v", options, report.Faults)
		}
	}
}

func TestTheFirstFormatOfTheShippersCursorIsRead(t *testing.T) {
	t.Parallel()
	stored, err := loadCursor(&config.Config{Dirs: config.Dirs{State: "testdata/formats/v1-shipped"}})
	if err != nil || stored.Seq != 5 || stored.At != 12 || stored.Seeking != stored.Log || !slices.Equal(stored.Hosts, []string{"laptop"}) {
		t.Errorf("got %+v, %v", stored, err)
	}
}
