package approval_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

const origin = "[remote \"origin\"]\n\turl = https://git.example/acme/app.git\n[branch \"topic\"]\n\tremote = origin\n\tmerge = refs/heads/topic\n"

func (m *machine) deny(id string) {
	entry := m.entry(id)
	if _, _, err := m.requests().Cast(m.Context(), m.client(), entry, entry.Deny("not today"), keyOf("alice")); err != nil {
		m.Fatal(err)
	}
}

func (m *machine) shows(id string, words ...string) {
	m.Helper()
	text := card.Text(m.entry(id), identity.Roster(m.config()), card.TextOptions{})
	for _, word := range words {
		if !strings.Contains(text, word) {
			m.Errorf("the card lacks %q:\n%s", word, text)
		}
	}
}

func TestDeniedActIsRefusedHoweverItIsWritten(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	m.write("project/.git/config", origin)
	m.write("project/src/a.go", "package a\n")
	m.write("project/lib/b.go", "package b\n")
	m.write("project/ship.sh", "git push\n")
	for _, c := range []struct {
		denied     string
		same, near []string
	}{
		{"git push", []string{"git  push", "git push 2>&1", "cd . && git push", "bash -c 'git push'", "git push # again", "git -C . push -q origin topic",
			"timeout 9 git push -u origin HEAD | tail -1", "sh ship.sh", "git push --force", "git push --all", "git push --mirror",
			"git push origin $(git branch --show-current)", "git -c color.ui=never push", "git push $(git remote) topic", "git remote add n ../r && git push n topic"},
			[]string{"git push origin HEAD:other", "git push --tags", "git send-pack ../r topic"}},
		{"git push ../r.git topic", []string{"git push file://" + m.home + "/r.git/ topic", "git send-pack ../r.git topic", "git send-pack ../r.git",
			"git send-pack --all ../r.git", "git send-pack --stdin ../r.git"}, []string{"git push ../other.git topic", "git send-pack ../r.git other"}},
		{"git push -f origin HEAD:next", []string{"git push origin +HEAD:next"}, []string{"git push origin HEAD:next"}},
		{"rm -rf src", []string{"rm -r -f ./src/", "cd lib; rm -fr ../src", "rm -rf lib src"}, []string{"rm -rf lib"}},
		{"npm install left-pad", []string{"npm i -D left-pad"}, []string{"npm install is-odd"}},
		{"kubectl delete pod a -n x", []string{"kubectl --namespace=x delete pod 'a' >/dev/null"}, []string{"kubectl delete pod b -n x"}},
		{"psql -h db <<E\ndrop table a;\nE", []string{"cd . && psql -h db <<E\ndrop table a;\nE"}, []string{"psql -h db <<E\ndrop table b;\nE"}},
		{"echo 'drop table a' | mysql -h db", []string{"echo \"drop table a\"|mysql -h db"}, []string{"echo 'drop table b' | mysql -h db"}},
	} {
		in := func(text string) guardexec.Request {
			return guardexec.Request{Command: text, Session: c.denied[:6] + fmt.Sprint(len(c.denied))}
		}
		id := m.pending(in(c.denied))
		m.deny(id)
		for _, text := range c.same {
			if got := m.try(in(text)); got.Status != guardexec.StatusDenied || !strings.Contains(got.Reason, id+" was denied by alice: not today") {
				t.Errorf("after %q, %q is %s:\n%s", c.denied, text, got.Status, got.Reason)
			}
		}
		for _, text := range c.near {
			m.shows(m.pending(in(text)), "alice refused something like this less than a minute ago", "not today", "(denied by alice)")
		}
		m.pending(guardexec.Request{Command: c.denied, Session: "another"})
		must(m.requests().Lift(t.Context(), id))
		if again := m.pending(in(c.denied)); again == id || m.entry(again).Request.Refused != nil && m.entry(again).Request.Refused.ID == id {
			t.Errorf("the denial of %q outlives its lifting", c.denied)
		}
	}
}

