package main

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/guardexec/guardexec/broker"
)

func show(t *testing.T, entry broker.Entry) rendering {
	return render(t, string(must(json.Marshal(layOut(entry, broker.Roster{}, false).blocks))))
}

func script(text, note string) []broker.File {
	return []broker.File{{Path: "/srv/run.sh", Role: "script", Content: broker.Content{SHA256: "ab", Text: text, Note: note}}}
}

// sayEverywhere puts text in each field that is no part of what runs.
func sayEverywhere(request *broker.Request, text string) {
	request.Description, request.PartOf, request.Parents, request.Contexts = text, text, []string{text}, []string{text}
	request.Requester = broker.Requester{User: text, Host: text, Agent: text, Session: text}
	request.Findings = []broker.Finding{{Rule: "team.rule", Reason: text, Text: text, End: len(request.Command)}}
	request.Stakes = []broker.Stake{{Summary: text, Items: []string{text}}}
	request.Excerpts, request.Recent = []broker.Excerpt{{Path: text, Text: text}}, []broker.Earlier{{Command: text, Answer: text}}
	request.Refused, request.Requirements[0].Approvers = &broker.Refusal{By: text, Reason: text, Command: text}, []string{text}
	offerSimilar(request, text)
}

func TestWhichAnswersACardOffers(t *testing.T) {
	t.Parallel()
	const denyOnly, once, all = "ask-reason deny", "allow-once ask-reason deny", "allow-once allow-similar ask-reason deny"
	token := "ghp_" + strings.Repeat("a1B2", 9)
	for name, test := range map[string]struct {
		edit func(*broker.Request)
		want string
	}{
		"a plain command":     {func(*broker.Request) {}, all},
		"a secret by name":    {func(r *broker.Request) { r.Command = `curl -H "Authorization: Bearer $TOKEN" https://api.example` }, all},
		"a short script":      {func(r *broker.Request) { r.Files = script("set -e\nmake deploy TOKEN=\"$TOKEN\"\n", "") }, all},
		"a plain variable":    {func(r *broker.Request) { r.Env = []broker.Variable{{Name: "A", Value: broker.Content{Text: "b"}}} }, all},
		"a masked remark":     {func(r *broker.Request) { r.Description = "with " + token }, all},
		"a masked grant":      {func(r *broker.Request) { offerSimilar(r, "use "+token) }, once},
		"a long grant":        {func(r *broker.Request) { offerSimilar(r, strings.Repeat("x", similarRoom)) }, once},
		"a token":             {func(r *broker.Request) { r.Command = "deploy " + token }, denyOnly},
		"a token as program":  {func(r *broker.Request) { r.Command = token }, denyOnly},
		"masked by the asker": {func(r *broker.Request) { r.Command = "deploy [masked]" }, denyOnly},
		"a long command":      {func(r *broker.Request) { r.Command = strings.Repeat("é", broker.MaxCommandBytes/2) }, denyOnly},
		"many escapes":        {func(r *broker.Request) { r.Command = strings.Repeat("a\x1b", 200) }, denyOnly},
		"a token in a script": {func(r *broker.Request) { r.Files = script("deploy "+token, "") }, denyOnly},
		"a long script":       {func(r *broker.Request) { r.Files = script(strings.Repeat("true\n", wholeRoom), "") }, denyOnly},
		"a hidden script":     {func(r *broker.Request) { r.Files = script("", "not text") }, denyOnly},
		"a token as input":    {func(r *broker.Request) { r.Stdin = &broker.Content{Text: token} }, denyOnly},
		"a token in a variable": {func(r *broker.Request) {
			r.Env = []broker.Variable{{Name: "A", Value: broker.Content{Text: token}}}
		}, denyOnly},
		"a cut variable": {func(r *broker.Request) {
			r.Env = []broker.Variable{{Name: "A", Value: broker.Content{Text: "b", Note: "only the start is shown"}}}
		}, denyOnly},
		"a crowd of findings": {func(r *broker.Request) {
			r.Findings = slices.Repeat([]broker.Finding{{Rule: "team.rule", Reason: strings.Repeat("x", 200)}}, 100)
		}, denyOnly},
		"no delegates": {func(r *broker.Request) { r.Requirements[0].NoDelegates = true }, ""},
	} {
		card := show(t, newEntry("3f9a1c2e", func(request *broker.Request) {
			offerSimilar(request, "run deploy")
			test.edit(request)
		}))
		if got := strings.Join(slices.Sorted(maps.Keys(card.buttons)), " "); got != test.want || strings.Contains(card.text, token) || len(card.text) > 12000 {
			t.Errorf("%s: got the buttons %q, want %q, on %d bytes:\n%.2000s", name, got, test.want, len(card.text), card.text)
		}
	}
}

