package parse

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func TestSpansPointAtTheCommand(t *testing.T) {
	t.Parallel()
	m := newMachine(t, map[string]string{"ws/s.sh": "rm x"})
	for text, want := range map[string]string{
		"a; rm x >f; b":             "rm x >f",
		"echo é $(sudo rm 'x') b":   "rm 'x'",
		"bash -c 'a && rm x'":       "rm x",
		"sh <<E\na\nrm x\nE":        "rm x",
		`bash -c "r"'m x'`:          `"r"'m x'`,
		"a; sh s.sh; b":             "sh s.sh",
		"f() { rm x; }; f":          "rm x",
		"a | xargs -n1 rm -f; echo": "rm -f",
	} {
		commands := m.parse(t, text).Commands
		span := commands[slices.IndexFunc(commands, func(c Command) bool { return c.Program == "rm" })].Span
		if got := text[span.Start:span.End]; got != want {
			t.Errorf("%q: marked %q, want %q", text, got, want)
		}
	}
}

func TestCredentialsStayOutOfTheFacts(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.opts.Env, m.opts.Opaque = append(m.opts.Env, "PLAIN=hunter2"), []string{"PLAIN"}
	facts := m.parse(t, `x=$API_TOKEN; export DB; echo $x ${DB#p} "${PLAIN:0:9}" $(cat .env) $(<.env) > $x; read k < .env; bash -c "a $k $DB"
		set -a; . ./.env; echo $KEY`)
	if encoded, _ := json.Marshal(facts); strings.Contains(string(encoded), "hunter2") {
		t.Errorf("a credential is in %s", encoded)
	}
}

