package story

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/guardexec/guardexec/audit"
)

var epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// recordOf reads "EVENT REQUEST [VERDICT [STATUS [APPROVAL [STATE]]]]", with - for a gap.
func recordOf(text, suffix string) audit.Record {
	f := append(strings.Fields(strings.ReplaceAll(text, " -", " _")), "_", "_", "_", "_", "_")
	for i := range f {
		f[i] = strings.TrimPrefix(f[i], "_")
	}
	event, variant, _ := strings.Cut(f[0], "/")
	r := audit.Record{Event: audit.Event(event), RequestID: f[1] + suffix, Verdict: f[2], Status: f[3], State: f[5], Host: "laptop"}
	if f[4] != "" {
		r.ApprovalID = f[4] + suffix
	}
	if r.Verdict != "" || variant == "reported" {
		r.Command, r.Input = "deploy "+suffix, json.RawMessage(`{"facts":{}}`)
	}
	if r.Verdict == "ask" || r.Verdict == "deny" {
		r.Findings = []audit.Finding{{Verdict: r.Verdict, Rule: "rule." + r.Verdict}}
	}
	if r.State == "granted" {
		r.Grants = []string{"g" + suffix}
	}
	switch variant {
	case "gate":
		r.Parents = []string{"make"}
	case "unasked":
		r.Reason = "the broker is out of reach"
	case "killed":
		r.Failure = "aborted"
	}
	return r
}

var tales = []struct{ name, records, want string }{
	{"allowed", "command.allowed r allow authorized; exec.started r; exec.finished r", "allowed calls=1 prompts=0 ran"},
	{"denied", "command.blocked r deny denied", "denied calls=1 prompts=0 deny"},
	{"granted", "command.allowed r ask authorized g granted; exec.started r; exec.finished r", "granted calls=1 prompts=0 ran"},
	{"approved after two retries", `approval.requested r ask - a; command.blocked r ask pending a pending; command.blocked s ask pending a pending;
		approval.resolved r - - a approved; command.allowed t ask authorized a approved; exec.started t; exec.finished t`, "approved calls=3 prompts=1 ran"},
	{"a twin that came too late", `approval.requested r ask - a; approval.resolved r - - a approved; command.allowed s ask authorized a approved;
		command.blocked r ask pending a spent; exec.started s; exec.finished s`, "approved calls=2 prompts=1 ran"},
	{"a retry on the grant that came with its approval", `approval.requested r ask - a; command.blocked r ask pending a pending;
		approval.resolved r - - a approved; grant.created r - - a; command.allowed s ask authorized a granted; exec.finished s`, "granted calls=2 prompts=1 ran"},
	{"refused, and sent again", `approval.requested r ask - a; approval.resolved r - - a denied; command.blocked r ask denied a denied;
		command.blocked s ask denied a denied`, "refused calls=2 prompts=1 deny"},
	{"refused after its caller left", "approval.requested r ask - a; command.blocked r ask pending a pending; approval.resolved r - - a denied", "refused calls=1 prompts=1 deny"},
	{"withdrawn", "approval.requested r ask - a; approval.resolved r - - a cancelled; command.blocked r ask denied a cancelled", "cancelled calls=1 prompts=1"},
	{"stale", "approval.requested r ask - a; approval.resolved r - - a approved; command.blocked r ask pending a stale", "stale calls=1 prompts=1"},
	{"left to the host", "command.blocked r ask pending; exec.finished r", "host calls=1 prompts=1 ran"},
	{"no broker", "command.blocked/unasked r ask pending", "unasked calls=1 prompts=0"},
	{"denied at the gate", "command.allowed r allow authorized; exec.started r; exec.intercepted/gate r deny denied; exec.finished r", "allowed calls=1 prompts=0 ran deny"},
	{"refused at the gate", `command.allowed r allow authorized; exec.started r; approval.requested/gate r ask - a; approval.resolved r - - a denied;
		exec.intercepted/gate r ask denied a denied; exec.finished r`, "allowed calls=1 prompts=1 ran deny"},
	{"run again once the gate's prompt was approved", `command.allowed r allow authorized; exec.started r; approval.requested/gate r ask - a;
		exec.intercepted/gate r ask pending a pending; exec.finished r; approval.resolved r - - a approved; command.allowed s allow authorized;
		exec.started s; exec.intercepted/gate s ask authorized a approved; exec.finished s`, "allowed calls=2 prompts=1 ran"},
	{"a job killed while it waited", `approval.requested r ask - a; command.blocked/killed r - failed; approval.resolved r - - a approved;
		command.allowed s ask authorized a approved; exec.finished s`, "approved calls=1 prompts=1 ran"},
	{"never judged", "exec.finished/reported r", "unjudged calls=0 prompts=0 ran"},
}

