package install

import (
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/agent/hosts"
)

func TestAUsersOwnEntriesStayBesideTheHook(t *testing.T) {
	for _, c := range []struct {
		host, path, text, has string
		faults                int
	}{
		{hosts.Hermes, ".hermes/config.yaml", "hooks:\n  pre_tool_call:\n  - command: lint # mine\n    timeout: 5\nmodel: m\n", "lint # mine", 0},
		{hosts.Hermes, ".hermes/config.yaml", "hooks:\n    pre_tool_call:\n        - command: lint\n", "fail_closed: true", 0},
		{hosts.Hermes, ".hermes/config.yaml", "hooks: {}\n", "fail_closed: true", 0},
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
