package spec

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestOnlyAProgramsOwnHelpersShareItsVerdict(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		parent, child string
		want          bool
	}{
		{"git stash -u", "/usr/lib/git-core/git clean --force --quiet -d :/", true},
		{"/usr/bin/git -C a stash push", "git reset --hard -q", true},
		{"git worktree add ../a", "git reset --hard --no-recurse-submodules", true},
		{"git fetch", "ssh -o SendEnv=GIT_PROTOCOL host git-upload-pack", true},
		{"git pull", "git remote-https origin https://example.com/a", true},
		{"go build ./...", "git -c log.showsignature=false log -1", true},
		{"npm publish", "node /usr/bin/npm publish", true},
		{"python3 -m venv .venv", "/ws/.venv/bin/python3 -m ensurepip --upgrade", true},
		{"npm test", "node /usr/bin/npm publish", false},
		{"npm test", "sudo npm test", false},
		{"git stash", "git push", false},
		{"git commit", ".git/hooks/pre-commit", false},
		{"git status", "git reset --hard", false},
		{"git -c alias.s=stash s", "git reset --hard", false},
		{"git -c core.hooksPath=h stash", "git reset --hard", false},
		{"go generate", "git -c a=b push", false},
		{"make", "git reset --hard", false},
		{"", "git", false},
	} {
		if got := Builtin().Helper(strings.Fields(c.parent), strings.Fields(c.child)); got != c.want {
			t.Errorf("%s > %s: got %v", c.parent, c.child, got)
		}
	}
}

func TestFindReportsTheNamesThatReachAnAction(t *testing.T) {
	t.Parallel()
	for expression, want := range map[string]string{
		"-type f -name a -delete":                 "a",
		"( -name a -o -iname b ) -type f -delete": "a b",
		"-name a -o -name b -delete":              "b",
		"-name a ( -empty -delete )":              "a",
		"-name a -prune -o -delete":               "",
		"-delete -name a":                         "",
		"! -name a -delete":                       "",
		"! ( -name a ) -delete":                   "",
		"( -name a -o -empty ) -delete":           "",
		"-name a , -delete":                       "",
		"-name $q -delete":                        "",
		"-path -name -newer a -delete":            "",
	} {
		reading := Builtin().Read(callOf(t, "find . "+expression, nil))
		deleted := reading.Paths[slices.IndexFunc(reading.Paths, func(use PathUse) bool { return use.Role == Deletes })]
		if got := strings.Join(deleted.Named, " "); got != want {
			t.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
}

func TestPatchesAndScriptsOnDiskAreRead(t *testing.T) {
	t.Parallel()
	host := exampleHost()
	host.stdin = new("--- a/.git/config\t2020\n+++ b/.git/config\n@@ -1 +1 @@\n--- a comment\n+x\n")
	host.files["/ws/edit.sed"] = "s/a/b/w /etc/motd\n"
	host.files["/ws/q.graphql"] = "query { a }"
	host.files["/ws/package.json"] = `{"scripts": {"prisma": "prisma"}}`
	host.files["/ws/app/__main__.py"] = ""
	host.files["/ws/node_modules/.bin/ours"] = ""
	checkExamples(t, Builtin(), host, `
		patch -p1 => edits writes:. writes:.git/config
		git apply => changes-repo writes:.git/config
		sed -f edit.sed => edits input:edit.sed writes:/etc/motd
		gh api graphql -F query=@q.graphql => queries downloads input:q.graphql
		python -m app => wraps code:app/__main__.py
		npx ours => wraps runs(node_modules/.bin/ours)`)
}

func TestAWordCannotBeSyntaxInASedScript(t *testing.T) {
	t.Parallel()
	call := callOf(t, "sed -n $q,+3p f", nil)
	call.Args[1].Word, call.Args[1].NotFlag = true, true
	if got := summary(Builtin().Read(call)); !slices.Equal(got, []string{"read-only", "reads:f"}) {
		t.Errorf("got %q", got)
	}
}

func TestTooManyFlagsAreUnknown(t *testing.T) {
	t.Parallel()
	checkExamples(t, Builtin(), nil, "git reset"+strings.Repeat(" -q", maxFlags)+" --hard => changes-repo unknown:flag")
}

func TestEverySpellingOfARecursiveRemoveReadsAlike(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(rt *rapid.T) {
		words := rapid.SliceOf(rapid.SampledFrom([]string{"-f", "-v", "--force", "-fv", "--one-file-system", "--interactive=never"})).Draw(rt, "others")
		words = append(words, "target", rapid.SampledFrom([]string{"-r", "-R", "-fr", "-vRf", "--r", "--recursive"}).Draw(rt, "recursive"))
		line := "rm " + strings.Join(rapid.Permutation(words).Draw(rt, "order"), " ")
		if got := summary(Builtin().Read(callOf(t, line, nil))); !slices.Equal(got, []string{"edits", "deletes-tree:target"}) {
			rt.Errorf("%s: got %q", line, got)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	call := callOf(b, "git -C src log --oneline -3", exampleHost())
	for b.Loop() {
		Builtin().Read(call)
	}
}