func gist(s *Story) string {
	text := fmt.Sprintf("%s calls=%d prompts=%d", s.Decision, s.Calls, len(s.Prompts))
	if s.Run.Ended {
		text += " ran"
	}
	if Kinds["deny"](s) {
		text += " deny"
	}
	return text
}

// shelved is an archive in memory, with a record a second.
type shelved [][]byte

func (a *shelved) add(records ...audit.Record) {
	for _, r := range records {
		r.Link = audit.Link{V: 1, Seq: uint64(len(*a) + 1), Time: epoch.Add(time.Duration(len(*a)) * time.Second), Log: "ab"}
		line, _ := json.Marshal(r)
		*a = append(*a, line)
	}
}

func (a *shelved) tell(records, suffix string) {
	for text := range strings.SplitSeq(records, ";") {
		a.add(recordOf(text, suffix))
	}
}

func (a shelved) Bounds(context.Context, time.Time) (uint64, uint64, error) {
	return 1, uint64(len(a)), nil
}
func (shelved) Place(entry *audit.Entry) uint64 { return entry.Seq }
func (shelved) InOrder() bool                   { return true }
func (a shelved) After(_ context.Context, place uint64) audit.Lines {
	return func(yield func(audit.Line, error) bool) {
		for _, data := range a[place:] {
			if !yield(audit.Line{Data: data}, nil) {
				return
			}
		}
	}
}

func (a shelved) fold(t *testing.T, tell func(*Story)) {
	t.Helper()
	if err := Fold(audit.Filter{}.Select(WithoutInput(a.After(t.Context(), 0))), tell); err != nil {
		t.Fatal(err)
	}
}

func (a shelved) walk(t *testing.T, query Query) (all []*Story) {
	t.Helper()
	for w := (&Walk{Query: query}); !w.Done; {
		stories, err := w.Step(t.Context(), a)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, stories...)
	}
	return all
}

func TestEachRequestIsOneStory(t *testing.T) {
	for _, tale := range append(tales, struct{ name, records, want string }{
		"never started", "command.allowed r allow authorized; command.blocked r - error", "failed calls=1 prompts=0",
	}) {
		var log shelved
		log.tell(tale.records, "")
		var got []string
		log.fold(t, func(s *Story) { got = append(got, gist(s)) })
		if !slices.Equal(got, []string{tale.want}) {
			t.Errorf("%s: got %q, want %q", tale.name, got, tale.want)
		}
	}
}

