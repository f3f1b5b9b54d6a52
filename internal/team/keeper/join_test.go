package keeper

import (
	"crypto/ed25519"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/team"
	"github.com/guardexec/guardexec/internal/team/admin"
	"github.com/guardexec/guardexec/internal/team/join"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func founded(t *testing.T) machine {
	t.Parallel()
	boss := newMachine(t)
	boss.want(0, `tls://127\.0\.0\.1:\d+`, "team", "init")
	return boss
}

func TestAMemberAsksIsRemovedAndComesBack(t *testing.T) {
	t.Parallel()
	boss, alice := newMachine(t), newMachine(t)
	// Both have been working alone, with services that run on.
	testbin.Start(t, boss.user.Command("serve")).Await(t, "serving")
	const settings = "[approvals]\nexpiry = \"20m\"\n"
	alice.user.Write(t, configFile, settings)
	alice.want(0, "", "approve", alice.ask("deploy mine"), "allow-always")
	boss.want(0, "", "team", "init")
	alice.want(0, "as alice", "join", boss.invite("alice", "--group", "sre"))
	alice.want(0, "deployed", "run", "--wait", "0", "-c", "deploy mine")
	if text := must(os.ReadFile(alice.dirs.UserFile())); string(text) != settings {
		t.Errorf("the configuration became:\n%s", text)
	}

	bob := boss.admit("bob")
	id := alice.ask("deploy one")
	boss.want(0, `"id":"`+id, "approvals", "--json")
	bob.want(0, "", "approve", id)
	alice.want(0, "deployed", "run", "--wait", "0", "-c", "deploy one")
	alice.want(0, "", "approve", bob.ask("deploy granted"), "allow-always")
	bob.want(0, "deployed", "run", "--wait", "0", "-c", "deploy granted")
	alice.want(0, "", "approve", bob.ask("deploy unused"))
	alice.want(0, "", "audit", "flush")
	bob.want(0, "", "audit", "flush")
	boss.want(0, `"host":"alice"`, "audit", "show", "--fleet", "--json")
	boss.want(0, "deploy mine", "audit", "show", "--fleet", "--host", must(os.Hostname())) // her name before she joined

	// With no service to hear of the removal, bob must ask before he uses her word.
	bob.user.StopService()
	open, pending := alice.connect(), boss.ask("deploy two")
	watching := testbin.Start(t, alice.user.Command("approvals", "--watch"))
	watching.Await(t, pending)
	bob.want(125, "only the team's admin", "team", "remove", "alice")
	boss.want(0, "removed alice", "team", "remove", "alice")
	removed := time.Now()
	if open.FlushTimeout(patience) == nil {
		t.Error("her connection is still open")
	}
	bob.want(75, "", "run", "--wait", "0", "-c", "deploy granted")
	if output, _ := bob.user.Command("run", "--wait", "0", "-c", "deploy unused").Output(); len(output) > 0 {
		t.Errorf("her approval was used: %s", output)
	}
	watching.Await(t, "removed from its team")
	alice.want(75, "removed", "approve", pending)
	alice.want(75, "removed", "run", "--wait", "0", "-c", "deploy mine")
	if alice.user.Command("audit", "show", "--fleet").Run() == nil {
		t.Error("she still reads the log")
	}
	boss.want(0, "", "audit", "verify", "--fleet", "--strict-votes")
	boss.want(0, "team: removed alice", "audit", "show", "--json")

	broken := boss.invite("alice")
	alice.want(0, "as alice", "join", broken[:70], broken[70:]+"\r\n")
	bob.want(75, "", "run", "--wait", "0", "-c", "deploy granted")
	bob.want(0, "before being removed", "grants")
	time.Sleep(time.Until(removed.Truncate(time.Second).Add(time.Second))) // a vote is dated in whole seconds
	alice.want(0, "", "approve", pending)
	boss.want(125, "leaves last", "team", "leave")
	alice.want(0, "on its own", "team", "leave")
	alice.want(0, "deployed", "run", "--wait", "0", "-c", "deploy mine")
}

func TestAMemberWithNoServiceGetsTheFirstPolicyAndTheNext(t *testing.T) {
	boss := founded(t)
	ci := boss.admit("ci", "--role", "requester")
	ci.user.Write(t, configFile, "[policy]\nrefresh = \"1ms\"\n")
	for _, program := range []string{"ls", "pwd"} {
		ci.want(0, "", "check", "-c", program)
		boss.forbid(program)
		eventually(t, "the policy came", func() bool { return ci.user.Command("check", "-c", program).Run() != nil })
		ci.want(77, "team.no", "check", "-c", program)
	}
	ci.want(75, "no approver in its team", "approvals")
	ci.user.Write(t, ".config/guardexec/policy/own.rego", `package guardexec.command

ask contains {"rule": "own", "reason": "own", "approvers": ["owner"]} if input.command.program == "deploy"`)
	ci.want(75, "team invite MACHINE --person", "run", "--wait", "0", "-c", "deploy")
}

func TestABadTokenChangesNothing(t *testing.T) {
	boss := founded(t)
	replaced, used := boss.invite("alice"), boss.invite("bob")
	good := boss.invite("alice")
	newMachine(t).want(0, "", "join", used)
	with := func(text string, edit func(*team.Token)) string {
		token := must(team.ParseToken(text))
		edit(&token)
		return token.Encode()
	}
	expired := must(admin.Invite(t.Context(), boss.config(), team.Seat{Name: "late"}, time.Nanosecond)).Encode()
	stranger := newMachine(t)
	for text, want := range map[string]string{
		"nonsense":         "not a token",
		good[:len(good)-9]: "damaged",
		used:               "already been used",
		replaced:           "does not know",
		expired:            "expired at",
		with(expired, func(k *team.Token) { k.Expires = time.Now().Add(time.Hour) }):    "does not know",
		with(good, func(k *team.Token) { k.Server.Pin = "another" }):                    "not the team's server",
		with(good, func(k *team.Token) { k.Key = make([]byte, ed25519.PublicKeySize) }): "another team's",
	} {
		stranger.want(125, want, "join", text)
		if _, err := os.Stat(stranger.dirs.State); err == nil {
			t.Fatalf("the token that is %q left files", want)
		}
	}
	stranger.user.Write(t, configFile, "[nats]\nurl = \"tls://nats.invalid:4222\"\n")
	stranger.want(125, "but the team is at", "join", good)
	stranger.user.Write(t, configFile, "")
	must(0, os.WriteFile(stranger.dirs.SystemFile(), []byte("locked = true\n"), 0o600))
	if _, err := join.Join(t.Context(), stranger.dirs, must(team.ParseToken(good))); err == nil || !strings.Contains(err.Error(), "locked") {
		t.Errorf("a locked machine: %v", err)
	}
	stranger.want(0, "as alice", "join", good)
	if locked := stranger.config(); locked.Team != nil || locked.NATS.External() || len(locked.Approvers) > 0 || len(locked.Ignored) == 0 {
		t.Errorf("under a lock, the team still holds: %+v", locked)
	}
}

func TestATokenWorksOnceAndItsWinnerCanFinish(t *testing.T) {
	boss := founded(t)
	token := must(team.ParseToken(boss.invite("alice")))
	const racers = 6
	won := make(chan *config.Dirs)
	for range racers {
		dirs := config.Dirs{Home: t.TempDir(), System: t.TempDir(), User: t.TempDir(), State: t.TempDir()}
		go func() {
			if _, err := join.Join(t.Context(), dirs, token); err == nil {
				won <- &dirs
				return
			} else if !strings.Contains(err.Error(), "already been used") {
				t.Error(err)
			}
			won <- nil
		}()
	}
	var winners []config.Dirs
	for range racers {
		if dirs := <-won; dirs != nil {
			winners = append(winners, *dirs)
		}
	}
	if len(winners) != 1 || len(boss.config().Team.Document.Members) != 2 {
		t.Fatalf("%d won: %+v", len(winners), boss.config().Team.Document)
	}
	// This is what a join leaves that dies before its last write.
	must(0, os.Remove(winners[0].TeamDir().File()))
	token.Expires = time.Now().Add(-time.Hour)
	if again, err := join.Join(t.Context(), winners[0], token); err != nil || again.Self.Name != "alice" {
		t.Errorf("joining again: %v", err)
	}
}

func TestEachLoginHasTheLeastRights(t *testing.T) {
	boss := founded(t)
	token := must(team.ParseToken(boss.invite("alice")))
	secret := must(nkeys.FromSeed([]byte(token.Secret)))
	conn := must(service.ConnectAs(t.Context(), token.Server, "token", secret))
	defer conn.Close()
	wantRights(t, conn, map[string]bool{
		"pub " + team.JoinSubject + must(secret.PublicKey()): true, "pub " + team.JoinSubject + "other": false, "pub " + team.GetSubject: false,
		"pub guardexec.approval.submit.1": false, "sub guardexec.audit.>": false, "sub _INBOX.>": false,
	})
	if plain, err := nats.Connect(strings.Replace(token.Server.URL, "tls", "nats", 1), nats.Nkey(must(secret.PublicKey()), secret.Sign)); err == nil {
		plain.Close()
		t.Error("a client got in without TLS")
	}
	const ask, vote, read = "pub guardexec.approval.submit.1", "pub guardexec.approval.vote.1", "sub guardexec.audit.>"
	for role, rights := range map[string]map[string]bool{
		"requester": {ask: true, vote: false, read: false, "pub guardexec.audit.requester.x": true},
		"approver":  {ask: false, vote: true, read: true, "pub guardexec.policy.publish": false},
		"auditor":   {ask: false, vote: false, read: true},
		"node":      {ask: true, vote: false, "sub guardexec.node.node.dial": true, "sub guardexec.node.other.dial": false},
	} {
		for _, never := range []string{
			"pub guardexec.audit.admin.x", "pub guardexec.checkpoint.admin.x", "pub $JS.API.INFO", "pub " + team.ApplySubject, "sub " + team.GetSubject, "sub " + team.JoinSubject + "*",
		} {
			rights[never] = false
		}
		wantRights(t, boss.admit(role, "--role", role).connect(), rights)
	}
}

func TestSeatsBecomeThePeopleOfTheConfiguration(t *testing.T) {
	boss := founded(t)
	boss.admit("alice", "--group", "sre")
	boss.admit("desk", "--person", "alice")
	boss.admit("chat", "--role", "delegate", "--group", "sre")
	cfg := boss.config()
	if desk := cfg.Approvers[2]; desk.Name != "alice" || desk.Groups[0] != "sre" || cfg.Requesters[2].Person != "alice" || len(cfg.Approvers) != 3 || cfg.Delegates[0].Name != "chat" {
		t.Errorf("the people are %+v, %+v and %+v", cfg.Approvers, cfg.Requesters, cfg.Delegates)
	}
	for want, seat := range map[string]team.Seat{
		"has alice already": {Name: "ALICE"},
		"spells":            {Name: "x", Person: "Alice"},
		"not a member's":    {Name: "a.>"},
		"no role":           {Name: "x", Roles: []team.Role{"root"}},
		"needs a group":     {Name: "x", Roles: []team.Role{team.Delegate}},
		"owner":             {Name: "x", Groups: []string{"owner"}},
	} {
		if _, err := admin.Invite(t.Context(), cfg, seat, time.Hour); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("inviting %+v: %v", seat, err)
		}
	}
	// A key that the files list too goes with its member.
	boss.user.Write(t, configFile, "[[approvers]]\nname = \"ally\"\nkey = \""+cfg.Approvers[1].Key+"\"\n")
	boss.want(0, "removed alice\nremoved desk", "team", "remove", "alice")
	if left := boss.config().Approvers; len(left) != 1 {
		t.Errorf("the approvers are %+v", left)
	}
	boss.want(125, "no member", "team", "remove", "nobody")
	boss.want(125, "cannot be removed", "team", "remove", "admin")
	boss.want(77, "", "check", "-c", "guardexec team invite mallory")
	boss.want(77, "", "check", "-c", "cat "+boss.dirs.TeamDir().SigningKey())
}

func TestACommandLeavesASilentTeamToTheService(t *testing.T) {
	boss := founded(t)
	boss.forbid("forbidden")
	ci := boss.admit("ci", "--role", "requester")
	ci.user.StopService()
	boss.user.StopService()
	silent := must(net.Listen("tcp", boss.config().Team.Listen))
	defer silent.Close()
	ci.user.Write(t, configFile, "[policy]\nrefresh = \"1ms\"\n[service]\nwarm = true\n")
	eventually(t, "the service took over", func() bool {
		ci.want(77, "team.no", "check", "-c", "forbidden")
		endpoint, err := service.Running(ci.config())
		return err == nil && endpoint.Follows
	})
	must(0, os.Remove(ci.dirs.TeamDir().Asked()))
	ci.want(77, "team.no", "check", "-c", "forbidden")
	if _, err := os.Stat(ci.dirs.TeamDir().Asked()); err == nil {
		t.Error("a command asked although the service does")
	}
}
