package console_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// askAndLeave makes a request whose caller does not wait.
func askAndLeave(t *testing.T, user *testbin.User, command string) (id string) {
	t.Helper()
	run, id := user.Ask(t, "--wait", "0s", "-c", command)
	run.Wait()
	return id
}

func (b browser) press(selector string) {
	b.t.Helper()
	b.see(selector+":enabled", "")
	b.do(chromedp.Click(selector))
}

func TestRequestsAreFoundAndDeniedTogether(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	first, middle, last := askAndLeave(t, user, "deploy web one"), askAndLeave(t, user, "deploy docs"), askAndLeave(t, user, "deploy web two")
	b := openConsole(t, user, "#queue?id="+middle)
	b.see("#card-state", "The caller has stopped waiting")
	b.press("#approve")
	b.see("#toast", "Nothing has run")
	b.see("#card h1", last)
	b.see("#ended", "not run yet")

	b.do(chromedp.KeyEvent("/"))
	b.value(`document.activeElement.select()`) // chromedp types a key even if the page has taken it
	b.do(chromedp.KeyEvent("web\r"))
	b.see("#queue-matching", "2 of 2")
	b.until(`location.hash.includes("text=web")`)
	b.do(chromedp.Click("#pick-all"))
	b.see("#deny-picked", "Deny 2")
	b.value(`(window.row = document.querySelector("#requests button")).focus()`)
	late := askAndLeave(t, user, "deploy web three")
	b.see("#requests", late)
	if b.value("document.activeElement === row") != "true" {
		t.Error("an update took the focus away")
	}
	b.do(chromedp.Click("#deny-picked"), chromedp.SendKeys("#bulk-dialog input", "not today\r"))
	b.see("#toast", "Denied 2 requests")
	if pending := user.Must(t, "approvals"); !strings.Contains(pending, late) || strings.Contains(pending, first) || strings.Contains(pending, last) {
		t.Errorf("pending after the denial:\n%s", pending)
	}

	b.do(chromedp.Click(fmt.Sprintf("#ended [data-id=%q] button", first)))
	b.see("#card-state", "not today")
	b.press("#lift")
	b.see("#toast", "is lifted")
	b.see("#requests", askAndLeave(t, user, "deploy web one"))
}

// A page load costs more than all else in a test, so these share one.
func TestWhatACardShowsAndOffers(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	b := openConsole(t, user, "")
	similarIsOfferedByButtonAndKeyAndANewRequestNotifies(t, b, user)
	theCardShowsWhatIsAtStakeAndKeepsItsButtonsInReach(t, b, user)
	aQuorumShowsItsProgress(t, b, user)
}

func theCardShowsWhatIsAtStakeAndKeepsItsButtonsInReach(t *testing.T, b browser, user *testbin.User) {
	const token = "ghp_" + "0123456789abcdefghijABCDEFGHIJ012345"
	user.Write(t, "project/long.sh", "#!/bin/sh\nTOKEN="+token+"\n"+strings.Repeat("# nothing\n", 400)+"kubectl delete pod web\n")
	user.Write(t, "bin/kubectl", "#!/bin/sh\n")
	user.Write(t, "notes/plan", "the only copy")
	id := askAndLeave(t, user, "./long.sh 'שלום עולם 修正\u3000完了'; rm -r ~/notes")
	b.see(".stake", "plan")
	b.see(".as-read bdi", "שלום עולם")
	b.see("#card-alerts", "You cannot see all of")
	if text := b.value("document.body.textContent"); strings.Contains(text, "invisible") || strings.Contains(text, token) {
		t.Errorf("the page has a needless warning, or the token:\n%s", text)
	}
	b.press(".excerpt button")
	b.see(`[data-line="403"] mark`, "kubectl delete")
	b.press("#card-alerts button")
	b.press(".attachment button")
	b.see(".script", token)
	b.do(chromedp.EmulateViewport(320, 568))
	b.until(`document.getElementById("approve").getBoundingClientRect().bottom + scrollY <= innerHeight`)
	b.look("stakes")

	user.Write(t, "project/long.sh", "#!/bin/sh\n")
	b.answer(id, "a")
	b.confirm()
	b.see("#card-state", "has changed since it was asked")
}

