package watch_test

import (
	"io"
	"testing"

	"github.com/creack/pty"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func TestThePersonIsToldThatAReviewerTookTheRequest(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	user.Must(t, "key", "enrol", "triage", "--reviewer")
	user.Write(t, ".config/guardexec/policy/review.rego", "package guardexec.command\n\nreviewable contains \"program.unknown\"\n")
	user.Ask(t, "-c", "deploy")

	watch := user.Command("approvals", "--watch")
	terminal, err := pty.Start(watch)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	screen := &testbin.Transcript{}
	go func() { _, _ = io.Copy(screen, terminal) }()
	screen.Await(t, `\[q\] quit`)

	testbin.Start(t, user.Command("review", "--", "sh", "-c", `cat >/dev/null; echo '{"decision": "approve-once", "reason": "routine"}'`))
	screen.Await(t, `no longer pending\.\s+Approved by triage \(automatic reviewer\), and by no person: routine(?s:.*)Nothing is waiting`)
	if _, err := terminal.WriteString("q\r"); err != nil {
		t.Fatal(err)
	}
	if err := watch.Wait(); err != nil {
		t.Errorf("%v\n%s", err, screen)
	}
}