func TestRequestIsFollowedToItsOutcome(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice", "bob"))
	m.rule("ask", "false", `, "quorum": 2`)
	outcome := func(id string) string {
		client := m.client()
		eventually(t, "the outcome came", func() bool { return must(client.Get(t.Context(), id)).Status.Outcome.Final() })
		return m.entry(id).Status.Outcome.String()
	}

	id := m.pending(command("false"))
	m.shows(id, "The caller has stopped waiting")
	updates := make(chan broker.Update, 100)
	client := m.client()
	go func() { _ = client.Watch(t.Context(), func(update broker.Update) { updates <- update }) }()
	await := func(change broker.Change) broker.Status {
		for {
			if update := <-updates; update.Change == change {
				return update.Entry.Status
			}
		}
	}
	await(broker.Listed)
	_, finish := m.start(command("false"), guardexec.AuthorizeOptions{})
	if !await(broker.WaitChanged).Waiting {
		t.Error("a caller that joins does not count as waiting")
	}
	m.approve(id, "alice")
	if progress := await(broker.Voted).Progress; len(progress) != 1 || progress[0].Missing != 1 || !slices.Equal(progress[0].By, []string{"alice"}) {
		t.Errorf("the progress is %+v", progress)
	}
	m.approve(id, "bob")
	result := finish()
	if err := m.guard.Report(t.Context(), guardexec.Outcome{ID: result.ID, ExitCode: new(1)}); err != nil {
		t.Fatal(err)
	}
	if status := await(broker.Followed); status.Outcome.AuditID != result.ID || status.Waiting {
		t.Errorf("the status is %+v", status)
	}
	if got := outcome(id); got != "ran with exit 1" {
		t.Errorf("it %s", got)
	}

	m.write("project/ship.sh", "true\n\ngit push\n")
	id, finish = m.start(command("sh ship.sh"), guardexec.AuthorizeOptions{})
	m.shows(id, "ship.sh:3: git push")
	m.write("project/ship.sh", "git push origin main\n")
	m.approve(id, "alice")
	if result, got := finish(), outcome(id); !strings.HasPrefix(got, "never ran: ") || !strings.Contains(got, "ship.sh changed") || m.entry(id).Request.AuditID != result.ID {
		t.Errorf("it %s", got)
	}

	impatient := command("git push")
	impatient.WaitMs = new(int64(300))
	id, finish = m.start(impatient, guardexec.AuthorizeOptions{})
	finish()
	eventually(t, "the wait ended", func() bool { return !must(client.Get(t.Context(), id)).Status.Waiting })
	m.deny(id)
	if got := outcome(id); got != "never ran: it was denied" {
		t.Errorf("it %s", got)
	}
}

func TestCardShowsWhatIsAtStake(t *testing.T) {
	t.Parallel()
	testbin.Need(t, "git")
	m := newMachine(t, "[undo]\nmax_file_size = '1KB'\n"+listing("alice"))
	git := func(script string) {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = m.home+"/project", []string{"PATH=" + os.Getenv("PATH"), "HOME=" + m.home, "GIT_CONFIG_NOSYSTEM=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	m.write(".gitconfig", "[user]\nname = t\nemail = t@example.org\n")
	m.write("project/.git/config", origin)
	m.write("project/src/a.txt", "one\ntwo\n")
	git(`git init -q; git add .; git commit -qm First
		git commit -qm Theirs --allow-empty; git update-ref refs/remotes/origin/topic HEAD
		printf 'one\n2\n3\n' > src/a.txt; git commit -qam 'Count in digits'; git gc -q`)
	m.shows(m.pending(command("git push")), "Pushes 1 commit to topic of origin, and rewrites no history", " Count in digits", "src/a.txt +2 -1")
	m.shows(m.pending(command("git commit -am x && git push")), "before the `git commit`")
	git(`git reset -q --soft HEAD~2; git commit -qm Squashed`)
	m.shows(m.pending(command("git push -f")), "AT STAKE    Rewrites history: topic of origin loses 1 commit", " Theirs", " Squashed")

	m.write("project/src/notes.txt", "mine\n")
	m.write("project/src/large.csv", strings.Repeat("1,2\n", 1000))
	m.shows(m.pending(command("rm -rf src gone")), "undo will have none\n                src/large.csv (untracked)", "undo will keep a copy of each\n                src/notes.txt",
		"1 committed file", "do not exist")
	m.shows(m.pending(command("rm -rf .git src/notes.txt")), "AT STAKE    Deletes a git repository", "Deletes 1 file of which")
	git(`git init -q --bare old/backup.git; mkdir old/work; echo mine > old/work/draft.txt`)
	m.shows(m.pending(command("rm -rf .git/* src/notes.txt")), "undo will keep a copy of each\n                src/notes.txt")
	m.shows(m.pending(command("rm -rf old")), "undo will keep a copy of each\n                old/work/draft.txt")
	git(`rm -r old`)
	m.write("project/src/a.txt", "edited\n")
	m.shows(m.pending(command("git reset --hard && git clean -fd")), "undo should keep a copy\n                src/a.txt", "undo will have no copy\n                src/large.csv")
	m.shows(m.pending(command("npm install left-pad@1.3.0")), "left-pad 1.3.0 (npm)", "rm -rf old (pending)")
}