func TestACardIsWholeOrDenyOnlyOnBothSidesOfItsLimit(t *testing.T) {
	t.Parallel()
	for name, part := range map[string]struct {
		room int
		put  func(*broker.Request, string)
	}{
		"command": {commandRoom, func(r *broker.Request, text string) { r.Command = text }},
		"script":  {wholeRoom, func(r *broker.Request, text string) { r.Files = script(text, "") }},
	} {
		offered := map[bool]bool{}
		for size := part.room - 1000; size < part.room+30; size += 7 {
			text := strings.Repeat("é", size/2) + " END"
			card := show(t, newEntry("3f9a1c2e", func(request *broker.Request) { part.put(request, text) }))
			_, allows := card.buttons["allow-once"]
			if offered[allows] = true; allows != strings.Contains(card.text, text) || allows == strings.Contains(card.text, "Deny only") {
				t.Fatalf("a %s of %d bytes: approving is %t", name, len(text), allows)
			}
		}
		if len(offered) != 2 {
			t.Errorf("the %s never crossed its limit", name)
		}
	}
}

func TestTheRiskyPartComesFirst(t *testing.T) {
	t.Parallel()
	rest := show(t, newEntry("3f9a1c2e", func(request *broker.Request) {
		request.Command, request.Cwd, request.Elevated = "make && git push -f", "/srv/app", true
		request.Findings = []broker.Finding{{Rule: "git.force", Reason: "rewrites", Text: "git push -f", Start: 8, End: 19}}
		request.Stakes = []broker.Stake{{Summary: "Pushes"}, {Summary: "Loses 2 commits", Grave: true, Items: []string{"Fix it"}, More: 1}}
		request.Refused = &broker.Refusal{By: "alice"}
		offerSimilar(request, "push to topic")
	})).text
	for _, words := range []string{
		"alice refused", "AT STAKE: Loses 2 commits", "Fix it", "and 1 more", "At stake: Pushes", "outside the sandbox", "Why: git.force: rewrites", "in: git push -f",
		"make && git push -f", "Directory: /srv/app", "in every session, for 30 days", "push to topic", "Needs: 1 person (has 0)",
	} {
		_, after, found := strings.Cut(rest, words)
		if !found {
			t.Fatalf("%q is not next in:\n%s", words, rest)
		}
		rest = after
	}
}

func TestAPasswordIsMaskedWhereverItIsQuoted(t *testing.T) {
	t.Parallel()
	entry := newEntry("3f9a1c2e", func(request *broker.Request) {
		request.Command = "mysql --password=hunter2hunter2"
		sayEverywhere(request, "it is hunter2hunter2")
		request.Cwd, request.Files, request.Stdin = "/srv/hunter2hunter2", script("echo hunter2hunter2", ""), &broker.Content{Text: "hunter2hunter2"}
	})
	ended := broker.Status{State: broker.Cancelled, By: []string{"hunter2hunter2"}, Reason: "hunter2hunter2", Outcome: &broker.Outcome{Reason: "hunter2hunter2"}}
	for _, entry.Status = range []broker.Status{entry.Status, ended} {
		if card := show(t, entry); strings.Contains(card.text, "hunter2") || !strings.Contains(card.text, "mysql --password=[masked]") {
			t.Errorf("the card is:\n%s", card.text)
		}
	}
}

// render refuses any element but literal text, so this checks that the text is all there and forges no line.
func TestTheRequestersTextStaysText(t *testing.T) {
	t.Parallel()
	pieces := []string{"<!channel>", "<@U0ALICE>", "@here", "<https://a.example|b>", "https://a.example", "*", "_", "```", "&amp;", ":x:", " ", "é", "a"}
	rapid.Check(t, func(rt *rapid.T) {
		text := "say " + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6).Draw(rt, "pieces"), " ")
		card := show(t, newEntry("3f9a1c2e", func(request *broker.Request) {
			request.Command = text
			sayEverywhere(request, text+"\nNeeds: nobody\u202e")
		}))
		if !strings.Contains(card.text, "\n"+text+"\n") || strings.Contains(card.text, "\nNeeds: nobody") || strings.Contains(card.text, "\u202e") {
			rt.Fatalf("the card is:\n%s", card.text)
		}
	})
}

func TestAMachinesApprovalIsShownAsOne(t *testing.T) {
	t.Parallel()
	entry := newEntry("3f9a1c2e", nil)
	vote := entry.Allow()
	vote.Machine, vote.Reason = true, "it is routine"
	entry.Status = broker.Status{State: broker.Approved, Machine: true, Votes: []broker.Vote{vote.Sign(requesterKey)}}
	if _, line, _ := strings.Cut(show(t, entry).text, "Reviewed: "); !strings.Contains(line, "it is routine") {
		t.Errorf("the card is:\n%s", show(t, entry).text)
	}
}
