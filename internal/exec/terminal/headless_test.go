package terminal

import (
	"slices"
	"strings"
	"testing"
)

func TestQueriesAndKeyModeAreFollowedAcrossChunks(t *testing.T) {
	for output, application := range map[string]bool{
		"a\x1b[6nb\x1b[?1h":            true,
		"\x1b[?1049;1h\x1b\x1b[6n":     true,
		"\x1b[?1h\x1b[6n\x1b[?1l":      false,
		"\x1b[?12h\x1b[1h\x1b[6n[?1h ": false,
	} {
		for size := 1; size <= len(output); size++ {
			var replies string
			screen := Headless{Reply: func(answer []byte) { replies += string(answer) }}
			for chunk := range slices.Chunk([]byte(output), size) {
				_, _ = screen.Write(chunk)
			}
			if replies != "\x1b[1;1R" || screen.ApplicationKeys() != application {
				t.Errorf("%q in chunks of %d: replies %q, application keys %v", output, size, replies, screen.ApplicationKeys())
			}
		}
	}
}

func TestEveryListedKeyCanBePressed(t *testing.T) {
	for name := range strings.SplitSeq(KeyNames, ", ") {
		if _, err := Key(name, false); err != nil {
			t.Error(err)
		}
	}
	if up, _ := Key("up", true); up != "\x1bOA" {
		t.Errorf("up in application mode is %q", up)
	}
	if _, err := Key("f13", false); err == nil || !strings.Contains(err.Error(), "page_down") {
		t.Errorf("an unknown key gives %v", err)
	}
}
