package console_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// sentence holds every shortcut, and both keys that press a focused button.
const sentence = "a dumb jog ok\r"

func openConsole(t *testing.T, user *testbin.User, page string) browser {
	t.Helper()
	b := newBrowser(t)
	b.load(chromedp.Navigate(testbin.Start(t, user.Command("console")).Await(t, `(http://\S+)\n`) + page))
	return b
}

// typeOn keeps typing for longer than a new card's buttons stay disabled.
func (b browser) typeOn() {
	b.t.Helper()
	b.do(chromedp.KeyEvent(sentence))
	time.Sleep(800 * time.Millisecond)
	b.do(chromedp.KeyEvent(sentence))
}

func checkUntouched(t *testing.T, user *testbin.User, id string) {
	t.Helper()
	if pending := user.Must(t, "approvals"); !strings.Contains(pending, id) {
		t.Errorf("request %s was answered:\n%s", id, pending)
	}
}

func TestAReasonBeingTypedOutlastsItsRequestAndTheService(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	run, id := user.Ask(t, "-c", "deploy second")
	b := openConsole(t, user, "")
	b.see("#card h1", id)
	startDenying := func(id string) {
		b.see("#requests", id)
		b.visit("#queue?id=" + id)
		b.answer(id, "d")
		b.do(chromedp.KeyEvent("no, "))
	}

	startDenying(id)
	user.Must(t, "stop")
	// The outage can be too short to see, but only the new service knows this request.
	_, other := user.Ask(t, "-c", "deploy other")
	b.see("#requests", other)
	b.see(`body:has(#banner[hidden]) #deny-dialog [type="submit"]:enabled`, "")
	b.do(chromedp.KeyEvent(sentence))
	if run.Wait() != 77 || !strings.Contains(run.String(), "no, a dumb jog ok") {
		t.Fatalf("the denied run: %s", run)
	}
	b.see("#card h1", other)

	for _, end := range []struct{ verb, says string }{{"", "It expired"}, {"cancel", "Withdrawn by"}, {"deny", "Denied by"}} {
		settings := ""
		if end.verb == "" {
			settings = "[approvals]\nexpiry = \"20s\"\n"
		}
		user.Write(t, ".config/guardexec/config.toml", settings)
		_, id = user.Ask(t, "-c", "deploy first "+end.verb)
		startDenying(id)
		if end.verb != "" {
			user.Must(t, end.verb, id)
		}
		b.see("#deny-dialog .notice", end.says)
		b.do(chromedp.KeyEvent("a\r"))
		b.confirm()
		b.do(chromedp.Click(`#deny-dialog [type="reset"]`))
		b.see("#card:has(button.primary:disabled) h1", id)
		b.see("#card-state", end.says)
	}
	b.look("ended")
	b.typeOn()
	b.see("#card:has(button.primary:disabled) h1", id)

	b.do(chromedp.Click("#move-on"))
	b.see("#card:has(button.primary:enabled) h1", other)
	time.Sleep(1600 * time.Millisecond) // after a pause, a letter is a shortcut again
	b.do(chromedp.KeyEvent("go ahead\r"))
	b.do(chromedp.Click(`dialog[open] [type="reset"]`))
	b.typeOn()
	checkUntouched(t, user, other)
}
