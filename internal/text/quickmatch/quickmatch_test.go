package quickmatch

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestItAgreesWithPackageRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(most int, pieces ...string) string {
		var text strings.Builder
		for range random.IntN(most + 1) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		return text.String()
	}
	for range 500 {
		pattern := some(6, "a", "b", "/", `\.`, ".", "(?s:.)", "[^/]*", "(/|$)", "(^|/)", "^", "$", "|", "(a|ab)+", "é?", "(?i:k)", "b{0,2}", "(a*)*")
		matcher, err := Compile(pattern)
		if err != nil {
			t.Fatal(err)
		}
		reference := regexp.MustCompile(pattern)
		for range 60 {
			if text := some(7, "a", "b", "/", ".", "é", "K", "\u212a", "\n", "\xff"); matcher.Match(text) != reference.MatchString(text) {
				t.Fatalf("%q on %q: got %t", pattern, text, matcher.Match(text))
			}
		}
	}
}

func TestAFullTableStartsAfresh(t *testing.T) {
	matcher, _ := Compile(`x.$`)
	for r := range rune(2 * maxSteps) {
		if text := "x" + string(r+0x100); !matcher.Match(text) || matcher.steps > maxSteps+2 {
			t.Fatalf("%q is not matched, or the table has %d steps", text, matcher.steps)
		}
	}
}

func TestOtherAnchorsAreRefused(t *testing.T) {
	for _, pattern := range []string{`\ba`, `(?m)^a`, `(`} {
		if _, err := Compile(pattern); err == nil {
			t.Errorf("%q compiles", pattern)
		}
	}
}
