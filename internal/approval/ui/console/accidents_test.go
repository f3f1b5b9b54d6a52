package console_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// sentence holds every shortcut, and both keys that press a focused button.
const sentence = "a bad, dangerous job to kick off\r"

func openConsole(t *testing.T, user *testbin.User, page string) browser {
	t.Helper()
	b := newBrowser(t)
	b.do(chromedp.Navigate(testbin.Start(t, user.Command("console")).Await(t, `(http://\S+)\n`) + page))
	return b
}

// typeOn keeps typing for longer than a new card's buttons stay disabled.
func (b browser) typeOn() {
	b.t.Helper()
	for range 3 {
		b.do(chromedp.KeyEvent(sentence))
		time.Sleep(400 * time.Millisecond)
	}
}

func checkUntouched(t *testing.T, user *testbin.User, id string) {
	t.Helper()
	if pending := user.Must(t, "approvals"); !strings.Contains(pending, id) {
		t.Errorf("request %s was answered:\n%s", id, pending)
	}
}

func TestAReasonBeingTypedOutlastsItsRequest(t *testing.T) {
	t.Parallel()
	for name, trigger := range map[string]struct{ verb, says string }{
		"expired":            {"", "It expired"},
		"cancelled":          {"cancel", "Withdrawn by"},
		"answered elsewhere": {"deny", "Denied by"},
	} {
		t.Run(name, func(t *testing.T) {
			user := testbin.NewUser(t)
			b := openConsole(t, user, "")
			b.see("#status", "Voting as")
			if trigger.verb == "" {
				user.Write(t, ".config/guardexec/config.toml", "[approvals]\nexpiry = \"20s\"\n")
			}
			_, id := user.Ask(t, "-c", "deploy first")
			b.answer(id, "d")
			b.do(chromedp.KeyEvent("not "))
			user.Write(t, ".config/guardexec/config.toml", "")
			_, other := user.Ask(t, "-c", "deploy other")
			b.see("#requests", "deploy other")
			if trigger.verb != "" {
				user.Must(t, trigger.verb, id)
			}
			b.see("#deny-dialog .notice", trigger.says)
			b.typeOn()
			b.confirm()
			b.do(chromedp.Click(`#deny-dialog [type="reset"]`))
			b.see("#card:has(button.primary:disabled) h1", id)
			b.see("#card-state", trigger.says)
			b.look("ended")
			b.typeOn()
			checkUntouched(t, user, other)

			b.do(chromedp.Click("#move-on"))
			b.see("#card:has(button.primary:enabled) h1", other)
			time.Sleep(2 * time.Second) // after a pause, a letter is a shortcut again
			b.do(chromedp.KeyEvent("good, and go ahead\r"))
			b.do(chromedp.Click(`dialog[open] [type="reset"]`))
			b.typeOn()
			checkUntouched(t, user, other)
		})
	}
}

func TestAReasonBeingTypedOutlastsTheService(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	b := openConsole(t, user, "")
	_, other := user.Ask(t, "-c", "deploy other")
	run, id := user.Ask(t, "-c", "deploy second")
	b.see("#requests", "deploy second")
	b.do(chromedp.KeyEvent("j"))
	b.answer(id, "d")
	b.do(chromedp.KeyEvent("this is "))
	// The outage can be too short to poll for.
	b.value(`new MutationObserver(() => { window.wasLost = true; }).observe(document.getElementById("banner"), {attributeFilter: ["hidden"]})`)
	user.Must(t, "stop")
	user.Must(t, "approvals")
	b.until(`window.wasLost && document.getElementById("banner").hidden`)
	b.do(chromedp.KeyEvent(sentence))
	if run.Wait() != 77 || !strings.Contains(run.String(), "this is a bad, dangerous job") {
		t.Errorf("the denied run: %s", run)
	}
	checkUntouched(t, user, other)
}

func TestASecondClickOnRevokeMeetsNoOtherGrant(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	user.Write(t, "bin/deploy", "#!/bin/sh\n")
	user.Must(t, "allow", "-c", "deploy one")
	user.Must(t, "allow", "-c", "deploy two")
	b := openConsole(t, user, "#grants")
	b.see("#grants pre", "deploy two")
	b.do(chromedp.Click("#grants .panel:first-child button"))
	b.see("#toast", "is revoked")
	b.see("#grants .panel:first-child button:disabled", "Revoked")
	b.do(chromedp.Click("#grants .panel:first-child button"))
	if left := user.Must(t, "grants"); strings.Count(left, "for the rule") != 1 {
		t.Errorf("the grants that are left:\n%s", left)
	}
}
