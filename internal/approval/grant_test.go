package approval_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

// grant has alice answer a request with allow-always.
func (m *machine) grant(request guardexec.Request) grant.Grant {
	m.Helper()
	entry := m.entry(m.pending(request))
	vote, err := entry.AllowAlways(time.Hour)
	if err != nil {
		m.Fatalf("%s: %v", request.Command, err)
	}
	_, made, err := m.requests().Cast(m.Context(), m.client(), entry, vote, keyOf("alice"))
	if err != nil || len(made) != 1 {
		m.Fatalf("%d grants were made (%v)", len(made), err)
	}
	return made[0]
}

// covered reports whether grants let a request through, and asks nobody.
func (m *machine) covered(request guardexec.Request) bool {
	m.Helper()
	request.WaitMs = new(int64(0))
	result := must(m.guard.Authorize(m.Context(), request, guardexec.AuthorizeOptions{CallerAsks: true}))
	if result.Decision.Verdict == "allow" {
		m.Errorf("%s needs no grant", request.Command)
	}
	return result.Status == guardexec.StatusAuthorized && result.Approval.State == "granted"
}

func TestAGrantHoldsAcrossHarmlessChangesAndNeverWidens(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "[secrets.TOKEN]\nfile = '~/token'\n[secrets.OTHER]\nfile = '~/token'\n"+listing("alice"))
	for _, file := range []string{"token", "project/web/index.html", "project/git", "project/app.yaml", "project/other.yaml", "project/a.sql", "project/data/a"} {
		m.write(file, "# first\n")
	}
	for _, test := range []struct {
		granted     string
		same, wider []string
	}{
		{"ls && git push origin topic",
			[]string{"git push origin topic", `git  push 'origin' "topic" 2>&1 | tail -5`, "timeout 60 git push origin topic", "git status && git push origin topic >/dev/null"},
			[]string{"git push --force origin topic", "git push upstream topic", "git push origin +topic", "git push origin topic main", "git push origin", "git push",
				"cd web && git push origin topic", "git -C web push origin topic", "sudo git push origin topic", "./git push origin topic",
				"git push origin topic; git push origin main", "git push origin topic $MORE_$RANDOM$(cat more)", "GIT_SSH_COMMAND=x git push origin topic",
				"export GIT_DIR=../x; git push origin topic", "git push origin topic > ~/.bashrc", "ssh host git push origin topic", "cat more | xargs git push origin topic"}},
		{"kubectl apply -f app.yaml", []string{"kubectl apply -f app.yaml | head"},
			[]string{"kubectl apply -f other.yaml", "cp other.yaml app.yaml && kubectl apply -f app.yaml", "kubectl apply -f app.yaml -n prod"}},
		{"psql <<EOF\ndelete from cache\nEOF", nil, []string{"psql <<EOF\ndrop table users\nEOF", "psql", "cat a.sql | psql", "psql < a.sql"}},
		{"echo a >> ~/notes", nil, []string{"echo a >> ~/other", "echo b >> ~/notes", "echo a > ~/notes"}},
		{"git reset --hard --soft && git push --tags", nil, []string{"git reset --soft --hard && git push --tags"}},
		{"sudo ls /root", nil, []string{"sudo ls /etc", "sudo rm /root/x", "sudo -u other ls /root"}},
	} {
		m.grant(command(test.granted))
		for _, text := range append(test.same, test.granted) {
			if !m.covered(command(text)) {
				t.Errorf("the grant for %q does not cover %q", test.granted, text)
			}
		}
		for _, text := range test.wider {
			if m.covered(command(text)) {
				t.Errorf("the grant for %q covers %q", test.granted, text)
			}
		}
	}

	const push = "git push origin topic"
	m.grant(guardexec.Request{Command: "gh pr list", SecretRefs: []string{"TOKEN"}})
	for _, same := range []guardexec.Request{{Command: push, TimeoutMs: 5, Session: "2"}, {Command: "gh pr list | tail -3", SecretRefs: []string{"TOKEN"}}} {
		if !m.covered(same) {
			t.Errorf("%+v is not covered", same)
		}
	}
	for _, wider := range []guardexec.Request{
		{Command: push, Agent: "other"}, {Command: push, Cwd: "web"}, {Command: push, Env: map[string]string{"CI": "1"}},
		{Command: push, SecretRefs: []string{"TOKEN"}}, {Command: "gh pr list", SecretRefs: []string{"TOKEN", "OTHER"}},
		{Command: "gh pr list; make", SecretRefs: []string{"TOKEN"}},
	} {
		if m.covered(wider) {
			t.Errorf("%+v is covered", wider)
		}
	}
}

