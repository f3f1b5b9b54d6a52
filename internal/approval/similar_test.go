package approval_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/binding"
	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/policy"
)

func newProject(t *testing.T) *machine {
	m := newMachine(t, listing("alice"), "API_TOKEN=a-value-to-keep", "TRAINER=ubuntu@trainer.example", "GPU_KEY_FILE=/keys/trainer.pem")
	m.write("project/.git/config", "[remote \"origin\"]\nurl = https://github.com/example/project.git\n[remote \"fork\"]\nurl = git@github.com:me/project.git\n")
	for _, file := range []string{"project/train.py", "project/notes.md", "project/configs/a.yaml", "project/.env", "notes.txt", "reports/old.txt"} {
		m.write(file, "A=1\n")
	}
	return m
}

// similar returns the kinds of a command, and false if it does not ask.
func (m *machine) similar(text string) (grant.Similar, bool) {
	judged := must(m.guard.Explain(m.Context(), command(text), guardexec.CheckOptions{}))
	asked := approval.Case{Subject: binding.Subject{Input: judged.Input}, Config: m.config(), Decision: judged.Decision}
	return must(approval.SimilarTo(m.Context(), asked)), judged.Decision.Verdict != policy.Allow
}

// Each file is a day's work, a step a line; a line that starts with a tab goes on with the last.
//
//	grant  asks, and is answered with allow-similar; says gives the sentence
//	pass   needs no answer
//	ask    needs one
//	never  needs one whatever kinds are granted
func TestKindsCoverADaysWorkAndNoMore(t *testing.T) {
	t.Parallel()
	for _, file := range must(filepath.Glob("testdata/similar/*.txt")) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			m := newProject(t)
			store, granted := m.requests().Grants(), []string(nil)
			for step := range strings.Lines(strings.ReplaceAll(string(must(os.ReadFile(file))), "\n\t", "\x00")) {
				want, text, _ := strings.Cut(strings.ReplaceAll(strings.TrimSpace(step), "\x00", "\n"), " ")
				if want == "says" && !slices.Contains(granted, text) {
					t.Errorf("granted %q, want %q", granted, text)
				}
				if want == "" || want == "#" || want == "says" {
					continue
				}
				similar, asks := m.similar(text)
				_, rest := store.CoveringKinds(similar)
				offer, _ := rest.Offer()
				asks = asks && len(rest.Findings()) > 0
				if asks == (want == "pass") || want == "never" && len(rest.Left()) == 0 || want == "grant" && len(rest.Left()) > 0 {
					t.Errorf("%s %s\nasks: %t, offers %q, leaves %v", want, text, asks, grant.Sentences(&offer.Scope), reasons(rest))
				}
				if want == "grant" && len(offer.Scope.Kinds) > 0 {
					granted = grant.Sentences(must(m.requests().Grant(t.Context(), keyOf("alice"), time.Hour, offer))[0].Scope)
				}
			}
		})
	}
}

func reasons(similar grant.Similar) (texts []string) {
	for _, part := range similar.Left() {
		texts = append(texts, part.Findings[0].Rule+" in "+part.Findings[0].Text+": "+part.Why.Error())
	}
	return texts
}

func TestAKindDoesNotCallAFileADirectory(t *testing.T) {
	t.Parallel()
	m := newProject(t)
	for text, want := range map[string]string{"echo a > ~/notes.txt": "write to /", "echo a > ~/reports/a.txt": "write files in /"} {
		similar, _ := m.similar(text)
		offer, _ := similar.Offer()
		if got := grant.Sentences(&offer.Scope); len(got) != 1 || !strings.HasPrefix(got[0], want) {
			t.Errorf("%s offers %q, want %q", text, got, want)
		}
	}
}

func TestAllowSimilarCanBeHeldToASession(t *testing.T) {
	t.Parallel()
	m := newProject(t)
	entry := m.entry(m.pending(guardexec.Request{Command: "git push", Session: "1"}))
	wider := must(entry.AllowSimilar(time.Hour, false))
	wider.Scope = strings.Replace(wider.Scope, "example/project", "other/project", 1)
	if _, _, err := m.requests().Cast(t.Context(), m.client(), entry, wider, keyOf("alice")); err == nil {
		t.Error("a vote granted what the request did not offer")
	}
	_, made, err := m.requests().Cast(t.Context(), m.client(), entry, must(entry.AllowSimilar(time.Hour, true)), keyOf("alice"))
	if err != nil || len(made) != 1 {
		t.Fatal(made, err)
	}
	m.expect(m.try(guardexec.Request{Command: "git push origin other", Session: "1"}), guardexec.StatusAuthorized, "granted")
	m.pending(guardexec.Request{Command: "git push origin other", Session: "2"})
	m.pending(guardexec.Request{Command: "git push origin other", Session: "1", Agent: "other"})
	m.pending(guardexec.Request{Command: "git push origin other && shipit", Session: "1"})
	m.grant(guardexec.Request{Command: "shipit"})
	m.expect(m.try(guardexec.Request{Command: "shipit; git push origin other", Session: "1"}), guardexec.StatusAuthorized, "granted")
	m.rule("ask", "git", "")
	m.pending(guardexec.Request{Command: "git push origin other", Session: "1"})
}

