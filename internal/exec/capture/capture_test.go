package capture

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

type unfiltered struct{ io.Writer }

func (unfiltered) Close() error { return nil }

func noFilter(out io.Writer) io.WriteCloser { return unfiltered{out} }

func TestCleaningKeepsOnlyWhatAReaderWouldSee(t *testing.T) {
	for raw, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m\r\n":                "red\n",
		"\x1b]0;title\aa\x1b]8;;x\x1b\\b\x1b(B":   "ab",
		"10%\r50%\r\x1b[K100%\ndone\r":            "100%\ndone",
		"⠋ wait\x1b[1G\x1b[0K⠙ wait\x1b[Gready\n": "ready\n",
		"a\x1b[10Gb":                "a b",
		"a\x00\x00\a\x7f\u009bb\tc": "a\nb\tc",
		"é\bx":                      "x",
		"bad \xff cut \xe2\x82":     "bad \ufffd cut \ufffd",
		"\x1b]never ends\nnext":     "\nnext",
		"bash: no job control in this shell\nbash: kept\n": "bash: kept\n",
	} {
		if got := Clean([]byte(raw)); got != want {
			t.Errorf("%q became %q, want %q", raw, got, want)
		}
	}
}

func TestCleaningLosesNoContent(t *testing.T) {
	for raw, want := range map[string]string{
		"id,name\r1,ann\r2,bob\r":          "id,name\n1,ann\n2,bob",
		"1\r2\r3\n":                        "1\n2\n3\n",
		"a,10%\ra,20%\r":                   "a,10%\na,20%",
		"\r1;2\r3;4":                       "1;2\n3;4",
		"north 10%\rsouth 20%\n":           "north 10%\nsouth 20%\n",
		"error: no disk\rdone\n":           "error: no disk\ndone\n",
		"./a\x00./b c\x00":                 "./a\n./b c\n",
		"page\fnext\x1ea\x1fb\x01c":        "page\nnext\na␟b␁c",
		"\rstep 1/3\rstep 2/3\rstep 3/3\n": "step 3/3\n",
		"Receiving:  9% (9/99), 1 KiB\rReceiving: 100% (99/99), done.\n": "Receiving: 100% (99/99), done.\n",
	} {
		if got := Clean([]byte(raw)); got != want {
			t.Errorf("%q became %q, want %q", raw, got, want)
		}
	}
}

func TestCleanedTextIsTheSameHoweverItIsDivided(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"\x1b", "[", "]", "1", "G", "K", "%", "m", "\r", "\n", "\b", "\a", "\x00", "é", "😀", "\xf0\x9f", "\xff", "text"})
	rapid.Check(t, func(t *rapid.T) {
		raw := []byte(strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), ""))
		var text bytes.Buffer
		cleaner := NewCleaner(&text)
		for rest := raw; len(rest) > 0; {
			n := rapid.IntRange(1, min(5, len(rest))).Draw(t, "chunk")
			_, _ = cleaner.Write(rest[:n])
			rest = rest[n:]
		}
		_ = cleaner.Close()
		control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if got := text.String(); got != Clean(raw) || !utf8.ValidString(got) || strings.ContainsFunc(got, control) {
			t.Fatalf("%q became %q in chunks and %q whole", raw, got, Clean(raw))
		}
	})
}

func TestLiveTextShowsAPromptAtOnceAndEachRewriteApart(t *testing.T) {
	var text bytes.Buffer
	live := NewLive(&text, noFilter)
	for _, step := range [][2]string{{"name? ", "name? "}, {"\r\n1%", "name? \n1%"}, {"\r2%\r3%", "name? \n1%\n3%"}} {
		if _, _ = live.Write([]byte(step[0])); text.String() != step[1] {
			t.Fatalf("after %q: %q", step[0], text.String())
		}
	}
}

