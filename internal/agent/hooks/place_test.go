package hooks_test

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

const (
	allows = `"permissionDecision":"allow"`
	asks   = `"permissionDecision":"ask"`
)

func TestClaudeCodeIsNeverStuckOutsideTheWorkspace(t *testing.T) {
	t.Parallel()
	a := newAgent(t, hosts.ClaudeCode)
	a.Write(t, "other/file", "")
	a.Write(t, "project/.claude/settings.json", `{"permissions": {"additionalDirectories": ["../other"]}}`)
	for command, want := range map[string]string{"ls": allows, "cd ../project && touch a": allows, "touch a": asks} {
		a.expect(a.hook(a.shellIn("../other", command)), hosts.GoesOn, want)
	}
	a.expect(a.hook(a.shellIn("removed", "touch a")), hosts.GoesOn, allows)

	moved := a.Command("hook", a.host.Name)
	moved.Env = append(slices.Clone(moved.Env), "CLAUDE_CONFIG_DIR="+a.Project+"/.claude")
	a.expect(call(moved, a.shellIn("../other", "touch a")), hosts.GoesOn, asks)

	cmd := a.Command("hook", a.host.Name)
	cmd.Env = append(slices.Clone(cmd.Env), "CLAUDE_PROJECT_DIR="+a.Home+"/removed")
	a.expect(call(cmd, a.shellIn("../removed", "ls")), hosts.GoesOn, allows)
}

func TestTheUsersExtraDirectoriesAreInTheWorkspace(t *testing.T) {
	given := map[string]struct{ file, text, flag string }{
		hosts.ClaudeCode: {".claude/settings.json", `{"permissions": {"additionalDirectories": ["~/listed"]}}`, "--add-dir"},
		hosts.Codex:      {".codex/config.toml", `sandbox_workspace_write.writable_roots = ["~/listed"]`, "--add-dir"},
		hosts.GeminiCLI:  {".gemini/settings.json", `{"context": {"includeDirectories": ["~/listed"]}}`, "--include-directories"},
	}
	forEachHost(t, func(a agent) {
		extra, has := given[a.host.Name]
		if !has {
			return
		}
		a.Write(a, extra.file, extra.text)
		a.Write(a, "bin/"+a.host.Program, "#!/bin/sh\n/bin/sh -c '"+testbin.Path(a)+" hook "+a.host.Name+" --wait 0s || exit 2'\nexit $?\n")
		for _, dir := range []string{"listed", "added"} {
			a.must(os.Mkdir(a.Home+"/"+dir, 0o755))
			host := exec.Command(a.Home+"/bin/"+a.host.Program, extra.flag, "../added")
			host.Dir, host.Env = a.Project, a.Env
			a.expect(call(host, a.shellIn("../"+dir, "touch a")), hosts.GoesOn)
		}
		for _, record := range a.records() {
			if record.Verdict != "allow" {
				a.Errorf("recorded %+v", record)
			}
		}
	})
}

func TestClaudeCodeIsLeftToAskOnlyInModesWhereThatHolds(t *testing.T) {
	t.Parallel()
	a := newAgent(t, hosts.ClaudeCode)
	for mode, want := range map[string]hosts.Effect{"acceptEdits": hosts.GoesOn, "auto": hosts.Denied, "addedLater": hosts.Denied} {
		payload := a.payload("Bash", members{"command": "git push"}, members{"permission_mode": mode})
		a.expect(a.hook(payload, "--wait", "0s", "--ask", "host"), want, "git.push")
	}
}

func TestPowerShellIsNeverAllowedAsIfItWereBash(t *testing.T) {
	t.Parallel()
	a := newAgent(t, hosts.ClaudeCode)
	a.Write(t, policyFile, teamPolicy)
	a.expect(a.hook(a.payload("PowerShell", members{"command": "ls"}, nil)), hosts.GoesOn, asks)
	a.expect(a.hook(a.payload("PowerShell", members{"command": "no"}, nil)), hosts.Denied, "team.no")
}

func TestAFileToolAsksBeforeWritingWhatAnAgentRuns(t *testing.T) {
	forEachHost(t, func(a agent) {
		for _, path := range []string{".claude/skills/a/SKILL.md", ".opencode/plugins/a.js"} {
			a.expect(a.hook(a.write(path), "--ask", "broker", "--wait", "0s"), hosts.Denied, "write.executed", "guardexec approve")
		}
	})
}
