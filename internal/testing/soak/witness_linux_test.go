package soak

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/auditlog"
)

// witness knows what happened without asking the log, and compares the stream with that.
type witness struct {
	mutex    sync.Mutex
	commands tallies[string, commandTally]
	calls    tallies[string, callTally]
	records  tallies[[sha256.Size]byte, recordTally]
}

type (
	commandTally struct {
		permitted        bool
		runs, unapproved int
	}
	// callTally is what a caller saw, and the records of it in the stream.
	callTally struct {
		made, ran                  bool
		allowed, blocked, finished int
	}
	recordTally struct {
		place            string
		written, excused bool
		arrivals         int
	}
)

type tallies[K comparable, T any] map[K]*T

func (t *tallies[K, T]) of(key K) *T {
	if *t == nil {
		*t = tallies[K, T]{}
	}
	if (*t)[key] == nil {
		(*t)[key] = new(T)
	}
	return (*t)[key]
}

func (w *witness) permit(marker string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.commands.of(marker).permitted = true
}

func (w *witness) run(marker string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	command := w.commands.of(marker)
	if command.runs++; !command.permitted {
		command.unapproved++
	}
}

func (w *witness) hasRun(marker string) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.commands.of(marker).runs > 0
}

func (w *witness) call(id string, ran bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	*w.calls.of(id) = callTally{made: true, ran: ran}
}

// readLog notes a machine's records. It and all below are for the test's own goroutine.
func (w *witness) readLog(t testing.TB, m *machine) {
	for line, err := range auditlog.Log(m.config()).Lines(0) {
		check(t, err)
		w.written(line.Data, fmt.Sprint(m.name, "'s line ", line.Number))
	}
}

// readLastWords excuses what a member recorded while it was being removed, which may or may not arrive.
func (w *witness) readLastWords(t testing.TB, m *machine) {
	for line, err := range auditlog.Log(m.config()).Lines(0) {
		check(t, err)
		if tally := w.records.of(sha256.Sum256(line.Data)); !tally.written {
			tally.written, tally.excused = true, true
		}
	}
}

func (w *witness) written(line []byte, place string) {
	*w.records.of(sha256.Sum256(line)) = recordTally{place: place, written: true}
}

func (w *witness) arrived(line []byte) error {
	tally := w.records.of(sha256.Sum256(line))
	if tally.arrivals++; !tally.written {
		tally.place = fmt.Sprintf("%.300s", line)
	}
	var record struct {
		Event     audit.Event
		RequestID string
	}
	err := json.Unmarshal(line, &record)
	switch record.Event {
	case audit.CommandAllowed:
		w.calls.of(record.RequestID).allowed++
	case audit.CommandBlocked:
		w.calls.of(record.RequestID).blocked++
	case audit.ExecFinished:
		w.calls.of(record.RequestID).finished++
	}
	return err
}

// problems returns the first few of each kind.
func (w *witness) problems() (found []string) {
	counts := map[string]int{}
	report := func(wrong bool, kind string, what ...any) {
		if !wrong {
			return
		}
		if counts[kind]++; counts[kind] <= 5 {
			found = append(found, kind+": "+fmt.Sprint(what...))
		}
	}
	for marker, command := range w.commands {
		report(command.unapproved > 0, "ran unapproved", marker)
		report(command.runs > 1, "ran twice", marker)
		report(command.permitted && command.runs == 0, "never ran", marker)
	}
	for id, call := range w.calls {
		want := callTally{made: true, blocked: 1}
		if call.ran {
			want = callTally{made: true, ran: true, allowed: 1, finished: 1}
		}
		report(*call != want, "misreported", fmt.Sprintf("%s %+v", id, *call))
	}
	for _, record := range w.records {
		report(record.arrivals == 0 && !record.excused, "never arrived", record.place)
		report(record.arrivals > 1, "arrived twice", record.place)
		report(!record.written, "in no member's log", record.place)
	}
	slices.Sort(found)
	return found
}

// checkRecords reads and verifies the team's log as audit verify --fleet --strict-votes does.
func (f *fleet) checkRecords() {
	settings := f.admin.config()
	votes := auditlog.VoteChecker{Roster: identity.Roster(settings), Strict: true}
	options := audit.VerifyOptions{Several: true, CheckVotes: votes.Check}
	checkpoints, err := auditlog.Collect(f.t.Context(), settings)
	check(f.t, err)
	check(f.t, auditlog.Expect(&options, checkpoints, nil))
	var read uint64
	_, err = audit.Verify(func(yield func(audit.Line, error) bool) {
		for line, err := range auditlog.Fleet(f.t.Context(), settings, auditlog.FleetOptions{}) {
			if err == nil {
				read, err = read+1, f.witness.arrived(line.Data)
			}
			if !yield(line, err) {
				return
			}
		}
	}, options)
	check(f.t, err)
	// The reader might pass over a repeat.
	if stored := f.awaitStream(auditStream, true).State.Msgs; stored != read {
		f.t.Errorf("the stream holds %d messages, and %d records were read", stored, read)
	}
}

func TestTheWitnessSeesEachKindOfFault(t *testing.T) {
	allowed, finished := []byte(`{"event":"command.allowed","requestId":"1"}`), []byte(`{"event":"exec.finished","requestId":"1"}`)
	other := []byte(`{"event":"policy.changed"}`)
	for want, fault := range map[string]func(*witness){
		"":                   func(*witness) {},
		"ran unapproved":     func(w *witness) { w.run("early"); w.permit("early") },
		"ran twice":          func(w *witness) { w.run("a") },
		"never ran":          func(w *witness) { w.permit("b") },
		"misreported":        func(w *witness) { w.call("2", false) },
		"never arrived":      func(w *witness) { w.written([]byte("{}"), "") },
		"arrived twice":      func(w *witness) { check(t, w.arrived(other)) },
		"in no member's log": func(w *witness) { check(t, w.arrived([]byte("{}"))) },
	} {
		var w witness
		w.permit("a")
		w.run("a")
		w.call("1", true)
		for _, line := range [][]byte{allowed, finished, other} {
			w.written(line, "")
			check(t, w.arrived(line))
		}
		fault(&w)
		problems := w.problems()
		if got, _, _ := strings.Cut(strings.Join(problems, "\n"), ":"); got != want || len(problems) > 1 {
			t.Errorf("got %q, want %q", problems, want)
		}
	}
}
