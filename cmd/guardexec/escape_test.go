package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/guardexec/guardexec/internal/exec/jobs"
)

const hostileText = "a\u009b2J\u202eb\x7f\x1b]0;title\a"

func TestJSONHoldsNothingThatATerminalActsOn(t *testing.T) {
	var out bytes.Buffer
	var decoded string
	if err := writeJSON(&out, hostileText); err != nil || json.Unmarshal(out.Bytes(), &decoded) != nil || decoded != hostileText {
		t.Fatalf("%q decodes to %q (%v)", &out, decoded, err)
	}
	if strings.ContainsAny(out.String(), "\u009b\u202e\x7f\x1b") {
		t.Errorf("got %q", &out)
	}
}

func TestALogIsEscapedOnItsWayToATerminal(t *testing.T) {
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	defer terminal.Close()
	a := &app{stdout: terminal}
	if err := a.printLog(jobs.Output{Raw: []byte(hostileText), Text: hostileText}, false, false); err != nil {
		t.Fatal(err)
	}
	shown := make([]byte, 256)
	n, err := screen.Read(shown)
	if got := string(shown[:n]); err != nil || got != `a\u009b2J\u202eb\x7f\x1b]0;title\x07` {
		t.Errorf("got %q (%v)", got, err)
	}
}
