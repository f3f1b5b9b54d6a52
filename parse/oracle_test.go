package parse

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/testing/testbin"
	"github.com/guardexec/guardexec/internal/text/glob"
)

var (
	oracleSeed    = flag.Uint64("oracle.seed", 0, "the seed of the first script that is run in a real shell")
	oracleScripts = flag.Uint64("oracle.scripts", 200, "how many scripts are run in a real shell")
)

// A start is a program that a shell really started.
type start struct {
	dir, program string
	args         []string
}

// recorder appends its directory, name and arguments to a log, in one write.
const recorder = `#!/bin/sh
cd -P .
line="$PWD	${0##*/}"
for arg; do line="$line` + "\x1f" + `$arg"; done
printf '%s\036' "$line" >> LOG
`

func TestBashStartsNothingThatTheFactsMiss(t *testing.T) {
	t.Parallel()
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Fatal("bash is the oracle of this test: ", err)
	}
	compareWithShell(t, newMachine(t, nil), []string{bash, "--norc", "--noprofile", "-c"}, generateScript)
}

func TestZshStartsNothingThatTheFactsMiss(t *testing.T) {
	t.Parallel()
	testbin.Need(t, "zsh")
	zsh, err := exec.LookPath("zsh")
	if err != nil {
		t.Fatal(err)
	}
	m := newMachine(t, map[string]string{".bin/zsh": "-> " + zsh})
	m.opts.MayBeZsh = true
	compareWithShell(t, m, []string{zsh, "-f", "-c"}, generateZshScript)
}

func compareWithShell(t *testing.T, m *machine, shell []string, generate func(seed uint64, root string) string) {
	t.Helper()
	log, scratch := m.home+"/.log/starts", m.home+"/.log"
	standIn := strings.ReplaceAll(recorder, "LOG", "'"+log+"'")
	m.add(t, map[string]string{".log/": "", ".bin/ok": standIn, ".bin/wc": standIn + "echo 0\n", ".bin/no": standIn + "exit 1\n", ".bin/say": standIn + "echo '../p q'\n"})
	m.opts.Env = []string{"HOME=" + m.home, "PATH=" + m.home + "/.bin", "EDITOR=vi", "LC_ALL=C"}

	var understood, starts uint64
	for seed := *oracleSeed; seed < *oracleSeed+*oracleScripts; seed++ {
		_, _ = os.Remove(log), os.Remove(scratch+"/s")
		script := generate(seed, scratch)
		facts, err := Text(t.Context(), script, m.opts)
		if err != nil {
			continue
		}
		checkWellFormed(t, script, facts)
		if len(facts.Unknowns) > 0 || slices.ContainsFunc(facts.Commands, runsUnknown) {
			continue
		}
		understood++
		for _, s := range runInShell(t, shell, script, m.opts, log) {
			if starts++; !slices.ContainsFunc(facts.Commands, s.isCoveredBy) {
				listed := slices.DeleteFunc(m.describe(facts), func(line string) bool { return !strings.HasPrefix(line, "["+s.program) })
				t.Errorf("seed %d:\n%s\nthe shell started %q\nbut the facts list only\n  %s", seed, script, s, strings.Join(listed, "\n  "))
				break
			}
		}
	}
	t.Logf("%d of %d scripts were understood, and started %d programs", understood, *oracleScripts, starts)
	if understood < *oracleScripts/2 || starts < understood {
		t.Error("too few scripts were understood for the test to mean anything")
	}
}

func runsUnknown(c Command) bool {
	return !c.Indirect && slices.ContainsFunc(c.Unknowns, func(u Unknown) bool { return u.Kind == UnknownCode || u.Kind == UnknownProgram })
}

func runInShell(t *testing.T, shell []string, script string, opts Options, log string) []start {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, shell[0], slices.Concat(shell[1:], []string{script, filepath.Base(shell[0])})...)
	cmd.Dir, cmd.Env = opts.Dir, opts.Env
	// Collecting the output waits for whatever the script left running.
	if _, err := cmd.CombinedOutput(); ctx.Err() != nil || cmd.ProcessState == nil {
		t.Fatalf("%s\n%v", script, err)
	}
	records, _ := os.ReadFile(log)
	var starts []start
	for record := range strings.SplitSeq(string(records), "\x1e") {
		if dir, rest, found := strings.Cut(record, "\t"); found {
			words := strings.Split(rest, "\x1f")
			starts = append(starts, start{dir, words[0], words[1:]})
		}
	}
	return starts
}

func (s start) isCoveredBy(c Command) bool {
	if c.Program != s.program || !coversPath(c.Dir, s.dir) || c.Patterns == nil && !slices.Equal(c.Args, s.args) ||
		c.Patterns != nil && !coversArgs(c.Patterns, c.Args, s.args) {
		return false
	}
	// The spec of wc says that it reads its operands, which puts the paths to the test.
	return s.program != "wc" || len(s.args) == 0 || !slices.ContainsFunc(s.args[1:], func(arg string) bool {
		if !filepath.IsAbs(arg) {
			arg = s.dir + "/" + arg
		}
		file, err := filepath.EvalSymlinks(arg)
		return err == nil && arg != s.dir+"/" && !slices.ContainsFunc(c.Reads, func(p Path) bool { return coversPath(p, file) })
	})
}

func coversPath(p Path, file string) bool {
	p.Path = strings.ReplaceAll(p.Path, "**/", "*")
	return p.Zone == ZoneUnknown || p.Path == file || (!p.Known || p.Glob) && (glob.Match(p.Path, file) || glob.Match(p.Path, file+"/"))
}

// coversArgs reports whether the patterns can stand for exactly these arguments.
func coversArgs(patterns, texts, args []string) bool {
	if len(patterns) == 0 {
		return len(args) == 0
	}
	anything := patterns[0] == "\x00\x00"
	if anything && coversArgs(patterns[1:], texts[1:], args) {
		return true
	}
	for i, arg := range args {
		// A bracket expression that matches no file stays as it is.
		pattern := strings.NewReplacer("\x00", "*", `\[`, `\[`, "[cd]", "*", "**/", "*").Replace(patterns[0])
		if !anything && arg != texts[0] && !glob.Match(pattern, arg) {
			return false
		}
		if coversArgs(patterns[1:], texts[1:], args[i+1:]) {
			return true
		}
		if !anything && glob.Quote(texts[0]) == patterns[0] {
			return false
		}
	}
	return false
}
