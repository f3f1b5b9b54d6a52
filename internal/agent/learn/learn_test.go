package learn

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/agent/transcripts"
	"github.com/guardexec/guardexec/policy"
)

// judgeByWords takes a command for its verdict and the kinds that it needs.
func judgeByWords(_ context.Context, call transcripts.Call) (Judgement, error) {
	words := strings.Fields(call.Command)
	if words[0] == "gone" {
		return Judgement{}, errors.New("no such directory")
	}
	judgement := Judgement{Verdict: policy.Verdict(words[0]), Workspace: call.Dir}
	for _, word := range words[1:] {
		judgement.Needs = append(judgement.Needs, Need{word, word})
	}
	return judgement, nil
}

func TestProposalsRemoveTheMostPromptsFirst(t *testing.T) {
	t.Parallel()
	calls := []transcripts.Call{{Command: "ask push", Dir: "b"}}
	for _, command := range []string{"ask push comment", "ask push", "ask push", "ask push comment", "ask push", "ask", "allow", "allow", "deny", "gone"} {
		calls = append(calls, transcripts.Call{Command: command, Dir: "a"})
	}
	got, err := From(t.Context(), calls, judgeByWords)
	want := Report{Requests: 10, Prompts: 7, Denials: 1, Unjudged: 1, PromptRate: 70, PromptRateAfter: 10, Proposals: []Proposal{
		{[]string{"push"}, "a", 3, "ask push", "a"},
		{[]string{"comment"}, "a", 2, "ask push comment", "a"},
		{[]string{"push"}, "b", 1, "ask push", "b"},
	}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestACommandInBothTheLogAndATranscriptCountsOnce(t *testing.T) {
	t.Parallel()
	log := func(yield func(*audit.Entry, error) bool) {
		for id, input := range map[string]string{"1": `{}`, "2": `{}`, "3": `{"request":{"tool":"Write"}}`, "4": `{"request":{"intercepted":true}}`} {
			yield(&audit.Entry{Record: audit.Record{Event: audit.CommandBlocked, RequestID: id, Session: "s", Command: "git push", Input: []byte(input)}}, nil)
		}
	}
	var calls transcripts.Newest
	calls.Add(transcripts.Call{Command: "git push", Session: "s"})
	_, err := AddAudited(&calls, log)
	if all := calls.Calls(); len(all) != 2 || err != nil {
		t.Errorf("got %v, %v; want the transcript's call and one more", all, err)
	}
}
