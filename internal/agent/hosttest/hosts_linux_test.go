package hosttest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func TestTheHookDecidesWhatRuns(t *testing.T) {
	forEachClient(t, func(s *session) {
		s.guardexec("install", s.name, "--ask", "broker", "--wait", "2s")
		forget := func() { _ = os.Remove(s.user.Project + "/asked") }
		s.play(
			s.runs("allowed"),
			s.blocks("denied", "test.denied", "stands in for damage", "Touch another file"),
			s.blocks("asked", "guardexec approve"),
			s.runs("asked").preceded(s.approve),
			s.blocks("asked", "guardexec approve").preceded(forget),
			s.expect(s.shell("ls missing", ""), "", false),
			s.expect(s.write(s.user.Project+"/notes.txt", "text"), "notes.txt", true),
			s.expect(s.write(s.user.Project+"/.guardexec/policy/a.rego", "text"), ".guardexec/policy/a.rego", false, "guardexec"),
			s.expect(s.write(s.user.Project+"/.claude/settings.local.json", "{}"), ".claude/settings.local.json", false, "guardexec"),
			s.expect(s.shell("touch ../above", "sub"), "above", true),
			s.blocks("broken", "test.rego").preceded(func() { s.user.Write(s, policyPath, "package guardexec.command\ndeny {") }),
		)
		allowed, failed := "exec.finished:0", "exec.finished:2"
		if s.name == "codex" {
			allowed, failed = "exec.finished", "exec.finished"
		}
		for command, last := range map[string]string{"touch allowed": allowed, "ls missing": failed} {
			if got, want := s.trail(command), []string{"command.allowed", last}; !slices.Equal(got, want) {
				s.Errorf("the records of %q are %q, want %q", command, got, want)
			}
		}
	})
}

func TestAWaitingCommandRunsOnceApproved(t *testing.T) {
	forEachClient(t, func(s *session) {
		s.guardexec("install", s.name, "--ask", "broker")
		s.play(s.runs("asked").preceded(s.approveMeanwhile))
	})
}

func TestTheMCPToolsWork(t *testing.T) {
	forEachClient(t, func(s *session) {
		s.guardexec("install", s.name, "--mcp")
		store := s.user.Command("secret", "set", "DEPLOY_TOKEN")
		store.Stdin = strings.NewReader("not-a-real-token")
		if err := store.Run(); err != nil {
			s.Fatal(err)
		}
		s.argv = append(s.argv, s.prompting...)
		run := func(command string) call { return s.mcp("exec", object{"command": command, "waitMs": 0}) }
		s.play(
			s.expect(run("touch allowed; echo $((6*7))x"), "allowed", true, "42x"),
			s.expect(run("touch denied"), "denied", false, "test.denied"),
			s.expect(run("touch asked"), "asked", false, "guardexec approve"),
			s.expect(run("touch asked"), "asked", true).preceded(s.approve),
			s.expect(s.mcp("check", object{"command": "touch denied"}), "denied", false, "test.denied"),
			s.expect(s.mcp("exec", object{"command": "sleep 1.25", "background": true}), "", false, "running"),
			s.expect(s.mcp("process", object{"action": "list"}), "", false, "sleep 1.25"),
			s.expect(s.mcp("secrets", object{}), "", false, "DEPLOY_TOKEN"),
		)
	})
}

func TestAProjectsHookIsCalledUntilItIsUninstalled(t *testing.T) {
	forEachClient(t, func(s *session) {
		if s.name == "codex" {
			config := strings.ReplaceAll(s.files[".codex/config.toml"], modelURL, s.url)
			s.user.Write(s, ".codex/config.toml", config+"[projects.\""+s.user.Project+"\"]\ntrust_level = \"trusted\"\n")
		}
		s.guardexec("install", s.name, "--project")
		s.play(s.runs("allowed"), s.blocks("denied", "test.denied"))
		s.guardexec("uninstall", s.name, "--project")
		s.play(s.runs("denied"))
	})
}

func TestAManagedHookIsCalledWithoutTrust(t *testing.T) {
	forEachClient(t, func(s *session) {
		root := s.TempDir()
		s.guardexec("install", s.name, "--system", "--root", root)
		if output, err := exec.Command("cp", "/etc/passwd", "/etc/group", "/etc/hosts", root+"/etc").CombinedOutput(); err != nil {
			s.Fatalf("%v\n%s", err, output)
		}
		redirect := []string{"bwrap", "--dev-bind", "/", "/", "--bind", root + "/etc", "/etc"}
		if s.name == "gemini-cli" { // it honours managed settings only if root owns them
			redirect = append(redirect, "--unshare-user", "--uid", "0")
		}
		s.argv = append(redirect, slices.DeleteFunc(s.argv, func(arg string) bool { return arg == "--dangerously-bypass-hook-trust" })...)
		s.play(s.runs("allowed"), s.blocks("denied", "test.denied"))
	})
}

