package launcher

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestOutputBetweenMarksPassesUnchangedHoweverItIsDivided(t *testing.T) {
	const prefix = markStart + "TOKEN"
	rapid.Check(t, func(t *rapid.T) {
		output := rapid.StringOf(rapid.SampledFrom([]rune(markStart+markEnd+"TO\n"))).Draw(t, "output")
		stream := []byte("banner" + prefix + markStarted + markEnd + output + prefix + markExit + " 3" + markEnd + "goodbye")
		var passed bytes.Buffer
		var marks []string
		s := &sieve{out: &passed, prefix: []byte(prefix), found: func(kind, detail string) { marks = append(marks, kind+detail) }}
		for piece := range slices.Chunk(stream, rapid.IntRange(1, 40).Draw(t, "size")) {
			if _, err := s.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		if passed.String() != output || !slices.Equal(marks, []string{"started", "exit3"}) || string(s.noise) != "bannergoodbye" {
			t.Fatalf("passed %q, marks %q, noise %q", passed.String(), marks, s.noise)
		}
	})
}
