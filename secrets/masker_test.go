package secrets

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The values are put together here so that scanners do not take them for real.
var (
	madeUpToken = "ghp_" + strings.Repeat("Qb7", 12)
	madeUpKey   = "-----BEGIN PRIVATE" + " KEY-----\n" + strings.Repeat(strings.Repeat("Qb7+", 16)+"\n", 3) + "Qb7Q\n-----END PRIVATE KEY-----\n"
)

func TestShapesAreMaskedHoweverTheWritesDivideThem(t *testing.T) {
	masker := NewMasker([]Secret{{Name: "DB", Value: "Qb7-stored"}})
	parts := rapid.SampledFrom([]string{madeUpToken, madeUpKey, "Qb7-stored", "plain", "\x1b[31m" + madeUpToken, "eyJQb7Qb7Qb7Qb7Qb7.Qb7Qb7.Qb7"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(parts).Draw(t, "parts"), rapid.SampledFrom([]string{" ", "\n", `","`}).Draw(t, "between"))
		var out strings.Builder
		w := masker.Writer(&out)
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, min(90, len(rest))).Draw(t, "size")
			_, _ = w.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		if err := w.Close(); err != nil || strings.Contains(out.String(), "Qb7") || strings.Count(out.String(), "plain") != strings.Count(text, "plain") {
			t.Fatalf("%q became %q, %v", text, out.String(), err)
		}
	})
}

func TestOrdinaryTextPassesTheMaskerAtOnce(t *testing.T) {
	var out strings.Builder
	w := NewMasker(nil).Writer(&out)
	want := ""
	for _, text := range []string{"Continue", "? [y/N] g", "o on\n", "task-" + strings.Repeat("a", 40)} {
		want += text
		if _, err := w.Write([]byte(text)); err != nil || out.String() != want {
			t.Fatalf("got %q, %v, want %q", out.String(), err, want)
		}
	}
}

func TestSecretsAtHandLeaveOutHelpersAndShortValues(t *testing.T) {
	r := Resolver{Store: Store{Dir: t.TempDir()}, Env: []string{"V=from-a-variable", "PATH=/usr/bin:/bin"}, Sources: map[string]Source{
		"ENV": {Variable: "V"}, "GONE": {File: "/nonexistent"}, "HELPER": {Command: []string{"echo", "from-a-helper"}},
	}}
	for name, value := range map[string]string{"LONG": "long-enough", "SHORT": "dev"} {
		if err := r.Store.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	if got := r.AtHand(); len(got) != 2 || got[0].Value != "from-a-variable" || got[1].Value != "long-enough" {
		t.Fatal(got)
	}
}