func TestAGrantPinsATokenWithoutStoringIt(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	for _, with := range []func(token string) guardexec.Request{
		func(token string) guardexec.Request {
			return command("curl -X POST -H 'Authorization: Bearer " + token + "' http://127.0.0.1:9/")
		},
		func(token string) guardexec.Request {
			return command("git push https://me:" + token + "@127.0.0.1:9/a.git")
		},
		func(token string) guardexec.Request { return command("shipit --password " + token) },
		func(token string) guardexec.Request { return command("API_TOKEN=" + token + " shipit") },
		func(token string) guardexec.Request {
			return guardexec.Request{Command: "shipit", Env: map[string]string{"API_TOKEN": token}}
		},
	} {
		scope := m.grant(with("hunter2")).Vote.Scope
		same := with("hunter2")
		same.Command += " | tail -1"
		if strings.Contains(scope, "hunter2") || !m.covered(same) || m.covered(with("hunter3")) || m.covered(with("[masked]")) {
			t.Errorf("this holds the token, or does not cover just that one: %s", scope)
		}
	}
}

func TestAGrantLapsesWhenWhatItRestsOnChanges(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		command string
		change  func(*machine)
	}{
		"a manifest":             {"kubectl apply -f job", func(m *machine) { m.write("project/job", "# second\n") }},
		"a script behind sudo":   {"sudo python3 job", func(m *machine) { m.write("project/job", "# second\n") }},
		"the branch":             {"git push", func(m *machine) { m.write("project/.git/HEAD", "ref: refs/heads/main\n") }},
		"what a pattern matches": {"rm -r j*", func(m *machine) { m.write("project/journal/a", "") }},
		"another rule":           {"git push", func(m *machine) { m.rule("ask", "git", "") }},
		"a denial":               {"git push", func(m *machine) { m.rule("deny", "git", "") }},
		"ask = always":           {"git push", func(m *machine) { m.write(configFile, "ask = 'always'\n"+listing("alice")) }},
		"the approver leaves":    {"git push", func(m *machine) { m.write(configFile, listing("bob")) }},
		"the key is revoked": {"git push", func(m *machine) {
			m.write(configFile, "[approvals]\nrevoked_keys = ['"+sshkey.Of(keyOf("alice"))+"']\n"+listing("alice"))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, listing("alice"))
			m.write("project/job", "# first\n")
			m.grant(command(test.command))
			if !m.covered(command(test.command)) {
				t.Fatal("it is not covered to begin with")
			}
			if test.change(m); m.covered(command(test.command)) {
				t.Error("it is still covered")
			}
		})
	}
}

func TestThePromptSaysWhyThereIsNoGrant(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	m.rule("ask", "deploy", `, "quorum": 2`)
	for text, why := range map[string]string{
		"bash":                            "bare shell",
		"python3":                         "bare shell",
		"sudo bash":                       "bare shell",
		"sudo -i":                         "bare shell",
		"python3 -c 'import ctypes'":      "inline code",
		"git push origin $(cat name)":     "not known",
		"cat a.yaml | kubectl apply -f -": "not known",
		"git switch - && git push":        "run that by itself",
		"deploy":                          "quorum",
		"git push; if":                    "not understood",
	} {
		id := m.expect(m.try(command(text)), guardexec.StatusPending, "pending", "There is no allow-always: ", why).Approval.ID
		if _, err := m.entry(id).AllowAlways(time.Hour); err == nil {
			t.Errorf("%s offers a grant", text)
		}
	}
}

func TestAVoteFromElsewhereBecomesAGrantWhileNothingWaits(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	entry := m.entry(m.pending(command("git push")))
	must(m.client().Vote(t.Context(), entry.Request.ID, must(entry.AllowAlways(time.Hour)).Sign(keyOf("alice"))))
	eventually(t, "the grant held", func() bool { return m.covered(command("git push | tail")) })
}

