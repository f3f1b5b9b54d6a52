package console

import (
	"crypto/ed25519"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/approver"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
)

var (
	approverKey = sshkey.Of(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	soleSeat    = approver.Seat{Key: approverKey, Roster: broker.Roster{Approvers: []broker.Member{{Name: "me", Key: approverKey}}}}
)

// crowdedBoard has requests whose ids are their numbers, and whose commands differ only at the end.
func crowdedBoard(count int) (*board, []broker.Entry) {
	entries := make([]broker.Entry, count)
	for i := range entries {
		id := fmt.Sprintf("%08d", i)
		request := &broker.Request{
			ID: id, Command: fmt.Sprintf("deploy %s --shard s%d", strings.Repeat("--verbose ", 20), i), Expires: time.Now().Add(time.Hour),
			Requester: broker.Requester{Agent: fmt.Sprint("agent", i%50)}, Findings: []broker.Finding{{Rule: fmt.Sprint("rule", i%2)}},
			Requirements: []broker.Requirement{{Quorum: 1}},
		}
		signed := broker.Signed{Bytes: []byte(id)}
		entries[i] = broker.Entry{Signed: signed, Request: request, Status: broker.Status{ID: id, Digest: signed.Digest(), State: broker.Pending}}
	}
	b := newBoard()
	b.apply(broker.Update{Change: broker.Listed, Queue: entries})
	return b, entries
}

func (b *board) pageAt(query string) queuePage {
	values, _ := url.ParseQuery(query)
	return b.page(values, soleSeat)
}

func TestAnyOfFiveThousandCanBeReached(t *testing.T) {
	b, _ := crowdedBoard(5000)
	for query, want := range map[string]string{
		"":                        "5000 from 0: 00000000",
		"id=00004321":             "5000 from 4300: 00004300",
		"id=00004321&from=50":     "5000 from 50: 00000050",
		"from=99999":              "5000 from 4950: 00004950",
		"from=-7":                 "5000 from 0: 00000000",
		"text=S4999+deploy":       "1 from 0: 00004999",
		"text=00000777":           "1 from 0: 00000777",
		"rule=rule1&agent=agent7": "100 from 0: 00000007",
	} {
		page := b.pageAt(query)
		if got := fmt.Sprintf("%d from %d: %s", page.Matching, page.From, page.Rows[0].ID); got != want || len(page.Rows) > rowsPerPage {
			t.Errorf("%q: got %s in %d rows, want %s", query, got, len(page.Rows), want)
		}
	}
	if page := b.pageAt("text=nothing&id=00000003"); len(page.Rows) != 0 || page.Selected == nil {
		t.Errorf("with no match: %+v", page)
	}
	if title := b.pageAt("").Rows[27].Title; !strings.HasSuffix(title, "s27") || len(title) > 50 {
		t.Errorf("a row does not show how it differs: %s", title)
	}
}

func TestASearchFindsAnIDOnlyByItsStart(t *testing.T) {
	b, entries := crowdedBoard(40)
	entries[3].Request.AuditID, entries[4].Request.Requester.Session = "27db39e0c1a5f274", "S7"
	for word, want := range map[string]int{"27": 1, "db": 0, "39e0": 0, "27DB": 1, "27db39e0c1a5f274": 1, "s7": 2, "0000001": 10} {
		if got := b.pageAt("text=" + word).Matching; got != want {
			t.Errorf("%q finds %d requests, want %d", word, got, want)
		}
	}
}

func TestAPlaceInTheQueueOutlastsAnAnswerAndAnOutage(t *testing.T) {
	b, entries := crowdedBoard(40)
	approved, ran := entries[27], entries[27]
	approved.Status.State = broker.Approved
	ran.Status.State, ran.Status.Outcome = broker.Approved, &broker.Outcome{Fate: broker.Ran, ExitCode: new(1)}
	b.apply(broker.Update{Change: broker.Followed, Entry: ran})
	b.learn(approved) // the reply to the vote comes late
	b.apply(broker.Update{Change: broker.Disconnected, Err: broker.ErrNoBroker})
	b.apply(broker.Update{Change: broker.Listed, Queue: entries[1:]})
	page := b.pageAt("id=00000027")
	if page.Previous != "00000026" || page.Next != "00000028" || page.Total != 38 || page.Selected.Result != "ran, exit 1" {
		t.Errorf("between %s and %s of %d: %+v", page.Previous, page.Next, page.Total, page.Selected)
	}
	if missed := page.Ended[0]; missed.ID != "00000000" || missed.State != gone {
		t.Errorf("the request that ended in the outage: %+v", missed)
	}
	b.apply(broker.Update{Change: broker.Listed})
	if len(b.byID) != maxEnded {
		t.Errorf("%d ended requests are kept", len(b.byID))
	}
}

func TestOnlyAVoteThatWouldCountIsOffered(t *testing.T) {
	for name, test := range map[string]struct {
		need          broker.Requirement
		votes         []broker.Vote
		approve, deny bool
	}{
		"anyone":          {approve: true, deny: true},
		"another group":   {need: broker.Requirement{Approvers: []string{"sre"}}},
		"one's own":       {need: broker.Requirement{Excluded: []string{"me"}}, deny: true},
		"approved so far": {votes: []broker.Vote{{Key: approverKey}}, deny: true},
	} {
		got := soleSeat.Standing(broker.Entry{Request: &broker.Request{Requirements: []broker.Requirement{test.need}}, Status: broker.Status{Votes: test.votes}})
		if got.CanApprove != test.approve || got.CanDeny != test.deny || (got.Note == "") != test.approve {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func BenchmarkQueueOfFiveThousand(b *testing.B) {
	crowded, _ := crowdedBoard(5000)
	for name, query := range map[string]string{"open": "id=00004321", "search": "text=shard+s49"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				crowded.pageAt(query)
			}
		})
	}
}
