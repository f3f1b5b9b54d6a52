package glob

import (
	"testing"

	"pgregory.net/rapid"
)

func TestMatchAnyPassesOverNoPatternThatMatches(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`(a|b|\.|é|\*|\?|\\|\[|\]|\[ab\]|\[!a\]){0,4}`).Draw(t, "pattern")
		for _, name := range []string{"", "a", "b", "ab", "ba", ".a", "a.", "é", "aé", "[a", "a]", `\`, "*", "a.b"} {
			if got, want := MatchAny([]string{"other", pattern}, name), Match(pattern, name); got != want {
				t.Fatalf("%q: got %v, want %v", name, got, want)
			}
		}
	})
}
