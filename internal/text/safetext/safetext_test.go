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

func TestOrdinaryWritingIsLeftAlone(t *testing.T) {
	for _, text := range []string{
		"git commit -m '修正\u3000完了'", "echo \"\u3000本文です。\u3000\u3000OK\"", "done \u2714\ufe0f 1\ufe0f\u20e3",
		"\U0001f469\U0001f3fd\u200d\U0001f4bb \u2764\ufe0f\u200d\U0001f525", "می\u200cخواهم", "שלום עולם",
	} {
		if got := Line(text); got != text || HasMisleading(text) {
			t.Errorf("Line(%q) = %s", text, got)
		}
	}
	// The first looks like a comment, and the second like a call of echo.
	for _, text := range []string{
		"echo あ\u3000#; ls", "echo\u3000あ/x", "a\u3000b", "あ" + strings.Repeat("\u3000", 9) + "あ", "l\ufe0fs", "l\u200ds", "l\u200cs",
		"\u2714\ufe0f\ufe0f", "\u2714\u200d", "\ufe0f", "#\ufe0f\u20e3", "\u2800\ufe0f",
	} {
		if Line(text) == text || !HasMisleading(text) {
			t.Errorf("%q passes as ordinary", text)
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
		if got := Line(text); !utf8.ValidString(got) || HasMisleading(got) || strings.ContainsAny(got, "\n\t") {
			t.Fatalf("Line(%q) = %q", text, got)
		}
	})
}
