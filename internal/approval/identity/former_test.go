package identity

import (
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/team"
)

func TestOneWhoCameBackCountsByTheSeatOfTheTimeAndNotWhileOut(t *testing.T) {
	t.Parallel()
	day := func(n int) time.Time { return time.Date(2026, 3, n, 0, 0, 0, 0, time.UTC) }
	spell := func(group string, joined, removed time.Time) team.Member {
		seat := team.Seat{Name: "alice", Person: "alice", Roles: []team.Role{team.Approver}, Groups: []string{group}}
		return team.Member{Seat: seat, Keys: team.Keys{VoteKey: "key"}, Joined: joined, Removed: removed}
	}
	roster := Roster(&config.Config{
		Dirs:      config.Dirs{User: t.TempDir(), State: t.TempDir()},
		Approvers: []config.Member{{Name: "alice", Key: "key", Groups: []string{"sre"}}},
		Team: &team.Membership{Document: &team.Document{Members: []team.Member{
			spell("dev", day(2), day(4)), spell("ops", day(6), day(8)), spell("sre", day(10), time.Time{}),
		}}},
	})
	for n, wanted := range map[int]string{1: "dev", 3: "dev", 5: "", 7: "ops", 9: "", 11: "sre"} {
		voter, err := roster.At(day(n)).Voter(broker.Vote{Key: "key"})
		if got := strings.Join(voter.Groups, " "); got != wanted || (err != nil) != (wanted == "") {
			t.Errorf("on day %d: %q, %v", n, got, err)
		}
	}
}

func TestComingBackRevivesNoVote(t *testing.T) {
	t.Parallel()
	removed := time.Date(2026, 3, 1, 0, 0, 0, int(time.Second/2), time.UTC)
	for _, role := range []team.Role{team.Approver, team.Delegate, team.Reviewer} {
		for _, out := range []time.Duration{time.Millisecond, time.Hour} {
			first := team.Member{Seat: team.Seat{Name: "alice", Person: "alice", Roles: []team.Role{role}}, Keys: team.Keys{VoteKey: "key"}}
			second, back := first, removed.Add(out)
			first.Removed, second.Joined = removed, back
			roster := Roster(&config.Config{
				Dirs: config.Dirs{User: t.TempDir(), State: t.TempDir()},
				Team: &team.Membership{Document: &team.Document{Members: []team.Member{first, second}}},
			})
			for when, void := range map[time.Time]bool{
				removed.Add(-time.Hour): true, removed.Add(-time.Millisecond): true, back.Add(-time.Second): true, back.Add(time.Second): false,
			} {
				if err := roster.Lapsed(broker.Vote{Key: "key", Time: when.Unix()}); (err != nil) != void {
					t.Errorf("%s, out for %v, voted at %v: %v", role, out, when, err)
				}
			}
		}
	}
}