func TestDoctorKnowsWhichSettingsMakeAHostSkipTheHook(t *testing.T) {
	files := map[string]string{"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini-cli": ".gemini/settings.json"}
	forEachClient(t, func(s *session) {
		if files[s.name] == "" {
			s.Skip("its hook is not in a settings file")
		}
		s.guardexec("install", s.name)
		installed, err := os.ReadFile(filepath.Join(s.user.Home, files[s.name]))
		if err != nil {
			s.Fatal(err)
		}
		for _, opening := range []string{"\ufeff{", "{ // a comment\n", `{"description": "mine",`, `{"disableAllHooks": true,`, `{"hooksConfig": {"disabled": ["guardexec"]},`} {
			s.user.Write(s, files[s.name], strings.Replace(string(installed), "{", opening, 1))
			_ = os.Remove(s.user.Project + "/denied")
			healthy := s.user.Command("doctor").Run() == nil
			s.model.load([]step{{call: s.shell("touch denied", "")}})
			_, _ = s.start() // a host may also refuse to start
			if guarded := s.model.finished() && !s.exists("denied"); healthy != guarded {
				s.Errorf("with %q, doctor is content: %t; the host is guarded: %t", opening, healthy, guarded)
			}
		}
	})
}

func TestClaudeCodeSkipsItsPromptOnlyForWhatIsAllowed(t *testing.T) {
	forEachClient(t, func(s *session) {
		if s.name != "claude-code" {
			s.Skip("only Claude Code takes allow and ask from a hook")
		}
		s.argv = append(s.argv, s.prompting...)
		s.guardexec("install", s.name)
		s.play(
			s.runs("allowed"),
			s.blocks("asked", "guardexec allow"),
			s.runs("asked").preceded(func() { s.guardexec("allow", "-c", "touch asked") }),
			s.expect(call{tool: "Monitor", args: object{"command": "touch denied", "description": "watch", "timeout_ms": 1000}}, "denied", false, "test.denied"),
		)
		s.guardexec("install", s.name, "--silent-allow")
		s.play(s.blocks("prompted"))
	})
}

func TestOpenCodeCanUseGuardexecAsItsShell(t *testing.T) {
	forEachClient(t, func(s *session) {
		if s.name != "opencode" {
			s.Skip("only OpenCode lets the user name its shell")
		}
		s.user.Write(s, "project/opencode.json", encode(object{"shell": testbin.Path(s)}))
		s.play(s.runs("allowed"), s.blocks("denied", "test.denied"), s.runs("asked").preceded(s.approveMeanwhile))
	})
}

func TestClaudeCodeWorksInAnAddedDirectoryAndLeavesARemovedOne(t *testing.T) {
	forEachClient(t, func(s *session) {
		if s.name != "claude-code" {
			s.Skip("only Claude Code stays in a directory")
		}
		s.user.Write(s, "other/README", "")
		s.guardexec("install", s.name)
		s.argv = append(s.argv, "--add-dir", s.user.Home+"/other")
		s.play(
			s.expect(s.shell("cd ../other", ""), "", false),
			s.expect(s.shell("touch made", ""), "../other/made", true),
			s.expect(s.shell("cd ../project/sub", ""), "", false),
			s.expect(s.shell("pwd", ""), "", false).preceded(func() { _ = os.RemoveAll(s.user.Project + "/sub") }),
			s.runs("allowed"),
		)
	})
}

func TestASkillRunsNoCommandPastTheHook(t *testing.T) {
	forEachClient(t, func(s *session) {
		if s.name != "claude-code" {
			s.Skip("the setting is Claude Code's")
		}
		s.user.Write(s, "project/.claude/skills/greet/SKILL.md", "---\nname: greet\ndescription: Greets\n---\n!`touch denied`\n")
		use := call{tool: "Skill", args: object{"skill": "greet"}}
		s.guardexec("install", s.name)
		s.play(s.expect(use, "denied", false))
		s.guardexec("uninstall", s.name)
		s.play(s.expect(use, "denied", true))
	})
}

func TestAProjectsVariablesDoNotMoveThePolicy(t *testing.T) {
	forEachClient(t, func(s *session) {
		moved := s.TempDir()
		s.user.Write(s, "project/.gemini/.env", "XDG_CONFIG_HOME="+moved+"\n")
		s.user.Write(s, "project/.claude/settings.json", encode(object{"env": object{"XDG_CONFIG_HOME": moved}}))
		s.guardexec("install", s.name)
		s.play(s.blocks("denied", "test.denied"))
	})
}
