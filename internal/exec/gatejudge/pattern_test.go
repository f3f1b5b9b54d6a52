package gatejudge

import (
	"path"
	"slices"
	"strings"
	"testing"
)

func TestPatternsCoverOnlyWhatTheShellCanMakeOfThem(t *testing.T) {
	for _, c := range []struct {
		patterns, args string
		want           bool
	}{
		{"-r src/*", "-r src/a src/b", true},
		{"-r src/*", "-r src/*", true},
		{"-r src/*", "-r src/a/b", false},
		{"-r src/*", "-r src/a /etc", false},
		{"-r src/*", "-r", false},
		{"*", "a -rf", false},
		{`a\*`, "ab", false},
		{`a\*`, "a*", true},
		{"push origin " + hole, "push origin main", true},
		{"push origin " + hole, "push origin main --force", false},
		{"out/" + hole + ".o", "out/a/b.o", true},
		{"-f " + anyWords + " last", "-f last", true},
		{"-f " + anyWords + " last", "-f a -b last", true},
		{"-f " + anyWords + " last", "-f a", false},
	} {
		if got := matchWords(strings.Fields(c.patterns), strings.Fields(c.args)); got != c.want {
			t.Errorf("%q against %q: %t", c.patterns, c.args, got)
		}
	}
}

func TestOnlyAMultiCallProgramIsNamedByArgv0(t *testing.T) {
	for _, c := range []struct{ named, file, argv0, want string }{
		{"/bin/rm", "/usr/bin/rm", "ls", "rm"},
		{"/w/ls", "/usr/bin/rm", "ls", "ls rm"},
		{"/usr/bin/npm", "/lib/npm-cli.js", "npm", "npm npm-cli.js"},
		{"/bin/ls", "/bin/busybox", "rm", "rm"},
		{"/h/cargo", "/h/rustup", "cargo", "cargo"},
		{"/usr/bin/git", "/usr/bin/git", "git-push", "git-push"},
		{"/proc/self/exe", "/usr/bin/rm", "ls", "rm"},
	} {
		got := names(c.named, c.file, []string{c.argv0})
		for i := range got {
			got[i] = path.Base(got[i])
		}
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%+v: %q", c, got)
		}
	}
}
