package console

import (
	"slices"
	"testing"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/auditlog/story"
)

func TestHistoryTellsAMachinesApprovalFromAPersons(t *testing.T) {
	now := time.Now()
	for _, test := range []struct {
		machine             bool
		label               string
		prompts, automatics int
	}{{false, "approved", 1, 0}, {true, "approved by a machine", 0, 1}} {
		s := &story.Story{
			Begun: true, Opening: story.Opening{Time: now}, Ruling: story.Ruling{Decision: story.Approved, ApprovalID: "a"},
			Prompts: []story.Prompt{{ApprovalID: "a", Asked: now, Resolved: now, State: "approved", Automatic: test.machine}},
		}
		c := count{grain: 1, slots: map[int64]slot{}, outcomes: map[string]int{}}
		c.add(s)
		if c.slots[now.Unix()] != (slot{1, test.prompts}) || c.outcomes["prompted"] != test.prompts || c.outcomes["approved"] != test.prompts || c.outcomes["automatic"] != test.automatics {
			t.Errorf("%s: it counted %v and %v", test.label, c.slots, c.outcomes)
		}
		title := titleOf(&audit.Record{Event: audit.ApprovalResolved, State: "approved", Machine: test.machine})
		if label := rowOf(s).Labels[0].Text; label != test.label || title != "Answer: "+test.label {
			t.Errorf("%s: got %q and %q", test.label, label, title)
		}
		s.Ruling = story.Ruling{Decision: story.Allowed}
		if got := rowOf(s).Sentences; !slices.Contains(got, "The gate's request a is "+test.label+".") {
			t.Errorf("%s at the gate: got %q", test.label, got)
		}
	}
}

func TestAnAnswerAtTheGateIsToldOnce(t *testing.T) {
	asked := time.Now()
	s := &story.Story{
		Begun: true, Ruling: story.Ruling{Decision: story.Allowed},
		Prompts: []story.Prompt{{ApprovalID: "a", Asked: asked, Resolved: asked.Add(5 * time.Second), State: "denied"}},
	}
	s.Gate.Stops = []story.Stop{{Command: "git push", Ruling: story.Ruling{Decision: story.Refused, ApprovalID: "a", By: []string{"alice"}}}}
	want := []string{"The gate stopped “git push”.", "Request a was denied by alice.", "Answered in 5s."}
	if got := rowOf(s).Sentences; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
