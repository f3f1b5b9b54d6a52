package console_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/testing/testbin"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

// enter gives a field a value, as if it had been typed or picked.
func (b browser) enter(selector, value string) {
	b.t.Helper()
	b.value(fmt.Sprintf(`Object.assign(document.querySelector(%q), {value: %q}).dispatchEvent(new Event("input", {bubbles: true}))`, selector, value))
}

// wantStories waits until the history has come to its end with that many.
func (b browser) wantStories(count int) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.querySelectorAll(".story").length === %d && /^(All|Nothing)/.test(document.querySelector("#history-status").textContent)`, count))
}

// logRuns writes the records of commands that were allowed, named "echo 0" and so on.
func logRuns(t *testing.T, user *testbin.User, host string, count int) {
	t.Helper()
	var records []audit.Record
	for i := range count {
		records = append(records, audit.Record{Event: audit.CommandAllowed, RequestID: fmt.Sprint("id", i), Verdict: "allow", Command: fmt.Sprint("echo ", i)})
	}
	if err := audit.Open(filepath.Join(user.Home, ".local/state/guardexec/audit"), audit.Options{Host: host}).Append(t.Context(), records...); err != nil {
		t.Fatal(err)
	}
}

func TestTheHistoryTellsOneStoryForEachRequest(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	user.Write(t, "bin/deploy", "#!/bin/sh\nexit 3\n")
	user.Write(t, ".config/guardexec/policy/own.rego", "package guardexec.command\n\n"+
		`deny contains {"rule": "own.uname", "reason": "it is off limits"} if input.command.program == "uname"`)
	run := func(args ...string) *testbin.Process {
		process := testbin.Start(t, user.Command(append([]string{"run", "--wait", "0"}, args...)...))
		process.Wait()
		return process
	}
	const id = `guardexec approve ([0-9a-f]{8})`
	user.Must(t, "approve", run("--agent", "Release-Bot", "-c", "deploy web").Await(t, id))
	run("--agent", "Release-Bot", "-c", "deploy web")
	user.Must(t, "deny", run("-c", "deploy '<b>docs</b>\u202e'").Await(t, id), "--reason", "not <i>today</i>")
	run("-c", "uname # "+strings.Repeat("long ", 400)+"tail")
	hook := user.Command("hook", "claude-code")
	hook.Stdin = strings.NewReader(fmt.Sprintf(`{"hook_event_name": "PreToolUse", "session_id": "s", "permission_mode": "default", "cwd": %q,
		"tool_name": "Bash", "tool_input": {"command": "git push"}}`, user.Project))
	if output, err := hook.CombinedOutput(); err != nil || !strings.Contains(string(output), `"ask"`) {
		t.Fatalf("%v: %s", err, output)
	}
	stories, denied, prompts := 4, 2, 3
	if runtime.GOOS == "linux" {
		user.Write(t, "project/step", "#!/bin/sh\n$(cat step.txt)\n")
		user.Write(t, "project/step.txt", "uname -a\n")
		run("-c", "./step")
		user.Write(t, "project/step.txt", "git push nowhere\n")
		user.Must(t, "approve", run("-c", "./step again").Await(t, id))
		run("-c", "./step again")
		stories, denied, prompts = stories+2, denied+1, prompts+1
	}

	b := openConsole(t, user, "#history")
	b.wantStories(stories)
	b.see("#chart-total", fmt.Sprintf("%d prompts in %d requests", prompts, stories))
	b.see("#chart .value", "%")
	b.see(".story", "Sent 2 times")
	b.see(".story", "with exit 3")
	b.see(".story", "not <i>today</i>")
	b.see(".story", "Left to the agent's own prompt")
	b.see(".story .typed", "the command goes on")
	b.look("history")

	const chartCalls = `performance.getEntriesByType("resource").filter((call) => call.name.includes("history/chart")).length`
	counted := b.value(chartCalls)
	b.enter("#history-filters [name=outcome]", "deny")
	b.wantStories(denied)
	b.see("#chart-total", fmt.Sprintf("%d prompts in %d requests", prompts, stories))
	if b.value(chartCalls) != counted {
		t.Error("another outcome made it count the chart again")
	}
	b.do(chromedp.SendKeys("#history-filters [name=text]", "TAIL"))
	b.wantStories(1)
	b.load(chromedp.Reload())
	b.wantStories(1)
	b.do(chromedp.Click(".story summary"))
	b.see(".steps dd", "long tail")
	b.value("history.back()")
	b.wantStories(denied)

	b.visit("#history?agent=release")
	b.wantStories(1)
	b.do(chromedp.Click(".story a"))
	for _, told := range []string{"allow-once by", "valid signature", "bin/deploy", "exit 3"} {
		b.see(".steps dd", told)
	}
	b.look("story")
	if b.value(`document.querySelector("#stories :is(b, i)")`) != "null" || strings.Contains(b.value("document.body.textContent"), "\u202e") {
		t.Error("markup or a hidden character reached the page")
	}
}

func TestTheHistoryPagesThroughTheFleet(t *testing.T) {
	t.Parallel()
	settings := "[nats]\nurl = '" + testnats.Start(t, "").URL + "'\n"
	approver, runner := testbin.NewUser(t), testbin.NewUser(t)
	approver.Write(t, ".config/guardexec/config.toml", settings)
	runner.Write(t, ".config/guardexec/config.toml", settings)
	logRuns(t, runner, "build-7", 600)
	runner.Must(t, "audit", "flush", "--wait", "2m")

	b := openConsole(t, approver, "#history")
	b.wantStories(0)
	b.enter("#history-filters [name=source]", "fleet")
	b.see("#chart-total", "0 prompts in 600 requests")
	b.see(".story:first-child", "echo 599")
	b.value(`document.querySelector("#history-older").focus()`)
	b.do(chromedp.KeyEvent("\r"))
	b.see(".story:focus", "echo 549")

	b.enter("#history-filters [name=host]", "BUILD")
	b.enter("#history-filters [name=text]", "echo id59")
	b.wantStories(11)
	b.do(chromedp.Click(".story:last-child summary"))
	b.see(".steps", "record 60 of build-7")
	b.look("fleet-history")

	runner.Must(t, "run", "-c", "true")
	runner.Must(t, "audit", "flush", "--wait", "2m")
	b.see("#history-newer", "Show new records")
}

// A page load costs more than all else in a test, so these share one.
func TestThePlaygroundTheGrantsAndUndo(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	user.Write(t, "bin/deploy", "#!/bin/sh\n")
	user.Write(t, ".config/guardexec/config.toml", "[policy]\nshadow = ['~/next']\n")
	user.Write(t, "next/next.rego", "package guardexec.command\n\n"+
		`deny contains {"rule": "next.deploy", "reason": "deploys are frozen"} if input.command.program == "deploy"`)
	b := openConsole(t, user, "#playground")
	thePlaygroundFollowsPolicyPlaceAndGrants(t, b, user)
	theGrantsPageStaysTrue(t, b, user)
	theHistoryShowsADiffAndUndoesIt(t, b, user)
}

// theGrantsPageStaysTrue starts with one grant, for "deploy docs".
func theGrantsPageStaysTrue(t *testing.T, b browser, user *testbin.User) {
	b.visit("#grants")
	b.see("#grants .grant .term", "Until")
	b.value(`document.querySelector("#grants button").focus()`)
	user.Must(t, "allow", "-c", "deploy docs", "--for", "90m")
	user.Must(t, "waive", "git.push")
	b.see("#grants-count", "2 grants and 1 waiver")
	b.see("#grants .waiver", "git.push is switched off")

	b.do(chromedp.KeyEvent("\r"))
	b.see("#grants .ended:focus .notice", "covers the same, and is still in force")
	b.look("grants")
	b.see("#grants .ended button:disabled", "Revoked")
	b.do(chromedp.Click("#grants .ended button")) // a second click meets no other grant
	if left := user.Must(t, "grants"); strings.Count(left, "for the rule") != 1 || !strings.Contains(left, "git.push") {
		t.Errorf("the grants that are left:\n%s", left)
	}
	user.Must(t, "grants", "revoke", b.value(`document.querySelector("#grants .grant:not(.ended) .chip").textContent.split(" ")[1]`))
	b.see("#grants button:disabled", "Ended")
	b.until(`document.querySelector("#grants .notice").hidden`)
}

func thePlaygroundFollowsPolicyPlaceAndGrants(t *testing.T, b browser, user *testbin.User) {
	b.see("#trial textarea", "")
	b.enter("#trial textarea", "deploy docs")
	b.see("#verdict", "No grant covers it")
	b.see("#verdict .chip", "deny next.deploy")
	b.see("#verdict", "the verdict would be deny")

	user.Must(t, "allow", "-c", "deploy docs")
	b.see("#verdict", "because of the grant")
	user.Write(t, ".config/guardexec/policy/own.rego", "package guardexec.request\n\n"+
		`warn contains {"rule": "own.bot", "reason": "a bot asks"} if input.request.agent == "bot"`+"\n\n"+
		`warn contains {"rule": "own.all", "reason": "mind how you go"} if true`)
	b.see("#verdict .chip", "warn own.all")
	b.enter("#trial [name=agent]", "bot")
	b.see("#verdict .chip", "warn own.bot")
	b.look("playground")

	b.enter("#trial [name=directory]", "~/elsewhere")
	b.see("#verdict .notice", "elsewhere")
	if err := os.Mkdir(filepath.Join(user.Home, "elsewhere"), 0o755); err != nil {
		t.Fatal(err)
	}
	b.see("#verdict dd", "/elsewhere")
	b.see("#verdict", "No grant covers it")
}
