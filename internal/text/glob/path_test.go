package glob

import (
	"regexp"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/pattern"
	"pgregory.net/rapid"
)

func TestPathsMatchAsInAnotherShellImplementation(t *testing.T) {
	joined := func(parts ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 5), func(s []string) string { return strings.Join(s, "") })
	}
	rapid.Check(t, func(t *rapid.T) {
		p := joined("a", "é", "/", "*", "?", "**", "[ab]", `\*`, ".").Draw(t, "pattern")
		const mode = pattern.Filenames | pattern.EntireString | pattern.GlobLeadingDot
		for mode, match := range map[pattern.Mode]func(string, string) bool{mode: MatchPath, mode | pattern.NoGlobStar: MatchWord} {
			expression, err := pattern.Regexp(p, mode)
			if err != nil {
				t.Fatal(err)
			}
			other := regexp.MustCompile(expression)
			for _, text := range []string{"", "a", "é", "*", ".a", "/", "/a", "a/", "ab", "a/a", "a/b/a", "/a/é/.", "a//a"} {
				if got := match(p, text); got != other.MatchString(text) {
					t.Fatalf("%q against %q in mode %d: %t", p, text, mode, got)
				}
			}
		}
	})
}

func TestOnlyAnyTextCrossesASlashInAWord(t *testing.T) {
	for p, want := range map[string]bool{"a" + AnyText: true, "a/b": true, "**": false, "a?b": false, "a[!x]b": false, "a[/]b": false} {
		if MatchWord(p, "a/b") != want {
			t.Errorf("%q: want %t", p, want)
		}
	}
}