func similarIsOfferedByButtonAndKeyAndANewRequestNotifies(t *testing.T, b browser, user *testbin.User) {
	b.see("#queue-empty", "Nothing is waiting")
	if _, err := chromedp.CallBrowser(b.ctx, cdpbrowser.SetPermission, cdpbrowser.SetPermissionParams{
		Permission: &cdpbrowser.PermissionDescriptor{Name: "notifications"}, Setting: cdpbrowser.PermissionSettingGranted, Origin: b.value("location.origin"),
	}); err != nil {
		t.Fatal(err)
	}
	b.until(`Notification.permission === "granted"`)
	b.value(`(document.hasFocus = () => false, window.Notification = class extends Notification { constructor(...a) { super(...a); window.notice = this; } })`)
	run, id := user.Ask(t, "--agent", "builder", "-c", "deploy docs")
	b.until(`window.notice?.body.startsWith("builder") && !notice.body.includes("docs")`)
	b.see("#news", id)
	b.press("#similar")
	b.see("#similar-scope", "deploy")
	b.do(chromedp.Click(`#similar-dialog [type="reset"]`))
	b.answer(id, "m")
	b.confirm()
	b.see("#card-state", "It ran with exit 0")
	b.see("#card-state", "holds on this machine until")
	if run.Wait() != 0 || !strings.Contains(user.Must(t, "run", "--agent", "builder", "-c", "deploy docs"), "deployed") {
		t.Errorf("the run that was allowed: %s", run)
	}
}

func aQuorumShowsItsProgress(t *testing.T, b browser, user *testbin.User) {
	user.Write(t, ".config/guardexec/policy/two.rego", `package guardexec.command

ask contains {"rule": "acme.two", "reason": "needs two", "quorum": 2, "selfApproval": true} if input.command.program == "deploy"
`)
	_, id := user.Ask(t, "-c", "deploy")
	b.see("#requests", "0 of 2")
	b.see("#card h1", id)
	b.press("#approve")
	b.see("#requests", "1 of 2")
	b.see("#card:has(#approve:disabled):has(#deny:enabled) #card-state", "You have approved")
}

func TestAVoteIsUnconfirmedWhileTheServiceIsPaused(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	service, console := user.Command("serve"), user.Command("console")
	testbin.Start(t, service).Await(t, `(serving)`)
	address := testbin.Start(t, console).Await(t, `(http://\S+)\n`)
	run, id := user.Ask(t, "-c", "deploy")
	// A browser has six connections to a server, so only the first tab may hold a call open.
	const longPolls = `performance.getEntriesByType("resource").some((call) => /pulse\?after=\d/.test(call.name))`
	leader := newBrowser(t)
	leader.load(chromedp.Navigate(address + "#playground"))
	leader.until(longPolls)
	b := newBrowser(t)
	b.load(chromedp.Navigate(address))
	b.answer(id, "a")
	signal := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	signal(service.Process.Signal(syscall.SIGSTOP))
	defer func() { _ = service.Process.Signal(syscall.SIGCONT) }()
	b.confirm()
	b.see("#card-state", "Sending your approval")
	b.see("#card-state", "unconfirmed")
	b.see("#banner", "The broker is out of reach")
	signal(service.Process.Signal(syscall.SIGCONT))
	b.see("#card-state", "It ran with exit 0")
	b.see("#status", "Voting as")
	if run.Wait() != 0 {
		t.Errorf("the approved run: %s", run)
	}

	if b.value(longPolls) != "false" {
		t.Error("a second tab holds calls open")
	}

	// A slow pulse is no outage while other calls are answered.
	leader.value(`(window.plainFetch = fetch, window.fetch = async (path, options) => {
		if (path.includes("pulse")) {
			window.fetch = plainFetch;
			for (let i = 0; i < 7; i++) await Promise.all([(await import("/api.js")).call("grants"), new Promise((go) => setTimeout(go, 1000))]);
			window.gaveUp = options.signal.aborted;
		}
		return plainFetch(path, options);
	})`)
	leader.until(`window.gaveUp === false`)

	signal(console.Process.Signal(syscall.SIGSTOP))
	b.see("#banner", "The console process does not answer")
	signal(console.Process.Signal(syscall.SIGCONT))
	b.see("#status", "Voting as")
}
