package config

import (
	"crypto/ed25519"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/team"
)

// BenchmarkLoadInATeam measures what membership adds to every command.
func BenchmarkLoadInATeam(b *testing.B) {
	for _, size := range []int{0, 10, 200, 2000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			dirs := Dirs{Home: b.TempDir(), System: b.TempDir(), User: b.TempDir(), State: b.TempDir()}
			public, private, _ := ed25519.GenerateKey(nil)
			document := team.Document{Server: team.Server{URL: "tls://example.com:4222"}}
			for i := range size {
				name := fmt.Sprintf("member%04d", i)
				document.Members = append(document.Members, team.Member{
					Seat:   team.Seat{Name: name, Person: name, Roles: []team.Role{team.Requester, team.Approver}},
					Keys:   team.Keys{Login: name + strings.Repeat("L", 46), RequestKey: name + strings.Repeat("R", 70), VoteKey: name + strings.Repeat("V", 70)},
					Joined: time.Now(),
				})
			}
			signed, err := document.Sign(private)
			if err == nil && size > 0 {
				err = dirs.TeamDir().Save(&team.Membership{Key: public, Login: document.Members[1].Login, Signed: signed})
			}
			for b.Loop() {
				if _, loadErr := LoadToJudge(dirs); err != nil || loadErr != nil {
					b.Fatal(err, loadErr)
				}
			}
			b.ReportMetric(float64(len(signed.Text)), "list-bytes")
		})
	}
}
