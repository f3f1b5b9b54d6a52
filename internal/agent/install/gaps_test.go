package install

import (
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/agent/hosts"
)

func TestAHostThatRunsOnlyManagedHooksIsNotCalledGuarded(t *testing.T) {
	for _, c := range []struct{ host, path, text string }{
		{hosts.ClaudeCode, "/managed-settings.json", `{"allowManagedHooksOnly": true}`},
		{hosts.ClaudeCode, "/managed-settings.d/10.json", `{"allowManagedHooksOnly": true}`},
		{hosts.Codex, "/requirements.toml", "allow_managed_hooks_only = true"},
	} {
		for scope, faults := range map[hosts.Scope]int{hosts.User: 1, hosts.System: 0} {
			w := newWorld(t, nil)
			w.write(strings.TrimPrefix(w.site(c.host, hosts.System).files().Dir, w.dir)+c.path, c.text)
			site := w.site(c.host, scope)
			w.apply(Install(site, Options{Binary: "/bin/guardexec"}, w.state))
			if found, err := Inspect(site); err != nil || len(found.Faults) != faults {
				t.Errorf("%s with a %s hook: %q, %v", c.path, scope, found.Faults, err)
			}
		}
	}
}

func TestAUsersOwnChoiceOnSkillsOutlivesTheHook(t *testing.T) {
	const path = "home/.claude/settings.json"
	for value, gaps := range map[string]int{"true": 0, "false": 1} {
		setting := `"disableSkillShellExecution": ` + value
		w := newWorld(t, map[string]string{path: "{" + setting + "}"})
		site := w.site(hosts.ClaudeCode, hosts.User)
		w.apply(Install(site, Options{Binary: "/bin/guardexec"}, w.state))
		if found, err := Inspect(site); err != nil || len(found.Gaps) != gaps {
			t.Errorf("with %s: %q, %v", value, found.Gaps, err)
		}
		w.apply(Uninstall(site, t.TempDir()))
		if got := w.snapshot()[path]; !strings.Contains(got, setting) {
			t.Errorf("left %s", got)
		}
	}
}
