package identity

import (
	"crypto/ed25519"
	"os"
	"slices"
	"testing"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/team"
)

// foundTeam makes this the machine that embeds a team's server, where no nats.url is set.
func foundTeam(cfg *config.Config, _ Enrolment) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	admin := team.Member{Seat: team.Seat{Name: "lead", Person: "lead"}, Keys: team.Keys{Login: "login"}}
	document := team.Document{Server: team.Server{URL: "tls://127.0.0.1:1"}, Members: []team.Member{admin}}
	signed, err := document.Sign(private)
	if err != nil {
		return err
	}
	return cfg.Dirs.TeamDir().Save(&team.Membership{Key: public, Login: admin.Login, Listen: "127.0.0.1:1", Signed: signed})
}

func TestOwnKeyIsKeptOnlyAsAnApproverWhoseKeyIsHere(t *testing.T) {
	t.Parallel()
	const teamList = "[[approvers]]\nname = 'lead'\n"
	system := func(text string) func(*config.Config, Enrolment) error {
		return func(cfg *config.Config, _ Enrolment) error {
			return statefile.Replace(cfg.Dirs.SystemFile(), []byte(text), 0o600)
		}
	}
	for name, test := range map[string]struct {
		user, system string
		publicOnly   bool
		later        func(*config.Config, Enrolment) error
		want         string
	}{
		"with no file":              {want: "panel"},
		"with a table":              {user: "\uFEFF[approvals] # mine\r\nexpiry = '1h'\r\n", want: "panel"},
		"with dotted keys":          {user: "approvals.expiry = '1h'\n", want: "panel"},
		"not for a public key":      {publicOnly: true},
		"not against one's word":    {user: "[approvals]\nkeep_own_key_with = ''\n"},
		"not if it did not count":   {user: teamList},
		"not beside a team's list":  {system: teamList},
		"not once a team lists":     {later: system(teamList)},
		"not once a NATS is shared": {later: system("[nats]\nurl = 'nats://127.0.0.1:1'\n")},
		"not once there is a team":  {later: foundTeam},
		"not once the key has left": {later: func(_ *config.Config, panel Enrolment) error { return os.Remove(panel.File) }},
		"not once it is revoked":    {later: func(cfg *config.Config, panel Enrolment) error { return Revoke(t.Context(), cfg, panel.Key) }},
		"not once it has a passphrase": {later: func(_ *config.Config, panel Enrolment) error {
			key, err := Load(panel.File, unattended)
			if err != nil {
				return err
			}
			return Protect(panel.File, key, []byte("phrase"))
		}},
		"not for a file that only states the key": {later: func(_ *config.Config, panel Enrolment) error {
			key, err := Load(panel.File, unattended)
			if err != nil {
				return err
			}
			clear(key[:ed25519.SeedSize])
			return Protect(panel.File, key, nil)
		}},
		"until it is given a name": {want: "named", later: func(cfg *config.Config, _ Enrolment) error {
			own, err := OwnPublicKey(cfg, false)
			if err != nil {
				return err
			}
			return Enrol(t.Context(), cfg, Enrolment{Name: "named", Key: own})
		}},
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
			key, err := Create(home+"/panel", nil)
			check(err)
			panel := Enrolment{Name: "panel", Key: sshkey.Of(key), File: home + "/panel"}
			if test.publicOnly {
				panel.File += ".pub"
			}
			check(Enrol(t.Context(), load(), panel))
			own, err := ApproverKey(load(), nil) // made on first use, after the enrolment
			check(err)
			if test.later != nil {
				check(test.later(load(), panel))
			}
			if voter, _ := Roster(load()).Voter(broker.Vote{Key: sshkey.Of(own)}); voter.Name != test.want {
				t.Errorf("one's own key counts as %+v, want %q", voter, test.want)
			}
			if behind := Behind(load(), "", ""); test.want != "" && !slices.Contains(behind, test.want) {
				t.Errorf("a quorum leaves out %v, want %q too", behind, test.want)
			}
		})
	}
}
