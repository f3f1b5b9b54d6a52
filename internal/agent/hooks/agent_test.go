package hooks_test

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

type members = map[string]any

// agent plays a host to the real binary, with a payload captured from that host.
type agent struct {
	*testing.T
	*testbin.User
	host hosts.Host
}

func newAgent(t *testing.T, name string) agent {
	t.Helper()
	host, err := hosts.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	a := agent{t, testbin.NewUser(t), host}
	a.Write(t, "project/sub/file", "")
	return a
}

// forEachHost covers a host of each protocol that has outcomes. The recorded payloads cover all.
func forEachHost(t *testing.T, test func(agent)) {
	t.Parallel()
	for _, name := range []string{hosts.ClaudeCode, hosts.Codex, hosts.GeminiCLI, hosts.OpenCode} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newAgent(t, name))
		})
	}
}

// payload returns the captured payload with another tool and input, and with
// other top-level members.
func (a agent) payload(tool string, input any, extra members) string {
	a.Helper()
	data, err := os.ReadFile("testdata/" + a.host.Name + ".json")
	a.must(err)
	var payload members
	a.must(json.Unmarshal([]byte(strings.ReplaceAll(string(data), "/home/user", a.Home)), &payload))
	if a.host.Name == hosts.OpenCode {
		payload["input"].(members)["tool"], payload["input"].(members)["args"] = tool, input
		payload["output"] = members{"args": input}
	} else {
		payload["tool_name"], payload["tool_input"] = tool, input
	}
	maps.Copy(payload, extra)
	data, err = json.Marshal(payload)
	a.must(err)
	return string(data)
}

func (a agent) shell(command string) string {
	return a.payload(a.host.Tools[0].Name, members{"command": command}, members{"added_later": []int{1}})
}

// shellIn is a command in dir, said as this host says it.
func (a agent) shellIn(dir, command string) string {
	input, extra := members{"command": command}, members{}
	switch a.host.Name {
	case hosts.GeminiCLI:
		input["dir_path"] = dir
	case hosts.OpenCode:
		input["workdir"] = dir
	default:
		extra["cwd"] = a.Project + "/" + dir
	}
	return a.payload(a.host.Tools[0].Name, input, extra)
}

func (a agent) write(path string) string {
	switch a.host.Name {
	case hosts.Codex:
		return a.payload("apply_patch", members{"command": "*** Begin Patch\n*** Update File: a\n*** Move to: " + path + "\n*** End Patch"}, nil)
	case hosts.OpenCode:
		return a.payload("write", members{"filePath": path}, nil)
	}
	return a.payload(a.host.Tools.Names(hosts.Write, hosts.Patch)[0], members{"file_path": path}, nil)
}

func (a agent) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a agent) hook(payload string, flags ...string) hosts.Reply {
	return call(a.Command(append([]string{"hook", a.host.Name}, flags...)...), payload)
}

func call(cmd *exec.Cmd, payload string) hosts.Reply {
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(payload), &stdout, &stderr
	_ = cmd.Run() // the status says how it went
	return hosts.Reply{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}

func (a agent) expect(reply hosts.Reply, want hosts.Effect, words ...string) string {
	a.Helper()
	effect, reason := a.host.Effect(reply)
	if effect != want || want == hosts.GoesOn && reply.Status != 0 {
		a.Errorf("the effect is %d, want %d: %+v", effect, want, reply)
	}
	for _, word := range words {
		if !strings.Contains(reply.Stdout+reply.Stderr, word) {
			a.Errorf("%q is missing from %+v", word, reply)
		}
	}
	return reason
}

func (a agent) run(args ...string) {
	a.Helper()
	if reply := call(a.Command(args...), ""); reply.Status != 0 {
		a.Fatalf("guardexec %q: %+v", args, reply)
	}
}

func (a agent) records() (records []audit.Record) {
	a.Helper()
	dirs, err := config.FindDirs(a.Env, config.Dirs{})
	a.must(err)
	for entry, err := range (audit.Filter{}).Select(audit.Read(dirs.AuditDir())) {
		a.must(err)
		if entry.Event != audit.PolicyChanged {
			records = append(records, entry.Record)
		}
	}
	return records
}
