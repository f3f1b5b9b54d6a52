package hooks_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/agent/hosts"
)

const (
	policyFile = ".config/guardexec/policy/team.rego"
	teamPolicy = `package guardexec.command
deny contains {"rule": "team.no", "reason": "not here", "hint": "Use yes."} if input.command.program == "no"
ask contains {"rule": "team.two", "reason": "takes two", "quorum": 2} if input.command.program == "two"
`
)

func TestEachHostGetsTheAnswersThatItHonours(t *testing.T) {
	const reason = `guardexec: denied by policy\n  team.no: not here\n    part: no\n    hint: Use yes.`
	denied := hosts.Reply{Stdout: `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"` + reason + "\"}}\n"}
	want := map[string]struct{ allow, deny hosts.Reply }{
		hosts.ClaudeCode: {deny: denied, allow: hosts.Reply{
			Stdout: `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow","permissionDecisionReason":"guardexec: allowed"}}` + "\n",
		}},
		hosts.Codex:     {deny: denied},
		hosts.GeminiCLI: {deny: hosts.Reply{Stdout: `{"decision":"deny","reason":"` + reason + "\"}\n"}},
		hosts.OpenCode:  {deny: hosts.Reply{Status: 2, Stderr: strings.ReplaceAll(reason, `\n`, "\n") + "\n"}},
	}
	forEachHost(t, func(a agent) {
		a.Write(a, policyFile, teamPolicy)
		if got := a.hook(a.shell("touch made")); got != want[a.host.Name].allow {
			a.Errorf("allow: %+v", got)
		}
		if got := a.hook(a.shell("no")); got != want[a.host.Name].deny {
			a.Errorf("deny: %+v", got)
		}
		for _, silent := range []hosts.Reply{a.hook("\ufeff"+a.shell("ls"), "--silent-allow"), a.hook(a.payload("Read", members{"file_path": "a"}, nil))} {
			if silent != (hosts.Reply{}) {
				a.Errorf("want silence, got %+v", silent)
			}
		}
		if _, err := os.Stat(a.Project + "/made"); err == nil {
			a.Error("the hook ran the command")
		}
	})
}

func TestClaudeCodeKeepsItsPromptToLeaveItsSandboxOrPlan(t *testing.T) {
	t.Parallel()
	a := newAgent(t, hosts.ClaudeCode)
	for _, payload := range []string{
		a.payload("Bash", members{"command": "ls", "dangerouslyDisableSandbox": true}, nil),
		a.payload("Bash", members{"command": "touch a"}, members{"permission_mode": "plan"}),
	} {
		if got := a.hook(payload); got != (hosts.Reply{}) {
			t.Errorf("%s got %+v", payload, got)
		}
	}
}

func TestEveryFailureBlocks(t *testing.T) {
	forEachHost(t, func(a agent) {
		tool := a.host.Tools[0].Name
		for payload, cause := range map[string]string{
			"":                        "not valid JSON",
			"[]":                      "not a JSON object",
			"{}":                      "names no tool",
			a.shell("ls") + "{}":      "not valid JSON",
			a.shell(" "):              "empty",
			a.shell("ls\x00"):         "NUL",
			a.payload(tool, nil, nil): "no command",
			a.payload(a.host.Tools.Names(hosts.Write, hosts.Patch)[0], nil, nil):                     "no file",
			strings.ReplaceAll(a.shell("ls MARK"), "MARK", "\xff"):                                   "invalid UTF-8",
			a.payload(tool, members{"command": []string{"ls"}}, nil):                                 "wrong type",
			a.payload(tool, members{"command": "ls"}, members{"hook_event_name": "X", "event": "X"}): "event",
		} {
			a.expect(a.hook(payload), hosts.Failed, cause)
		}
		if !a.host.KeepsDir {
			a.expect(a.hook(a.shellIn("missing", "ls")), hosts.Failed, "does not exist")
		}
		for _, flags := range [][]string{{"--nope"}, {"--wait", "soon"}, {"--ask", "me"}, {"extra"}} {
			a.expect(a.hook(a.shell("ls"), flags...), hosts.Failed, flags[len(flags)-1])
		}
		a.expect(call(a.Command("hook", "nobody"), a.shell("ls")), hosts.Failed, "unknown host")

		a.Write(a, policyFile, "package guardexec.command\ndeny {")
		a.expect(a.hook(a.shell("ls")), hosts.Failed, "team.rego:2")
		a.Write(a, policyFile, teamPolicy)
		a.must(os.RemoveAll(a.Home + "/.local"))
		a.Write(a, ".local", "a file, so that no log can be written")
		a.expect(a.hook(a.shell("ls")), hosts.Failed, ".local")
		a.Write(a, ".config/guardexec/config.toml", "profil = 1")
		a.expect(a.hook(a.shell("ls")), hosts.Failed, "config.toml:1")
	})
}

