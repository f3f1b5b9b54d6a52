package hooks_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/agent/install"
)

const toolPolicy = `package guardexec.command
deny contains {"rule": "team.host", "reason": "not there"} if "closed.example" in input.command.hosts
deny contains {"rule": "team.path", "reason": "not that"} if input.command.reads[_].relative == "private"
deny contains {"rule": "team.name", "reason": "not with that"} if input.request.tool == "Banned"
deny contains {"rule": "team.mcp", "reason": "not so many"} if {
	input.request.mcp == {"server": "db", "tool": "drop"}
	input.request.arguments.rows.count > 10
}
`

func TestToolsGetTheShellsVerdictOnWhatMattersAndSilenceOtherwise(t *testing.T) {
	t.Parallel()
	const content = "what-the-file-holds"
	token := "export GH_TOKEN=ghp_" + strings.Repeat("aB3dE6", 6) + "\n"
	a := newAgent(t, hosts.ClaudeCode)
	a.Write(t, policyFile, toolPolicy)
	a.Write(t, ".zshrc", token)
	a.Write(t, "project/sub/setup.sh", token)
	a.Write(t, ".config/guardexec/config.toml", "[undo]\nmax_file_size = '1KB'\n")
	a.Write(t, "project/thesis.md", strings.Repeat("words\n", 400))
	for _, c := range []struct {
		tool  string
		input members
		want  string
	}{
		{"Read", members{"file_path": ".env"}, "read.credentials"},
		{"Read", members{"file_path": "~/.zshrc"}, "output.secret"},
		{"Read", members{"file_path": "~/.local/state/guardexec/keys/a"}, "guard.tamper"},
		{"Read", members{"file_path": "private"}, "team.path"},
		{"Read", members{"file_path": "~/.claude/settings.json"}, ""},
		{"Grep", members{"pattern": "a", "path": "~/.ssh"}, "read.credentials"},
		{"Grep", members{"pattern": "TOKEN", "output_mode": "content"}, "output.secret"},
		{"Grep", members{"pattern": "TOKEN", "output_mode": "content", "glob": strings.Repeat("{a,}", 8) + "setup.sh"}, "output.secret"},
		{"Grep", members{"pattern": "other", "output_mode": "content"}, ""},
		{"Write", members{"file_path": "~/.ssh/authorized_keys", "content": content}, "write.executed"},
		{"Write", members{"file_path": ".env", "content": "A=1\nBASH_ENV=" + content}, "write.executed"},
		{"Write", members{"file_path": ".env", "content": "A=1"}, ""},
		{"Write", members{"file_path": "thesis.md", "content": content}, "undo.unsaved"},
		{"Read", members{"file_path": "thesis.md"}, ""},
		{"WebFetch", members{"url": "https://closed.example/a"}, "team.host"},
		{"WebFetch", members{"url": "https://open.example/a"}, ""},
		{"mcp__fs__read_file", members{"path": ".env"}, "read.credentials"},
		{"mcp__db__drop", members{"rows": members{"count": 11}, "note": content, "none": nil}, "team.mcp"},
		{"mcp__db__drop", members{"rows": members{"count": 1}}, ""},
		{"Banned", nil, "team.name"},
	} {
		if got := a.hook(a.payload(c.tool, c.input, nil)); !strings.Contains(got.Stdout, c.want) || c.want == "" && got != (hosts.Reply{}) {
			t.Errorf("%s %v got %+v, want %q", c.tool, c.input, got, c.want)
		}
	}
	if log, err := json.Marshal(a.records()); err != nil || strings.Contains(string(log), content) || !strings.Contains(string(log), "team.mcp") {
		t.Errorf("recorded %s, %v", log, err)
	}
}

func TestPatternsAreJudgedByWhatTheyWouldShow(t *testing.T) {
	t.Parallel()
	project := func(host string) agent {
		a := newAgent(t, host)
		a.Write(t, "project/.env.local", "PASSWORD=hunter2hunter2\n")
		a.Write(t, "project/src/a.py", "pass\n")
		return a
	}
	gemini, hermes := project(hosts.GeminiCLI), project(hosts.Hermes)
	readMany := func(patterns ...string) hosts.Reply {
		return gemini.hook(gemini.payload("read_many_files", members{"include": patterns}, nil), "--wait", "0s")
	}
	gemini.expect(readMany("./**/*"), hosts.Denied, "output.secret")
	gemini.expect(readMany("src/**/*", "*.md"), hosts.GoesOn)
	search := func(target string) hosts.Reply {
		return hermes.hook(`{"tool_name": "search_files", "tool_input": {"pattern": ".*", "target": "`+target+`"}}`, "--wait", "0s")
	}
	hermes.expect(search("content"), hosts.Denied, "output.secret")
	hermes.expect(search("files"), hosts.GoesOn)
}

