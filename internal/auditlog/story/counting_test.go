package story

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/guardexec/guardexec/audit"
)

func TestARunOnANodeIsOneRequest(t *testing.T) {
	caller := []audit.Record{recordOf("command.allowed r allow authorized", ""), recordOf("exec.finished r", "")}
	node := []audit.Record{recordOf("command.allowed n allow authorized", ""), recordOf("exec.finished n", "")}
	caller[1].NodeRequestID = "n"
	for name, records := range map[string][]audit.Record{
		"the caller's log alone": caller, "the caller's first": slices.Concat(caller, node), "the node's first": slices.Concat(node, caller),
	} {
		tally := NewTally(Period{})
		f := newFolder(tally.Add)
		for _, record := range records {
			record.Time, record.Log = epoch, "log of "+record.RequestID
			f.add(partOf(&record, 1))
		}
		f.flush()
		if got := tally.Report().Requests; got != 1 || len(f.logs)+len(f.senders) > 0 {
			t.Errorf("%s: %d requests, and it still holds %v and %v", name, got, f.logs, f.senders)
		}
	}
}

func TestCountingDecodesLessAndCountsTheSame(t *testing.T) {
	var log shelved
	for i := range 20 * len(tales) {
		log.tell(tales[i%len(tales)].records, fmt.Sprint(i))
		suffix := fmt.Sprint("x", i)
		end := recordOf("exec.finished r", suffix)
		end.ExitCode, end.DurationMs = new(i%2), 4
		log.tell("command.allowed r allow authorized; exec.started r", suffix)
		log.add(end)
	}
	count := func(w *Walk) (kinds map[string]int, decoded int) {
		for kinds = map[string]int{}; !w.Done; {
			stories, err := w.Step(t.Context(), log)
			if err != nil {
				t.Fatal(err)
			}
			for _, s := range stories {
				decoded += s.Records
				for kind, holds := range Kinds {
					if holds(s) {
						kinds[kind]++
					}
				}
			}
		}
		return kinds, decoded
	}
	want, all := count(&Walk{})
	got, fewer := count(&Walk{Counting: true})
	if diff := cmp.Diff(want, got); diff != "" || all-fewer < 25*len(tales) {
		t.Errorf("it decoded %d of %d records\n%s", fewer, all, diff)
	}
}