func TestAWalkTellsInterleavedStoriesWholeAndNewestFirst(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var log shelved
	var want []string
	var open [][]audit.Record
	for len(log) < 4000 || len(open) > 0 {
		if len(log) < 4000 && len(open) < 300 {
			tale, suffix := tales[random.IntN(len(tales))], fmt.Sprint(len(want))
			var records []audit.Record
			for text := range strings.SplitSeq(tale.records, ";") {
				records = append(records, recordOf(text, suffix))
			}
			log.add(records[0])
			open, want = append(open, records[1:]), append(want, "r"+suffix+" "+tale.want)
		}
		at := random.IntN(len(open))
		if len(open[at]) == 0 {
			open = slices.Delete(open, at, at+1)
		} else if random.IntN(2) == 0 {
			log.add(open[at][0])
			open[at] = open[at][1:]
		}
	}
	var got []string
	for _, s := range slices.Backward(log.walk(t, Query{})) {
		got = append(got, s.ID+" "+gist(s))
		if len(got)%200 != 0 {
			continue
		}
		if records, err := Records(t.Context(), log, s.Places); err != nil || len(records) != s.Records || records[0].RequestID != s.ID {
			t.Errorf("story %s has %d of %d records: %v", s.ID, len(records), s.Records, err)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnotherCommandThatMeetsAnApprovalAtTheGateIsItsOwnStory(t *testing.T) {
	var log shelved
	log.tell("command.allowed r allow authorized; approval.requested/gate r ask - a", "")
	log.tell("command.allowed s allow authorized", "2")
	log.tell("exec.intercepted/gate s2 ask pending a pending", "")
	if stories := log.walk(t, Query{}); len(stories) != 2 {
		t.Errorf("got %d stories", len(stories))
	}
}

func TestASearchFindsItsWordsAnywhereInTheStory(t *testing.T) {
	var log shelved
	log.tell(tales[3].records, "One")
	log.tell(tales[3].records, "Two")
	log.add(audit.Record{Event: audit.CommandAllowed, RequestID: "long", Verdict: "allow", Command: strings.Repeat("é", 5000) + " Needle"})
	for want, query := range map[string]Query{
		"rOne":      {Words: []string{"DEPLOY", "tone"}},
		"long":      {Words: []string{"needle"}},
		"rTwo rOne": {Rule: "ASK", Host: "lap"},
		"long rTwo": {Period: Period{Since: epoch.Add(10 * time.Second)}},
		"":          {Words: []string{"tone", "ttwo"}},
	} {
		var got []string
		for _, s := range log.walk(t, query) {
			got = append(got, s.ID)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v finds %q", query, got)
		}
	}
}

func TestASearchFindsAnIDOnlyByItsStart(t *testing.T) {
	var log shelved
	log.add(audit.Record{Event: audit.CommandAllowed, RequestID: "27db39e0c1a5f274", Verdict: "allow", Command: "ls", Grants: []string{"c57b51f7"}})
	for word, want := range map[string]int{"27": 0, "db": 0, "39e0": 0, "27DB": 1, "c57b51f7": 1} {
		if got := len(log.walk(t, Query{Words: []string{word}})); got != want {
			t.Errorf("%q finds %d stories, want %d", word, got, want)
		}
	}
}

func TestAFloodNeitherGrowsTheFoldNorPartsAPromptFromItsAnswer(t *testing.T) {
	tally := NewTally(Period{})
	f := newFolder(tally.Add)
	add := func(text, suffix string) {
		record := recordOf(text, suffix)
		record.Time = epoch
		f.add(partOf(&record, 1))
	}
	add("approval.requested r ask - a", "")
	for i := range shelfLimit + 100 {
		add("command.allowed r allow authorized", fmt.Sprint(i))
	}
	if len(f.open) > shelfLimit+2 {
		t.Errorf("it holds %d ids", len(f.open))
	}
	add("approval.resolved r - - a approved", "")
	add("exec.finished r", "0")
	f.flush()
	if got := tally.Report(); got.Requests != shelfLimit+101 || got.Answers.Approved != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestTheReportCountsRealPrompts(t *testing.T) {
	var log shelved
	for i, tale := range tales {
		log.tell(tale.records, fmt.Sprint(i))
	}
	tally := NewTally(Period{})
	log.fold(t, tally.Add)
	want := Report{
		Requests: len(tales), Retries: 6, Granted: 1, Prompts: 11, HostPrompts: 1, Answers: Answers{Approved: 6, Denied: 3, Cancelled: 1},
		Rules: []NameCount{{"rule.ask", 11}}, Denials: Denials{Total: 5, Policy: 1, Person: 3, Gate: 1},
		TimeToAnswer: &Waits{MedianMs: 2000, P90Ms: 3000, LongestMs: 3000}, Grants: []Grant{},
	}
	if diff := cmp.Diff(want, tally.Report()); diff != "" {
		t.Error(diff)
	}
}

func TestAReviewersApprovalIsNoPrompt(t *testing.T) {
	var log shelved
	answer := recordOf("approval.resolved r - - a approved", "")
	answer.Machine = true
	log.add(recordOf("approval.requested r ask - a", ""), answer)
	tally := NewTally(Period{})
	log.fold(t, tally.Add)
	if got := tally.Report(); got.Automatic != 1 || got.Prompts != 0 || got.Answers != (Answers{}) || got.TimeToAnswer != nil {
		t.Errorf("got %+v", got)
	}
}

func TestGrantsAreInForceUntilTheyEndOrAreRevoked(t *testing.T) {
	var log shelved
	log.add(
		audit.Record{Event: audit.GrantCreated, Grants: []string{"long"}, Expires: epoch.Add(time.Hour)},
		audit.Record{Event: audit.GrantCreated, Grants: []string{"brief"}, Expires: epoch.Add(time.Minute)},
		audit.Record{Event: audit.GrantRevoked, Grants: []string{"long"}},
	)
	for after, want := range map[time.Duration]string{0: "long", time.Second: "brief long", 2 * time.Second: "brief", time.Minute: ""} {
		grants := Grants{At: epoch.Add(after)}
		for range grants.Watch(log.After(t.Context(), 0)) {
		}
		var got []string
		for _, grant := range grants.List() {
			got = append(got, grant.ID)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("after %s: %q", after, got)
		}
	}
}

func TestLeanCutsOnlyTheInput(t *testing.T) {
	for _, metadata := range []map[string]any{nil, {"a": 1, "input": map[string]int{}}} {
		var log shelved
		record := recordOf("command.blocked r deny denied", "")
		record.Command, record.Findings[0].Metadata = `echo ,"input":{},"status":"x"`, metadata
		log.add(record)
		for entry, err := range (audit.Filter{}).Select(WithoutInput(log.After(t.Context(), 0))) {
			if err != nil || entry.Command != record.Command || entry.Status != "denied" || metadata == nil && entry.Input != nil {
				t.Errorf("got %+v, %v", entry, err)
			}
		}
	}
}
