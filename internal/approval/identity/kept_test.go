package identity

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"testing"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

func TestEnrollingTheFirstApproverKeepsOwnKeyOutsideATeam(t *testing.T) {
	t.Parallel()
	uiKey := sshkey.Of(ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", "ui")))
	const teamList = "[[approvers]]\nname = 'lead'\n"
	for name, test := range map[string]struct {
		user, system, laterSystem string
		enrolled                  Enrolment
		enrolOwnAs, want          string
	}{
		"with no file":              {want: Account()},
		"with a table":              {user: "\uFEFF[approvals] # mine\r\nexpiry = '1h'\r\n", want: Account()},
		"with dotted keys":          {user: "approvals.expiry = '1h'\n", want: Account()},
		"beside a namesake":         {enrolled: Enrolment{Name: Account()}, want: Account()},
		"without their groups":      {enrolled: Enrolment{Name: Account(), Groups: []string{"sre"}}, want: Account() + "@local"},
		"until it is given a name":  {enrolOwnAs: "named", want: "named"},
		"not against one's word":    {user: "[approvals]\nkeep_own_key = false\n"},
		"not if it did not count":   {user: teamList},
		"not beside a team's list":  {system: teamList},
		"not once a team lists":     {laterSystem: teamList},
		"not once a NATS is shared": {laterSystem: "[nats]\nurl = 'nats://127.0.0.1:1'\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			home := t.TempDir()
			dirs := config.Dirs{Home: home, System: home + "/etc", User: home + "/config", State: home + "/state"}
			load := func() *config.Config {
				cfg, err := config.Load(dirs)
				check(err)
				return cfg
			}
			check(statefile.Replace(dirs.UserFile(), []byte(test.user), 0o600))
			check(statefile.Replace(dirs.SystemFile(), []byte(test.system), 0o600))
			if test.enrolled.Name == "" {
				test.enrolled.Name = "panel"
			}
			test.enrolled.Key = uiKey
			check(Enrol(t.Context(), load(), test.enrolled))
			own, err := ApproverKey(load(), nil) // made on first use, after the enrolment
			check(err)
			if test.enrolOwnAs != "" {
				check(Enrol(t.Context(), load(), Enrolment{Name: test.enrolOwnAs, Key: sshkey.Of(own)}))
			}
			check(statefile.Replace(dirs.SystemFile(), []byte(test.system+test.laterSystem), 0o600))
			voter, _ := Roster(load()).Voter(broker.Vote{Key: sshkey.Of(own)})
			if voter.Name != test.want || len(voter.Groups) > 0 {
				t.Errorf("one's own key counts as %+v, want %q in no group", voter, test.want)
			}
			if behind := Behind(load(), "", ""); test.want != "" && !slices.Contains(behind, test.want) {
				t.Errorf("a quorum leaves out %v, want %q too", behind, test.want)
			}
		})
	}
}