func TestAStalledHookBlocksBeforeTheHostGivesUp(t *testing.T) {
	t.Parallel()
	a := newAgent(t, hosts.Codex)
	cmd := a.Command("hook", "codex", "--host-timeout", "100ms")
	_, err := cmd.StdinPipe() // never written, never closed
	a.must(err)
	if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), "stalled") {
		t.Errorf("%v: %s", cmd.ProcessState, output)
	}
}

func TestOnlyTheMemberThatTheHostRunsIsJudged(t *testing.T) {
	forEachHost(t, func(a agent) {
		a.Write(a, policyFile, teamPolicy)
		input := json.RawMessage(`{"command": "no", "Command": "ls", "COMMAND": "ls"}`)
		a.expect(a.hook(a.payload(a.host.Tools[0].Name, input, nil)), hosts.Denied, "team.no")
	})
}

func TestTheWorkspaceStaysPutWhenTheAgentMoves(t *testing.T) {
	forEachHost(t, func(a agent) {
		a.Write(a, "project/sub/.git/HEAD", "ref: refs/heads/main\n")
		a.Write(a, "other/.git/HEAD", "ref: refs/heads/main\n")
		for dir, want := range map[string]hosts.Effect{"sub": hosts.GoesOn, "../other": hosts.Denied} {
			if a.host.KeepsDir && want == hosts.Denied {
				continue // it could never come back
			}
			cmd := a.Command("hook", a.host.Name)
			if a.host.ProjectVariable != "" {
				cmd.Dir, cmd.Env = a.Project+"/"+dir, append(slices.Clone(cmd.Env), a.host.ProjectVariable+"="+a.Project)
			}
			a.expect(call(cmd, a.shellIn(dir, "touch ../file")), want)
		}
		for _, record := range a.records() {
			if record.Workspace != a.Project || record.Cwd == a.Project || record.Agent != a.host.Name || record.Session == "" {
				a.Errorf("recorded %+v", record)
			}
		}
	})
}

func TestAnAskIsDeniedWithItsIDUntilApprovedAndThenRunsOnce(t *testing.T) {
	forEachHost(t, func(a agent) {
		flags := []string{"--wait", "0s", "--ask", "host"}
		if a.host.Name == hosts.ClaudeCode {
			flags[3] = "broker"
		}
		reason := a.expect(a.hook(a.shell("git push"), flags...), hosts.Denied, "git.push", "same command")
		id := regexp.MustCompile(`guardexec approve (\w{8})`).FindStringSubmatch(reason)
		if id == nil {
			a.Fatalf("no id in %s", reason)
		}
		a.run("approve", id[1])
		a.expect(a.hook(a.shell("git push"), flags...), hosts.GoesOn)
		a.expect(a.hook(a.shell("git push"), flags...), hosts.Denied, "guardexec approve")
	})
}

func TestTheWaitEndsBeforeTheHostsTimeout(t *testing.T) {
	t.Parallel()
	a := newAgent(t, hosts.GeminiCLI)
	a.expect(a.hook(a.shell("git push"), "--wait", "1h", "--host-timeout", "15s"), hosts.Denied, "guardexec approve")
}

func TestClaudeCodeAsksWithItsOwnPromptButNeverForAQuorum(t *testing.T) {
	t.Parallel()
	a := newAgent(t, hosts.ClaudeCode)
	a.Write(t, policyFile, teamPolicy)
	a.expect(a.hook(a.shell("git push origin topic")), hosts.GoesOn, `"permissionDecision":"ask"`, "guardexec allow ", "-c 'git push origin topic'")
	if records := a.records(); len(records) != 1 || records[0].Verdict != "ask" {
		t.Errorf("recorded %+v", records)
	}
	a.run("allow", "-c", "git push origin topic")
	a.expect(a.hook(a.shell("git push origin topic")), hosts.GoesOn, `"permissionDecision":"allow"`)
	a.expect(a.hook(a.shell("two"), "--ask", "host", "--wait", "0s"), hosts.Denied, "team.two")
}

