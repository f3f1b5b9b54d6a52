package identity

import (
	"bytes"
	"crypto/ed25519"
	"os"
	"reflect"
	"testing"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/team"
)

func TestAnExcerptOfTheTeamAnswersAsTheWholeDoes(t *testing.T) {
	t.Parallel()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dirs := config.Dirs{Home: t.TempDir(), System: t.TempDir(), User: t.TempDir(), State: t.TempDir()}
	alone, err := config.Load(dirs)
	check(err)
	own, err := OwnPublicKey(alone, true)
	check(err)
	member := func(name, person, key string) team.Member {
		seat := team.Seat{Name: name, Person: person, Roles: []team.Role{team.Requester, team.Approver}, Groups: []string{name + "s"}}
		return team.Member{Seat: seat, Keys: team.Keys{Login: name, RequestKey: key, VoteKey: "vote " + name}}
	}
	document := team.Document{Server: team.Server{URL: "tls://example.com:4222"}, Members: []team.Member{
		member("boss", "boss", "a"), member("desk", "alice", own), member("laptop", "alice", "b"), member("bob", "bob", "c"), member("same", Account(), "d"),
	}}
	public, private, err := ed25519.GenerateKey(nil)
	check(err)
	signed, err := document.Sign(private)
	check(err)
	check(dirs.TeamDir().Save(&team.Membership{Key: public, Login: "desk", Signed: signed}))

	answers := func(cfg *config.Config) []any {
		me, mine := Person(cfg, "")
		other, theirs := Person(cfg, "bob")
		name, _ := Enrolled(cfg, "c")
		return []any{me, mine, other, theirs, name, Roster(cfg), Behind(cfg, own, "bob:x"), RequestersOf(cfg, "bob"), cfg.NATS}
	}
	whole, err := config.Load(dirs)
	check(err)
	part, err := config.LoadToJudge(dirs)
	check(err)
	if got, want := answers(part), answers(whole); len(part.Approvers) != 3 || !reflect.DeepEqual(got, want) {
		t.Errorf("with %d approvers it answers\n%+v, want\n%+v", len(part.Approvers), got, want)
	}

	data, err := os.ReadFile(dirs.TeamDir().File())
	check(err)
	check(os.WriteFile(dirs.TeamDir().File(), bytes.ReplaceAll(data, []byte("bob"), []byte("eve")), 0o600))
	if _, err := config.LoadToJudge(dirs); err == nil {
		t.Error("the excerpt stands in for a list that does not verify")
	}
}
