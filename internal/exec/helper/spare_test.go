package helper

import (
	"errors"
	"os"
	"testing"
)

func TestAnEarlyHelperServesOnlyItsOwnMarkAndIsNotLeftBehind(t *testing.T) {
	if HasControllingTerminal() {
		t.Skip("none is started early at a terminal")
	}
	prestarted := func() (*os.Process, func()) {
		dismiss := Prestart("mine")
		<-waiting.spare.ready
		return waiting.spare.process, dismiss
	}
	started := func(mark string) *os.Process {
		process, conn, err := Start(mark, false)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close(); _, _ = process.Wait() })
		return process
	}

	unused, dismiss := prestarted()
	if started("another") == unused {
		t.Error("a run got a helper with another's mark")
	}
	if dismiss(); !errors.Is(unused.Kill(), os.ErrProcessDone) {
		t.Error("a dismissed helper is still there")
	}

	used, dismiss := prestarted()
	if started("mine") != used {
		t.Error("the early helper was not used")
	}
	if dismiss(); used.Kill() != nil {
		t.Error("a helper was dismissed while in use")
	}
}