func TestAGrantThatComesAsARequestIsMadeSavesThePrompt(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	similar, _ := m.similar("shipit now")
	unlock := must(statefile.Lock(t.Context(), filepath.Join(m.dirs.State, "approvals", "lock"), time.Minute))
	results := make(chan guardexec.Result, 1)
	go func() { results <- m.try(command("shipit now")) }()
	time.Sleep(300 * time.Millisecond) // for it to find no grant, and reach the lock
	must(m.requests().Grant(t.Context(), keyOf("alice"), time.Hour, must(similar.Offer())))
	unlock()
	m.expect(<-results, guardexec.StatusAuthorized, "granted")
}

func TestNoFileMakesOrRevivesAGrant(t *testing.T) {
	t.Parallel()
	m, other := newMachine(t, listing("alice")), newMachine(t, listing("alice"))
	made := m.grant(command("git push origin topic"))
	const planted = ".local/state/guardexec/grants/planted.json"
	plant := func(on *machine, vote broker.Vote) {
		on.write(planted, string(must(json.MarshalIndent(vote, "", " "))))
	}

	edited := made.Vote
	edited.Scope = strings.ReplaceAll(edited.Scope, "topic", "main")
	for _, vote := range []broker.Vote{edited, edited.Sign(keyOf("mallory"))} {
		plant(m, vote)
		if _, problems := m.requests().Grants().List(); m.covered(command("git push origin main")) || len(problems) != 1 {
			t.Errorf("a planted grant holds, or goes unreported: %v", problems)
		}
	}
	if plant(m, edited.Sign(keyOf("alice"))); !m.covered(command("git push origin main")) {
		t.Error("the same file with a real signature does not hold")
	}
	plant(other, made.Vote)
	if held, _ := other.requests().Grants().List(); len(held) > 0 {
		t.Error("a grant holds on another machine")
	}

	must(m.requests().Grants().Revoke(t.Context(), made.ID(), "alice"))
	plant(m, made.Vote)
	m.pending(command("git push origin topic")) // not even the approval that came with it is left
	if err := os.RemoveAll(m.dirs.State + "/revocations"); err != nil || m.covered(command("git push origin topic")) {
		t.Errorf("a backup of the state from before the revocation brings the grant back (%v)", err)
	}

	ended := made.Vote
	ended.Until = time.Now().Unix()
	if plant(m, ended.Sign(keyOf("alice"))); m.covered(command("git push origin topic")) {
		t.Error("a grant outlives its term")
	}
}

func TestAWaiverHoldsInItsWorkspaceUnlessTheSystemIsLocked(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	scope := *m.grant(command("git push --tags")).Scope
	scope.Commands, scope.Waives = nil, "git.push"
	plant := func(workspace string) {
		scope.Workspace = workspace
		m.write(".local/state/guardexec/waivers/w.json", string(must(json.Marshal(must(grant.Issue(scope, time.Hour, keyOf("alice"))).Vote))))
	}
	plant(m.home + "/elsewhere")
	m.pending(command("git push"))
	plant(m.home + "/project")
	m.expect(m.try(command("git push")), guardexec.StatusAuthorized, "")
	m.write("etc/config.toml", "locked = true\n"+listing("alice"))
	m.pending(command("git push"))
}

func TestALockedSystemHonoursOnlyGrantsThatAnsweredARequest(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	answered := m.grant(command("git push"))
	direct := must(grant.Issue(*answered.Scope, time.Hour, keyOf("alice")))
	m.write(".local/state/guardexec/grants/direct.json", string(must(json.Marshal(direct.Vote))))
	m.write("etc/config.toml", "locked = true\n"+listing("alice"))
	if held, _ := m.requests().Grants().List(); len(held) != 1 || held[0].ID() != answered.ID() {
		t.Errorf("in force: %v", held)
	}
	result := must(m.guard.Authorize(t.Context(), command("git push --tags"), guardexec.AuthorizeOptions{CallerAsks: true}))
	if result.Status != guardexec.StatusPending || strings.Contains(result.Reason, "guardexec allow") {
		t.Errorf("%s: %s", result.Status, result.Reason)
	}
}