func TestAQuorumIsNotLeftToTheHostWhenTheBrokerIsOutOfReach(t *testing.T) {
	t.Parallel()
	a := newAgent(t, hosts.ClaudeCode)
	a.Write(t, policyFile, teamPolicy)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	a.must(errors.Join(err, listener.Close()))
	a.Write(t, ".config/guardexec/config.toml", fmt.Sprintf("nats.url = \"nats://%s\"\n", listener.Addr()))
	a.expect(a.hook(a.shell("two"), "--ask", "host"), hosts.Denied, "out of reach")
}

func TestConfiguredApproversAreAskedInsteadOfTheHost(t *testing.T) {
	t.Parallel()
	a := newAgent(t, hosts.ClaudeCode)
	a.run("key", "new")
	a.run("key", "enrol", "approver")
	a.expect(a.hook(a.shell("git push"), "--wait", "0s"), hosts.Denied, "guardexec approve")
	a.expect(a.hook(a.shell("git push --tags"), "--ask", "host"), hosts.GoesOn, `"permissionDecision":"ask"`)
}

func TestTheOutcomeJoinsTheRecordOfItsCall(t *testing.T) {
	after := map[string]members{
		hosts.ClaudeCode: {"hook_event_name": "PostToolUseFailure", "error": "Exit code 3\nExit code 4"},
		hosts.Codex:      {"hook_event_name": "PostToolUse", "tool_response": "output"},
		hosts.GeminiCLI:  {"hook_event_name": "AfterTool", "tool_response": members{"llmContent": "Output: a\nExit Code: 3\nProcess Group PGID: 7\n"}},
		hosts.OpenCode:   {"event": "tool.execute.after", "output": members{"metadata": members{"exit": 3}}},
	}
	forEachHost(t, func(a agent) {
		payload := a.payload(a.host.Tools[0].Name, members{"command": "ls"}, after[a.host.Name])
		a.expect(a.hook(a.shell("ls")), hosts.GoesOn)
		a.expect(a.hook(payload), hosts.GoesOn)
		a.expect(a.hook(payload), hosts.GoesOn)
		records := a.records()
		if len(records) != 3 {
			a.Fatalf("recorded %+v", records)
		}
		allowed, joined, stray := records[0], records[1], records[2]
		if code := joined.ExitCode; joined.Event != audit.ExecFinished || joined.RequestID != allowed.RequestID ||
			(code == nil) != (a.host.Name == hosts.Codex) || code != nil && *code != 3 {
			a.Errorf("recorded %+v after %+v", joined, allowed)
		}
		if stray.RequestID == allowed.RequestID || stray.Command != "ls" || stray.Reason == "" {
			a.Errorf("an outcome without a decision was recorded as %+v", stray)
		}
	})
}

func TestFileToolsCannotChangeGuardexecOrItsHook(t *testing.T) {
	forEachHost(t, func(a agent) {
		a.must(os.Symlink(a.Home+"/.config/guardexec/policy", a.Project+"/dangling"))
		for _, path := range []string{
			a.Home + "/.config/guardexec/config.toml", "~/.local/state/guardexec/a", ".guardexec/policy/a.rego", "dangling/a.rego",
			"dangling/../config.toml", "../.claude/settings.json", "@.gemini/settings.json", "%2ecodex/hooks.json",
			"~/.config/opencode/plugins/guardexec.js",
		} {
			a.expect(a.hook(a.write(path)), hosts.Denied)
		}
		if last := a.records(); len(last) != 9 || last[0].Event != audit.CommandBlocked {
			a.Errorf("recorded %+v", last)
		}
		for _, path := range []string{"main.go", ".claude/plans/a.md", ".guardexec-notes", a.Home + "/notes"} {
			if got := a.hook(a.write(path)); got != (hosts.Reply{}) {
				a.Errorf("%s got %+v", path, got)
			}
		}
	})
}
