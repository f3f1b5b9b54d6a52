package shellquote

import (
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestJoinQuotesOnlyWhatNeedsIt(t *testing.T) {
	for want, argv := range map[string][]string{
		`git commit -m 'it'\''s' --x=1 ''`: {"git", "commit", "-m", "it's", "--x=1", ""},
		`'A=1' if`:                         {"A=1", "if"},
		`'time' '~'`:                       {"time", "~"},
	} {
		if got := Join(argv); got != want {
			t.Errorf("Join(%q) = %s, want %s", argv, got, want)
		}
	}
}

func TestBashReadsTheWordsBack(t *testing.T) {
	// No letters, so that no slip in the quoting could name a program.
	word := rapid.StringOf(rapid.RuneFrom([]rune("01 \t\n'\"\\$*?#!~=é{},")))
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(word, 1, 6).Draw(t, "words")
		got, err := exec.Command("bash", "-c", Join(append([]string{"printf", `%s\0`}, words...))).Output()
		if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(got) != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}