func TestAKindNamesTheRepositoryThatGhPicks(t *testing.T) {
	t.Parallel()
	const origin, upstream = "[remote \"origin\"]\nurl = https://github.com/me/project\n", "[remote \"upstream\"]\nurl = https://github.com/team/project\n"
	m := newProject(t)
	for config, want := range map[string]string{
		origin + upstream:                          "team/project",
		upstream + origin + "gh-resolved = base\n": "me/project",
		origin + "gh-resolved = parent/project\n":  "parent/project",
	} {
		m.write("project/.git/config", config)
		similar, _ := m.similar("gh pr comment 1 -b hi")
		if offer := must(similar.Offer()); !strings.Contains(offer.Text(), want) {
			t.Errorf("%s offers %s", config, offer.Text())
		}
	}
}

func TestAKindHoldsNoCredential(t *testing.T) {
	t.Parallel()
	m := newProject(t)
	for _, text := range []string{"curl -u me:hunter2 https://docs.example", "curl -b hunter2 https://docs.example", "API_KEY=hunter2hunter2 acme status", "acme status --token hunter2hunter2"} {
		similar, _ := m.similar(text)
		if offer := must(similar.Offer()); strings.Contains(offer.Text(), "hunter2") {
			t.Errorf("%s offers %s", text, offer.Text())
		}
	}
}

func TestAStoredGrantOfAKindOpens(t *testing.T) {
	t.Parallel()
	var vote broker.Vote
	if err := json.Unmarshal(must(os.ReadFile("testdata/formats/v1/grant-similar.json")), &vote); err != nil {
		t.Fatal(err)
	}
	similar, _ := newProject(t).similar("curl https://docs.example/")
	if stored := must(grant.From(vote)).Scope; stored.Session != "42" || !stored.Kinds[0].Same(must(similar.Offer()).Scope.Kinds[0]) {
		t.Errorf("got %+v", stored)
	}
}

func TestAStoredOfferOpens(t *testing.T) {
	t.Parallel()
	store := grant.Store{Config: &config.Config{Dirs: config.Dirs{State: "testdata/formats/v1"}}}
	if scope := must(store.Kept("9856b18babf81737")).Scope; scope.Session != "s" || scope.Kinds[0].Says != "download from docs.example" {
		t.Errorf("got %+v", scope)
	}
}

func TestNoKindIsForWhereverTheRequestSwitchesTo(t *testing.T) {
	t.Parallel()
	m := newProject(t)
	m.write(".kube/config", "current-context: main\n")
	for text, hasKinds := range map[string]bool{
		"git worktree add w main && cd w && git push":                      false,
		"git clone https://example.com/b.git c && cd c && gh pr merge 3":   false,
		"gh repo set-default a/b && gh pr merge 3":                         false,
		"gh pr merge --delete-branch && git push":                          false,
		"kubectx dev && kubectl rollout restart deployment/web":            false,
		"kubectx dev && kubectl exec web -- ./migrate":                     false,
		"az account set -s dev && az webapp restart -n web":                false,
		"git checkout -b new && git push -u origin HEAD":                   true,
		"git switch main && gh pr merge 3":                                 true,
		"git rebase main && git push":                                      true,
		"helm repo update && helm upgrade web a/b":                         true,
		"kind load docker-image web && kubectl rollout restart deploy/web": true,
	} {
		if similar, _ := m.similar(text); (len(similar.Left()) == 0) != hasKinds {
			t.Errorf("%s leaves %v", text, similar.Left())
		}
	}
}

func TestAKindIsForOneKubeServer(t *testing.T) {
	t.Parallel()
	m := newProject(t)
	kindAt := func(server string) string {
		m.write(".kube/config", "current-context: main\ncontexts: [{name: main, context: {cluster: c}}]\nclusters: [{name: c, cluster: {server: '"+server+"'}}]\n")
		similar, _ := m.similar("kubectl rollout restart deployment/web")
		return must(similar.Offer()).Text()
	}
	if staging := kindAt("https://staging.example"); staging == kindAt("https://production.example") {
		t.Errorf("both servers have the kind %s", staging)
	}
}
