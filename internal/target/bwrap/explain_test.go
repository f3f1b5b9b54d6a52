package bwrap

import (
	"io"
	"slices"
	"testing"
)

func TestAHintNeedsTheWholeNameOfAnError(t *testing.T) {
	for output, want := range map[string][]string{
		"Error: getaddrinfo ENOTFOUND example.com":   {networkHint},
		"java.net.UnknownHostException: example.com": {networkHint},
		"OSError: [Errno 30] Read-only file system":  {writeHint},
		"FileNotFoundError: ModuleNotFoundError":     nil,
		"FAIL: TestZerofsAndTheBusyLoop":             nil,
	} {
		var w Watcher
		_, _ = io.WriteString(&w, output)
		if got := w.Hints(false); !slices.Equal(got, want) {
			t.Errorf("%q gave %q, want %q", output, got, want)
		}
	}
}