func TestAResultFitsTheBudgetAndTheRestIsSaved(t *testing.T) {
	dir := t.TempDir()
	text := func(t *rapid.T) string {
		unit := rapid.SampledFrom([]string{"x\n", "é", "😀 a longer line\n"}).Draw(t, "unit")
		return "first" + strings.Repeat(unit, rapid.SampledFrom([]int{0, 900, 1999, 2001, 30_000}).Draw(t, "count")) + "last\n"
	}
	rapid.Check(t, func(t *rapid.T) {
		stdout, stderr := text(t), text(t)
		path := filepath.Join(dir, "saved")
		defer os.Remove(path)
		c := New(Options{SavePath: path, Filter: noFilter})
		_, _ = io.WriteString(c.Stdout(), stdout)
		_, _ = io.WriteString(c.Stderr(), stderr)
		result := c.Finish()
		both := result.Stdout + result.Stderr
		if len(both) > 50_000 || strings.Count(both, "\n") > 2000 || !utf8.ValidString(both) {
			t.Fatalf("%d bytes, %d lines", len(both), strings.Count(both, "\n"))
		}
		for _, kept := range []string{result.Stdout, result.Stderr} {
			if !strings.HasPrefix(kept, "first") || !strings.HasSuffix(kept, "last\n") {
				t.Fatalf("the start or the end is missing: %.80q", kept)
			}
		}
		saved, _ := os.ReadFile(path)
		if cut := both != stdout+stderr; cut != result.Truncated || cut != strings.Contains(both, "[guardexec cut") || cut != (string(saved) == stdout+stderr) {
			t.Fatalf("cut %v, truncated %v, %d bytes saved", cut, result.Truncated, len(saved))
		}
	})
}

func TestSavedOutputIsPrivateBoundedAndPruned(t *testing.T) {
	dir := t.TempDir()
	old, longAgo := filepath.Join(dir, "old"), time.Now().Add(-2*maxSavedAge)
	if err := os.WriteFile(old, nil, 0o600); err != nil || os.Chtimes(old, longAgo, longAgo) != nil {
		t.Fatal(err)
	}
	s := spill{path: filepath.Join(dir, "new")}
	for chunk := make([]byte, 1<<20); !s.full; {
		s.add(chunk)
	}
	if err := s.finish(true); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(s.path); err != nil || info.Size() != 64<<20 || info.Mode() != 0o600 {
		t.Errorf("saved %v, %v", info, err)
	}
	if _, err := os.Stat(old); err == nil {
		t.Error("the old file is still there")
	}
}

func TestAFileIsLeftToTheCommandButAPipeIsNot(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	defer pipe.Close()
	watched := Watch(pipe, file, noFilter, false)
	stdout, stderr := watched.Writers()
	if stdout == io.Writer(pipe) || stderr != io.Writer(file) {
		t.Errorf("writers %T and %T", stdout, stderr)
	}
	fmt.Fprint(stdout, "abc")
	if seen, unseen := watched.Finish(); seen.Bytes != 3 || !strings.HasPrefix(seen.SHA256, "ba7816bf") || unseen != nil {
		t.Errorf("described as %v and %v", seen, unseen)
	}
}

func TestTheHashOfAFloodSaysHowMuchItCovers(t *testing.T) {
	watched := Watch(io.Discard, nil, noFilter, false)
	watched.stdout.size = maxHashed - 3
	fmt.Fprint(watched.stdout.in, "abcdef")
	if seen, _ := watched.Finish(); seen.Bytes != maxHashed+3 || seen.HashedBytes != maxHashed || !strings.HasPrefix(seen.SHA256, "ba7816bf") {
		t.Errorf("described as %+v", seen)
	}
}

func BenchmarkCapture(b *testing.B) {
	chunk := bytes.Repeat([]byte("ok  \texample.com/project/package\t0.012s\n"), 1600)
	c := New(Options{SavePath: filepath.Join(b.TempDir(), "saved"), Filter: noFilter})
	defer c.Finish()
	b.SetBytes(int64(len(chunk)))
	for b.Loop() {
		_, _ = c.Stdout().Write(chunk)
	}
}