func TestAStoredGrantOpens(t *testing.T) {
	t.Parallel()
	var vote broker.Vote
	if err := json.Unmarshal(must(os.ReadFile("testdata/formats/v1/grant.json")), &vote); err != nil {
		t.Fatal(err)
	}
	const want = "git push origin topic|  for the rule git.push|  in /srv/app|  git branch: topic|for agent ci-bot, workspace /srv/app, target host"
	if got := strings.Join(grant.Describe(must(grant.From(vote)).Scope), "|"); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAGrantIsForOneServerAndTerraformWorkspace(t *testing.T) {
	t.Parallel()
	const cluster = "current-context: main\ncontexts: [{name: main, context: {cluster: c}}]\nclusters: [{name: c, cluster: {server: 'https://%s.example'}}]\n"
	for _, test := range []struct{ text, file, content string }{
		{"kubectl rollout restart deployment/web", ".kube/config", cluster},
		{"terraform apply", "project/.terraform/environment", "%s"},
	} {
		m := newMachine(t, listing("alice"))
		m.write(test.file, fmt.Sprintf(test.content, "staging"))
		if m.grant(command(test.text)); !m.covered(command(test.text)) {
			t.Errorf("the grant for %q does not cover it", test.text)
		}
		if m.write(test.file, fmt.Sprintf(test.content, "production")); m.covered(command(test.text)) {
			t.Errorf("the grant for %q in staging covers production", test.text)
		}
	}
}

func TestAGrantDoesNotFollowASwitchElsewhere(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	m.write(".kube/config", "current-context: main\n")
	m.write("project/ship.sh", "git checkout \"$1\" && git push\n")
	m.write("project/push.sh", "git push\n")
	// Each is granted for "a". The switch to "b" is allowed, or granted by itself.
	for _, test := range []struct{ switches, then string }{
		{"git switch %s", "git push"}, {"git checkout %s", "git push origin HEAD"}, {"git switch %s", "git reset --hard origin/topic"},
		{"git switch %s", "sh push.sh"}, {"gh pr checkout %s", "git push"}, {"git rebase main %s", "git push"},
		{"git branch -m %s", "git push"}, {"git branch -u %s/main", "git push"},
		{"git worktree add w %s", "cd w && gh pr merge"}, {"git worktree add ../w %s", "git -C ../w push"},
		{"git clone https://example.com/%s.git c", "cd c && git push origin topic"},
		{"kubectx %s", "kubectl rollout restart deployment/web"}, {"./make-config %s > k.yaml", "kubectl --kubeconfig k.yaml rollout restart deployment/web"},
		{"terraform workspace select %s", "terraform apply"}, {"gcloud config configurations activate %s", "gcloud run deploy web"},
		{"az account set -s %s", "az webapp restart -n web"}, {"docker context use %s", "docker restart web"},
	} {
		granted, other := fmt.Sprintf(test.switches, "a")+" && "+test.then, fmt.Sprintf(test.switches, "b")
		if m.grant(command(granted)); !m.covered(command(granted)) {
			t.Errorf("the grant for %q does not cover it", granted)
		}
		if m.try(command(other)).Status != guardexec.StatusAuthorized {
			m.grant(command(other))
		}
		if m.covered(command(other + " && " + test.then)) {
			t.Errorf("the grant for %q holds after %q", granted, other)
		}
	}
	if m.grant(command("sh ship.sh a")); m.covered(command("sh ship.sh b")) {
		t.Error("a script's grant holds for another branch")
	}
	const noSwitch = "git checkout -- push.sh && git push"
	m.grant(command(noSwitch))
	if m.write("project/.git/HEAD", "ref: refs/heads/main\n"); m.covered(command(noSwitch)) {
		t.Errorf("the grant for %q holds on another branch", noSwitch)
	}
}

func TestAScriptThatCannotBeReadCanBeGrantedUntilItChanges(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	m.write("project/a.sh", "echo a\nfi\n")
	if m.grant(command("sh a.sh")); !m.covered(command("sh a.sh")) {
		t.Error("the grant does not cover the script")
	}
	if m.write("project/a.sh", "echo b\nfi\n"); m.covered(command("sh a.sh")) {
		t.Error("the grant covers another script")
	}
}