func TestArgumentsPastTheLimitAreBlocked(t *testing.T) {
	t.Parallel()
	a := newAgent(t, hosts.ClaudeCode)
	if got := a.hook(a.payload("mcp__db__put", members{"text": strings.Repeat(`",[`, 200_000)}, nil)); got != (hosts.Reply{}) {
		t.Errorf("one long text got %+v", got)
	}
	if got := a.hook(a.payload("mcp__db__put", members{"rows": make([]int, 200_000)}, nil)); !strings.Contains(got.Stderr, "limit of 100000 values") {
		t.Errorf("many values got %+v", got)
	}
}

func TestAGrantForOneFetchCoversNoOther(t *testing.T) {
	t.Parallel()
	a := newAgent(t, hosts.OpenCode)
	a.Write(t, policyFile, "package guardexec.command\nask contains {\"rule\": \"team.net\", \"reason\": \"out\"} if count(input.command.hosts) > 0\n")
	fetch := func(url string) hosts.Reply {
		return a.hook(a.payload("webfetch", members{"url": url}, nil), "--wait", "0s")
	}
	_, id, _ := strings.Cut(a.expect(fetch("https://a.example"), hosts.Denied, "guardexec approve "), "guardexec approve ")
	a.run("approve", strings.Fields(id + " none")[0], "allow-always")
	a.expect(fetch("https://a.example"), hosts.GoesOn)
	a.expect(fetch("https://a.example"), hosts.GoesOn)
	_, id, _ = strings.Cut(a.expect(fetch("https://b.example"), hosts.Denied, "team.net"), "guardexec approve ")
	a.run("approve", strings.Fields(id + " none")[0], "allow-similar")
	a.expect(fetch("https://b.example/more"), hosts.GoesOn)
	a.expect(fetch("https://c.example"), hosts.Denied, "team.net")
}

func TestEachInstalledHookAnswersAndFailsClosed(t *testing.T) {
	t.Parallel()
	for _, name := range []string{hosts.Hermes, hosts.CopilotCLI, hosts.QwenCode, hosts.Droid, hosts.Cline, hosts.Cursor} {
		a := newAgent(t, name)
		a.Write(t, policyFile, teamPolicy)
		a.run("install", name)
		found, err := install.Inspect(install.Site{Host: a.host, Scope: hosts.User, Machine: hosts.Machine{Home: a.Home}})
		if err != nil || len(found.HookWords) == 0 || len(found.Faults)+len(found.Old) > 0 {
			t.Fatalf("%s: %+v, %v", name, found, err)
		}
		send := func(binary string, payload []byte) hosts.Reply {
			var argv []string
			for _, word := range found.Hook {
				argv = append(argv, strings.ReplaceAll(word, found.HookWords[0], binary))
			}
			cmd := exec.Command(argv[0], argv[1:]...)
			cmd.Dir, cmd.Env = a.Project, a.Env
			return call(cmd, string(payload))
		}
		if got := send(found.HookWords[0], a.host.Payload("s", "ls")); got != a.host.Pass {
			t.Errorf("%s allows with %+v", name, got)
		}
		a.expect(send(found.HookWords[0], a.host.Payload("s", "no")), hosts.Denied, "team.no")
		a.expect(send(found.HookWords[0], []byte("{")), hosts.Failed, "not valid JSON")
		a.expect(send(a.Home+"/missing", a.host.Payload("s", "ls")), hosts.Failed, "guardexec doctor")
	}
}

func TestAHostThatRunsAnothersHookIsAnsweredOnce(t *testing.T) {
	t.Parallel()
	for name, payload := range map[string]string{
		hosts.CopilotCLI: `{"hook_event_name": "PreToolUse", "timestamp": "", "tool_name": "Bash", "tool_input": {"command": "no"}}`,
		hosts.Cursor:     `{"hook_event_name": "preToolUse", "conversation_id": "c", "tool_name": "Shell", "tool_input": {"command": "no"}}`,
	} {
		a := newAgent(t, name)
		a.Write(t, policyFile, teamPolicy)
		borrowed := func() hosts.Reply { return call(a.Command("hook", hosts.ClaudeCode), payload) }
		a.expect(borrowed(), hosts.Denied, "team.no")
		a.run("install", name)
		a.expect(borrowed(), hosts.GoesOn)
		a.must(os.WriteFile(a.host.Files(hosts.User, hosts.Machine{Home: a.Home}).Hooks, []byte("{}"), 0o600))
		a.expect(borrowed(), hosts.Denied, "team.no")
	}
}
