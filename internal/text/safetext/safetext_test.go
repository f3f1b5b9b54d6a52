package safetext

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestLineEscapesWhatCouldMislead(t *testing.T) {
	for text, want := range map[string]string{
		"git push # café 日本":  "git push # café 日本",
		"a\x1b[2Kb\r\n":       `a\x1b[2Kb\r\n`,
		"rm \u202etxt.exe":    `rm \u202etxt.exe`,
		"a\u200bb\u00a0c":     `a\u200bb\u00a0c`,
		"\u3164\ufe0f\u2800":  `\u3164\ufe0f\u2800`,
		"tag\U000e0041 \xff.": `tag\U000e0041 \xff.`,
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestBlockIndentsEveryLaterLine(t *testing.T) {
	if got, want := Block("a\nb\r", "  | "), "a\n  | b\\r"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNothingHiddenSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		if got := Line(text); !utf8.ValidString(got) || strings.ContainsFunc(got, Hidden) {
			t.Fatalf("Line(%q) = %q", text, got)
		}
	})
}
