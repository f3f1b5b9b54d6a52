package install

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/agent/hosts"
)

func TestAHookSavedAsItsHostCannotReadItIsNoGuard(t *testing.T) {
	marked := func(text string) string { return byteOrderMark + text }
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	wide := func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	for i, c := range []struct {
		host   string
		save   func(string) string
		guards bool
		says   string
	}{
		{hosts.ClaudeCode, marked, true, ""},
		{hosts.ClaudeCode, wide, false, "UTF-16"},
		{hosts.Cursor, crlf, true, ""},
		{hosts.Cursor, marked, false, "byte order mark"},
		{hosts.OpenCode, crlf, true, ""},
		{hosts.Cline, crlf, false, "edited"},
		{hosts.Cline, marked, false, "byte order mark"},
	} {
		w := newWorld(t, nil)
		site := w.site(c.host, hosts.User)
		w.apply(Install(site, Options{Binary: "/bin/guardexec"}, w.state))
		data, err := os.ReadFile(site.files().Hooks)
		w.must(errors.Join(err, os.WriteFile(site.files().Hooks, []byte(c.save(string(data))), 0o600)))
		found, err := Inspect(site)
		if said := fmt.Sprint(found.Faults, err); hosts.Site(site).Guards() != c.guards || !strings.Contains(said, c.says) {
			t.Errorf("case %d, %s: guards is %t, and doctor would say %s", i, c.host, !c.guards, said)
		}
	}
}

func TestAUsersOwnEntriesStayBesideTheHook(t *testing.T) {
	for _, c := range []struct {
		host, path, text, has string
		faults                int
	}{
		{hosts.Hermes, ".hermes/config.yaml", "hooks:\n  pre_tool_call:\n  - command: lint # mine\n    timeout: 5\nmodel: m\n", "lint # mine", 0},
		{hosts.Hermes, ".hermes/config.yaml", "hooks:\n    pre_tool_call:\n        - command: lint\n", "fail_closed: true", 0},
		{hosts.Hermes, ".hermes/config.yaml", "hooks: {}\n", "fail_closed: true", 0},
		{hosts.Hermes, ".hermes/config.yaml", "a: 1\rhooks:\r  pre_tool_call:\r  - command: lint\rmcp_servers:\r  theirs: {}\r", "fail_closed: true", 0},
		{hosts.Hermes, ".hermes/config.yaml", "a: \"pasted\u2028\u2028 text\"\nhooks:\n  pre_tool_call:\n  - command: lint\n", "fail_closed: true", 0},
		{hosts.OpenClaw, ".openclaw/openclaw.json", `{"plugins": {"allow": ["theirs"]}}`, `"theirs", "guardexec"`, 0},
		{hosts.OpenClaw, ".openclaw/openclaw.json", `{plugins: {}}`, "{plugins: {}}", 1},
		{hosts.OpenClaw, ".openclaw/openclaw.json", `{"plugins": {"deny": ["guardexec"]}}`, "enabled", 1},
		{hosts.Droid, ".factory/hooks.json", `{"PreToolUse": [{"hooks": [{"command": "lint"}]}]}`, `{"PreToolUse": [{"hooks": [{"command": "lint"}]}, {`, 0},
		{hosts.Cursor, ".cursor/hooks.json", `{"version": 1, "hooks": {"preToolUse": [{"command": "lint"}]}}`, "failClosed", 0},
		{hosts.QwenCode, ".qwen/settings.json", `{"disableAllHooks": true}`, "PreToolUse", 1},
	} {
		w := newWorld(t, map[string]string{"home/" + c.path: c.text})
		original, site := w.snapshot(), w.site(c.host, hosts.User)
		w.apply(Install(site, Options{Binary: "/bin/guardexec"}, w.state))
		text := strings.ReplaceAll(w.snapshot()["home/"+c.path], " ", "")
		if found, err := Inspect(site); err != nil || found.Hook == nil || len(found.Faults) != c.faults || !strings.Contains(text, strings.ReplaceAll(c.has, " ", "")) {
			t.Errorf("%s: %+v, %v in %s", c.host, found, err, text)
		}
		w.apply(Uninstall(site, w.state))
		w.expect("after uninstall", original)
	}
}