func TestFilesListWhatAnApprovalIsBoundTo(t *testing.T) {
	t.Parallel()
	m := newMachine(t, map[string]string{"ws/s.sh": "python3 t.py", "ws/tool": "\x7fELF\x00"})
	got := slices.DeleteFunc(m.parse(t, "sh s.sh; ./tool").Files, func(f File) bool { return !strings.HasPrefix(f.Path, m.home) })
	want := []File{
		{m.workspace + "/s.sh", FileScript, fmt.Sprintf("%x", sha256.Sum256([]byte("python3 t.py")))},
		{m.workspace + "/t.py", FileScript, ""},
		{m.workspace + "/tool", FileExecutable, ""},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestArgvIsNotShellText(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	for _, c := range []struct {
		executable, want string
		argv             []string
	}{
		{"", "[cat|.en*|$(a)|~] reads:WS/.en* reads:WS/~", []string{"cat", ".en*", "$(a)", "~"}},
		{"", "[rm|x] via:env,sh", []string{"env", "sh", "-c", "rm x"}},
		{"/bin/rm", "[rm|\xff] deletes@workspace", []string{"ls", "\xff"}},
	} {
		opts := m.opts
		opts.Executable = c.executable
		facts, err := Argv(t.Context(), c.argv, opts)
		if lines := m.describe(facts); err != nil || !fits(lines[len(lines)-1], c.want) {
			t.Errorf("%q: %q, %v", c.argv, lines, err)
		}
	}
}

func TestTheRequestsStdinReachesAShell(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.opts.Stdin = new("rm x\n")
	m.check(t, "cat | sh\n=> [rm|x]\npython3\n=> [python3 code:stdin stdin:request")
}

func TestARemoteRequestConsultsNoLocalFile(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.opts = Options{Remote: "box", Dir: m.workspace, Workspace: m.opts.Workspace}
	m.check(t, `
rm -r out/ ~ "$X/"
	=> [rm remote:box deletes:WS/out deletes:~ contains:home deletes@unknown
	!> [rm deletes:/
`)
}

func TestLocateFollowsLinks(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	want := Path{Text: "out", Path: m.home + "/.ssh", Relative: ".ssh", Zone: ZoneHome, Known: true, Exists: true, IsDir: true, Contains: []Zone{}}
	if diff := cmp.Diff(want, Locate("out", m.opts)); diff != "" {
		t.Error(diff)
	}
}

func TestAFIFOIsNeverOpened(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	if err := syscall.Mkfifo(m.workspace+"/p", 0o755); err != nil {
		t.Fatal(err)
	}
	m.check(t, "sh p; . ./p; ./p; cat p/*; sh /dev/zero\n=> [sh|p] ?code\n=> [sh|/dev/zero] ?code")
}

func TestAGlobOfThousandsOfFilesIsKnown(t *testing.T) {
	t.Parallel()
	files := map[string]string{}
	for i := range 1024 {
		files[fmt.Sprint("ws/data/", i, ".json")] = ""
	}
	newMachine(t, files).check(t, "wc -l data/*.json\n=> [wc reads:WS/data/999.json\n!> [wc reads@unknown")
}

func TestALongChainIsFollowed(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.opts.MayBeZsh = true
	const length = 3000
	for _, link := range []string{"touch f%d && ", "echo x > f%d || ", "v%d=$(ls) && "} {
		var text strings.Builder
		for i := range length {
			fmt.Fprintf(&text, link, i)
		}
		if facts, err := Text(t.Context(), text.String()+"ls", m.opts); err != nil || len(facts.Commands) <= length {
			t.Errorf("%s: %d commands, %v", link, len(facts.Commands), err)
		}
	}
}

func TestAWideGlobHidesNoMatchSilently(t *testing.T) {
	t.Parallel()
	files := map[string]string{}
	for i := range maxMatches + 1 {
		files[fmt.Sprint("ws/many/", i)] = ""
	}
	newMachine(t, files).check(t, "cat many/*\n=> [cat reads@unknown\ncat many/1*\n!> [cat reads@unknown")
}

func TestBadInputIsAnError(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"a\x00": "NUL", "a\xff": "UTF-8", strings.Repeat("a", maxText+1): "size",
		strings.Repeat("a;", maxCommands+1):                         "number of commands",
		strings.Repeat("( ", 65) + "a" + strings.Repeat(" )", 65):   "nesting",
		"a " + strings.Repeat("{a,b}", 40):                          "brace expansion",
		"a" + strings.Repeat(" {1..9999}", 2000):                    "brace expansion",
		"a {1..5000}{1..5000}":                                      "brace expansion",
		strings.Repeat("$(", 20000):                                 "nesting",
		strings.Repeat("nice ", 65) + "a":                           "nesting",
		strings.Repeat("eval ", 65) + "a":                           "nesting",
		strings.Repeat("command ", 65) + "a":                        "nesting",
		strings.Repeat("${a:-", 65) + "a" + strings.Repeat("}", 65): "nesting",
	} {
		if _, err := Text(t.Context(), text, Options{Dir: "/"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want an error about %s", text, err, want)
		}
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Text(cancelled, "a", Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}

func TestTextUpToALimitIsFollowedWhole(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]int{
		strings.Repeat("a;", 10_000):                               10_000,
		strings.Repeat("a && ", 8_999) + "a":                       9_000,
		strings.Repeat("a $(", 64) + "a" + strings.Repeat(")", 64): 65,
	} {
		if facts, err := Text(t.Context(), text, Options{Dir: "/"}); err != nil || len(facts.Commands) != want {
			t.Errorf("%.20q: got %d commands, %v; want %d", text, len(facts.Commands), err, want)
		}
	}
}

func TestExpansionBombsEndInAnUnknownOrALimit(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	var calls strings.Builder
	for i := range 40 {
		fmt.Fprintf(&calls, "f%d() { f%d; f%d; }; ", i, i+1, i+1)
	}
	for _, text := range []string{
		"rm {1..99999999}", "rm " + strings.Repeat("{a,b}", 64), "rm {-9223372036854775807..9223372036854775807}",
		"x=ab; " + strings.Repeat("x=$x$x; ", 64) + "rm $x", "x=(a b); " + strings.Repeat(`x=("${x[@]}" "${x[@]}"); `, 64) + "rm x",
		strings.Repeat("a && x=$x.1 || x=$x.2; cd d; ", 64) + "rm $x", calls.String() + "f0; rm x",
		strings.Repeat("for i in 1 2 3 4 5 6 7 8 9; do ", 9) + "rm $i" + strings.Repeat("; done", 9),
		"rm " + strings.Repeat("*/../", 64) + "*", `x='eval "$x"; eval "$x"'; eval "$x"; rm x`,
	} {
		facts, err := Text(t.Context(), text, m.opts)
		_, pastLimit := errors.AsType[*LimitError](err)
		if !pastLimit && !slices.ContainsFunc(facts.Commands, func(c Command) bool { return c.Program == "rm" }) {
			t.Errorf("%.40q: no rm, and error %v", text, err)
		}
	}
}

func TestAHugeScriptIsUnknownNotAnError(t *testing.T) {
	t.Parallel()
	var script strings.Builder
	for i := range maxCommands {
		fmt.Fprintln(&script, ":", i)
	}
	newMachine(t, map[string]string{"ws/s.sh": script.String()}).check(t, "sh s.sh; rm x\n=> [sh ?code\n=> [rm|x]")
}

var everydayCommands = []string{
	"git status", "go test ./... 2>&1 | tail -n 30", "cd docs && grep -rn 'TODO' . | head -20",
	"git add -A && git commit -m \"$(cat <<'EOF'\nFix the thing\nEOF\n)\"", `for f in cmd/*.go; do wc -l "$f"; done`,
}

func FuzzText(f *testing.F) {
	m := newMachine(f, map[string]string{"ws/s.sh": "f() { local x=$1; }; f \"$@\"\n"})
	m.opts.MayBeZsh = true
	for _, seed := range everydayCommands {
		f.Add(seed)
	}
	for seed := range uint64(30) {
		f.Add(generateScript(seed, "."))
		f.Add(generateZshScript(seed, "."))
	}
	f.Add(`for a b (c d) { () { print -l ${(e)a} ${${b}[1]:h2} $+a *(N) <1-2> } $a } always { x[2]=(y) &! }; emulate zsh -c '< f' >>&! g`)
	f.Add(`exec 3<>/dev/tcp/h/1 {x}>f; trap 'a $1' INT; . ./s.sh ~+ {a..c}; declare -A m=([k]=v); getopts a: o; mapfile -t l <&3`)
	f.Add(`ssh h "find . -exec sh -c 'a {}' \;" | xargs -I{} ln -s {} l; pushd +1; printf -v x '%b%5d' '\0101'; read -ra p; let i++`)
	f.Add(`a $(printf "%$((n))s" b)`)
	f.Fuzz(func(t *testing.T, text string) {
		facts, err := Text(t.Context(), text, m.opts)
		if _, pastLimit := errors.AsType[*LimitError](err); pastLimit || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		checkWellFormed(t, text, facts)
	})
}

func checkWellFormed(t *testing.T, text string, facts Facts) {
	t.Helper()
	for _, u := range facts.Unknowns {
		if strings.HasPrefix(u.Reason, faultReason) || u.Span.End > len(text) {
			t.Fatalf("%q: %+v", text, u)
		}
	}
	for _, c := range facts.Commands {
		if c.Span.Start < 0 || c.Span.Start > c.Span.End || c.Span.End > len(text) {
			t.Fatalf("%q: span %v", text, c.Span)
		}
	}
	encoded, _ := json.Marshal(facts)
	for _, bad := range []string{`":null`, `\u0000`} {
		if at := strings.Index(string(encoded), bad); at >= 0 && !strings.Contains(text, ":null") && !strings.Contains(text, "u0000") {
			t.Fatalf("%q: %s after %s", text, bad, encoded[max(at-80, 0):at])
		}
	}
}

func BenchmarkText(b *testing.B) {
	m := newMachine(b, nil)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		m.parse(b, everydayCommands[i%len(everydayCommands)])
	}
}

func BenchmarkArgv(b *testing.B) {
	opts := newMachine(b, nil).opts
	opts.Executable, opts.Indirect = "/usr/bin/true", true
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Argv(b.Context(), []string{"true"}, opts); err != nil {
			b.Fatal(err)
		}
	}
}
