package keeper

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// shutOut has the team refuse the machine's new connections while its open ones last,
// as an overloaded server does. The list is fetched over a new one, and a vote comes over an old one.
func (m machine) shutOut() (letIn func()) {
	login := m.dirs.TeamDir().Login(m.config().Team.Invitation)
	stranger := filepath.Join(m.TempDir(), "stranger")
	must(service.NewLogin(stranger))
	own := must(os.ReadFile(login))
	must(0, os.WriteFile(login, must(os.ReadFile(stranger)), 0o600))
	return func() { must(0, os.WriteFile(login, own, 0o600)) }
}

func TestACallerOutwaitsAListThatIsAwayWhenTheVoteComes(t *testing.T) {
	for name, c := range map[string]struct{ voterIsNew, voterIsRemoved bool }{
		"a known voter":                {},
		"a voter who has just joined":  {voterIsNew: true},
		"a voter who is removed since": {voterIsRemoved: true},
	} {
		t.Run(name, func(t *testing.T) {
			boss := founded(t)
			voter, bob := boss.admit("alice"), boss.admit("bob")
			run := testbin.Start(t, bob.user.Command("run", "--wait", "2m", "-c", "deploy"))
			id := run.Await(t, `guardexec approve ([0-9a-f]{8})`)
			bob.user.StopService() // it would keep the list fresh
			letIn := bob.shutOut()
			if c.voterIsNew {
				voter = boss.admit("carol")
			}
			voter.want(0, "", "approve", id)
			time.Sleep(time.Second)
			if strings.Contains(run.String(), "deployed") {
				t.Fatalf("it ran without the list:\n%s", run)
			}
			if c.voterIsRemoved {
				boss.want(0, "removed alice", "team", "remove", "alice")
			}
			letIn()
			if status := run.Wait(); (status == 0) == c.voterIsRemoved || strings.Contains(run.String(), "deployed") == c.voterIsRemoved ||
				strings.Contains(run.String(), "list cannot be had") {
				t.Errorf("exit %d:\n%s", status, run)
			}
		})
	}
}

func TestACallerWhoseTimeEndsWithoutTheListKeepsItsApproval(t *testing.T) {
	boss := founded(t)
	alice, bob := boss.admit("alice"), boss.admit("bob")
	run := testbin.Start(t, bob.user.Command("run", "--wait", "4s", "-c", "deploy"))
	id := run.Await(t, `guardexec approve ([0-9a-f]{8})`)
	letIn := bob.shutOut()
	alice.want(0, "", "approve", id)
	if status := run.Wait(); status != 75 || strings.Contains(run.String(), "deployed") {
		t.Fatalf("exit %d:\n%s", status, run)
	}
	letIn()
	bob.want(0, "deployed", "run", "--wait", "0", "-c", "deploy")
}
