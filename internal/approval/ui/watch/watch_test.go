package watch_test

import (
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func TestTheQueueIsAnsweredByLineOnATerminal(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	watch := user.Command("approvals", "--watch")
	terminal, err := pty.Start(watch)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	screen := &testbin.Transcript{}
	go func() { _, _ = io.Copy(screen, terminal) }()
	press := func(after, keys string) {
		t.Helper()
		screen.Await(t, after)
		if _, err := terminal.WriteString(keys); err != nil {
			t.Fatal(err)
		}
	}
	screen.Await(t, "Nothing is waiting")

	run, _ := user.Ask(t, "-c", "deploy '\x1b[2Jone'")
	press(`\\x1b\[2Jone(?s:.*)\[q\] quit`, "a\r")
	if run.Wait() != 0 {
		t.Errorf("the approved run: %s", run)
	}

	run, _ = user.Ask(t, "-c", "deploy two")
	press(`\[q\] quit`, "d\r")
	press("Reason", "not todax\x7fy\r")
	if run.Wait() != 77 || !strings.Contains(run.String(), "not today") {
		t.Errorf("the denied run: %s", run)
	}

	run, _ = user.Ask(t, "-c", "deploy three")
	press(`\[q\] quit`, "g\r")
	press(`exactly this:\s+deploy three(?s:.*)y/n`, "y\r")
	if run.Wait() != 0 || !strings.Contains(user.Must(t, "grants"), "deploy three") {
		t.Errorf("the granted run: %s", run)
	}

	user.Write(t, "bin/shipit", "#!/bin/sh\n")
	run, _ = user.Ask(t, "-c", "shipit logs")
	press(`\[m\] similar.*quit`, "m\r")
	press(`without asking(?s:.*)\[n\] no`, "y\r")
	if run.Wait() != 0 || !strings.Contains(user.Must(t, "grants"), "shipit logs") {
		t.Errorf("the run that was granted its kind: %s", run)
	}
	user.Must(t, "run", "--wait", "0", "-c", "shipit logs web")

	// Neither a sentence nor an answer that was begun for another request is a vote.
	_, ended := user.Ask(t, "-c", "deploy four")
	_, id := user.Ask(t, "-c", "deploy five")
	press(`\[q\] quit`, "a good day to deploy\r")
	press(`deploy four\s+\[a\]`, "a")
	screen.Await(t, "> a")
	user.Must(t, "cancel", ended)
	press("", "\r")
	screen.Await(t, `not taken(?s:.*)deploy five\s+\[a\]`)
	user.Must(t, "cancel", id)
	press("no longer pending(?s:.*)Nothing is waiting", "q\r")
	if err := watch.Wait(); err != nil || strings.Contains(screen.String(), "\x1b[2J") {
		t.Errorf("%v\n%q", err, screen)
	}
}

func TestWithoutATerminalEachChangeIsPrinted(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	_, id := user.Ask(t, "-c", "deploy")
	watch := testbin.Start(t, user.Command("approvals", "--watch", "--json"))
	watch.Await(t, `"id":"`+id+`".*"state":"pending"`)
	user.Must(t, "deny", id)
	watch.Await(t, `"id":"`+id+`".*"state":"denied"`)
}
