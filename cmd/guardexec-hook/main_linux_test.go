package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/buildinfo"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

var stride = flag.Int("stride", 40, "put every `n`th line of the policy's tables and of testdata/cases through both executables too")

// same makes a call through both executables, and returns what the small one did.
func (m *machine) same(what string, call func(program string) outcome) outcome {
	m.t.Helper()
	small, full := call(m.small), call(m.full)
	full.HandedOver = small.HandedOver
	if diff := cmp.Diff(full, small); diff != "" {
		m.t.Errorf("%s (-full +small):\n%s", what, diff)
	}
	return small
}

func (m *machine) sameShell(command string) outcome {
	m.t.Helper()
	return m.same(command, func(program string) outcome { return m.shell(program, command) })
}

func linesOf(t *testing.T, pattern string, stride int) (lines []string) {
	t.Helper()
	var all []string
	for _, path := range must(filepath.Glob(pattern)) {
		all = slices.AppendSeq(all, strings.Lines(string(must(os.ReadFile(path)))))
	}
	for chunk := range slices.Chunk(all, stride) {
		lines = append(lines, chunk[0])
	}
	if len(lines) == 0 {
		t.Fatalf("%s has no cases", pattern)
	}
	return lines
}

func TestBothExecutablesAnswerAndRecordAlike(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	lines := slices.Concat(linesOf(t, "../../policy/rego/testdata/*.jsonl", 1),
		linesOf(t, "../../policy/rego/*.jsonl", *stride), linesOf(t, "../../testdata/cases/*.jsonl", *stride))
	final, alone := 0, 0
	for _, text := range lines {
		var line struct{ Command string }
		check(t, json.Unmarshal([]byte(text), &line))
		got := m.same(line.Command, func(program string) outcome {
			before := m.evaluations()
			got := m.shell(program, line.Command)
			if program == m.small && !got.HandedOver && got.Status == 0 && m.evaluations() == before {
				t.Errorf("%s was answered without the service", line.Command)
			}
			return got
		})
		if len(got.Records) != 1 {
			t.Errorf("%s has %d records", line.Command, len(got.Records))
		} else if !strings.Contains(got.Records[0], `"status":"pending"`) {
			if final++; !got.HandedOver {
				alone++
			}
		}
	}
	// On a loaded machine, the service may miss a deadline.
	if t.Logf("guardexec-hook gave %d of the %d final verdicts on %d lines itself", alone, final, len(lines)); alone <= final/2 {
		t.Fail()
	}
}

func TestBothExecutablesTakeEveryRecordedPayloadAlike(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for _, path := range must(filepath.Glob("../../internal/agent/hooks/testdata/by-tool/*.json")) {
		var recorded struct{ Payloads map[string]json.RawMessage }
		check(t, json.Unmarshal(bytes.ReplaceAll(must(os.ReadFile(path)), []byte("/home/user"), []byte(m.Home)), &recorded))
		host, alone := strings.TrimSuffix(filepath.Base(path), ".json"), 0
		for name, payload := range recorded.Payloads {
			call := func(program string) outcome {
				// A closing hook takes away the id that an opening one has left.
				check(t, os.RemoveAll(filepath.Join(m.state, "calls.v1")))
				return m.call(program, payload, "hook", host, "--wait", "0s")
			}
			if !m.same(host+" "+name, call).HandedOver {
				alone++
			}
		}
		if alone == 0 {
			t.Errorf("%s: every call was handed over", path)
		}
	}
}

func TestAChangeOfPolicySpecsOrSettingsHoldsAtOnce(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	const rules, settings = ".config/guardexec/policy/team.rego", ".config/guardexec/config.toml"
	const specs = ".config/guardexec/specs/own.toml"
	const head, ofDate = "package guardexec.command\n", ` if input.command.program == "date"` + "\n"
	for _, step := range []struct {
		file, text, want string
		handsOver        bool
	}{
		{rules, head + `deny contains {"rule": "team.date", "reason": "no"}` + ofDate, "team.date", false},
		{rules, head + `ask contains {"rule": "team.date", "reason": "no"}` + ofDate, `"ask"`, true},
		{rules, head + `mark contains "dated"` + ofDate, `"allow"`, true},
		{rules, head + "deny contains", "policy is broken", true},
		{rules, head, `"allow"`, false},
		{specs, "[date]\neffects = \"publishes\"\n", `"ask"`, true},
		{specs, "", `"allow"`, false},
		{settings, "[[rules]]\ncommand = \"date\"\nverdict = \"deny\"\n", `"deny"`, false},
		{settings, "profile = 7\n", "config.toml", true},
	} {
		m.Write(t, step.file, step.text)
		got := m.shell(m.small, "date")
		if !strings.Contains(got.Stdout+got.Stderr, step.want) || len(got.Records) != 1 || step.handsOver && !got.HandedOver {
			t.Errorf("%s: got %+v", step.text, got)
		}
	}
}

func TestALongNumberGoesToTheServiceAndBackUnrounded(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	const id = "1234567890123456789"
	m.Write(t, ".config/guardexec/policy/team.rego",
		"package guardexec.command\n"+`deny contains {"rule": "team.channel", "reason": "no", "metadata": {"id": id}} if { id := input.request.arguments.channel; id == `+id+" }")
	payload := `{"hook_event_name": "PreToolUse", "tool_name": "mcp__chat__list", "tool_input": {"channel": ` + id + `}}`
	m.await("an evaluation", func() bool {
		got := m.call(m.small, []byte(payload), "hook", hosts.ClaudeCode, "--wait", "0s")
		if !strings.Contains(got.Stdout, "team.channel") || !strings.Contains(strings.Join(got.Records, ""), `{"id":`+id) {
			t.Fatalf("got %+v", got)
		}
		return !got.HandedOver
	})
}

func TestOddCallsGetTheFullAnswer(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	good := must(hosts.Find(hosts.Codex)).Payload("session", "date")
	for _, c := range [][2]string{
		{"", "hook codex"}, {"\x00\xff{", "hook codex"}, {"[]", "hook copilot-cli"}, {`{"tool_name": "Bash"}`, "hook claude-code"},
		{string(good), "hook nobody"}, {string(good), "hook codex -wait 1s"}, {string(good), "hook codex --ask anyone"}, {string(good), "--state-dir= hook codex"},
	} {
		got := m.same(c[1], func(program string) outcome { return m.call(program, []byte(c[0]), strings.Fields(c[1])...) })
		if got.Status == 0 && !strings.Contains(got.Stdout, "deny") {
			t.Errorf("%q: got %+v", c, got)
		}
	}
	for _, command := range []string{"rm " + m.full, "rm " + m.small, "cp /bin/true " + m.small} {
		if got := m.sameShell(command); !strings.Contains(got.Stdout, "guard.tamper") {
			t.Errorf("%s: got %+v", command, got.Reply)
		}
	}
	if got := m.sameShell(`cat $'\xff'`); !got.HandedOver {
		t.Error("facts that JSON cannot carry were sent")
	}
	if got := m.call(m.small, nil, "status"); got.HandedOver || got.Status != 2 {
		t.Errorf("another command than hook: got %+v", got)
	}
}

func TestOnlyTheServiceOfTheSameBuildIsBelieved(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	wantFullAnswer := func(what, program string) {
		t.Helper()
		// A loaded machine may take longer to compile the policy than a hook may, which blocks too.
		got := m.shell(program, "rm -rf /")
		if denied := strings.Contains(got.Stdout, `"deny"`) && len(got.Records) == 1; !got.HandedOver || !denied && !strings.Contains(got.Stderr, "stalled") {
			t.Errorf("%s: got %+v", what, got)
		}
	}
	// Near the pair, so that a link can be made.
	dir := must(os.MkdirTemp(filepath.Dir(m.full), "other"))
	defer os.RemoveAll(dir)
	small, full, image := filepath.Join(dir, buildinfo.Hook), filepath.Join(dir, buildinfo.Full), must(os.ReadFile(m.small))
	check(t, os.Link(m.small, small))
	if got := m.shell(small, "date"); got.Status != 2 || len(got.Records) > 0 {
		t.Errorf("with no full binary: got %+v", got)
	}
	check(t, os.Symlink("/bin/echo", full))
	if got := m.shell(small, "date"); got.Stdout != "hook claude-code --wait 0s\n" {
		t.Errorf("with another full binary: got %+v", got)
	}
	check(t, os.Remove(full))
	check(t, os.Remove(small))
	check(t, os.Link(m.full, full))
	syscall.ForkLock.RLock() // a child that inherited the open file would keep it from being executed
	err := os.WriteFile(small, bytes.ReplaceAll(image, []byte(testbin.PairID), bytes.ToUpper([]byte(testbin.PairID))), 0o700)
	syscall.ForkLock.RUnlock()
	check(t, err)
	wantFullAnswer("a stranger to the service", small)

	check(t, m.service.Signal(syscall.SIGSTOP))
	wantFullAnswer("a stuck service", m.small)
	check(t, m.service.Kill())
	wantFullAnswer("a killed service", m.small)
	check(t, os.Remove(filepath.Join(m.state, "evaluator.sock")))
	wantFullAnswer("no service", m.small)

	// This impostor allows everything.
	state := must(os.Open(m.state))
	defer state.Close()
	listener := must(net.Listen("unix", fmt.Sprintf("/proc/self/fd/%d/evaluator.sock", state.Fd())))
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			defer conn.Close()
			fmt.Fprintf(conn, `%q {"Decision": {"verdict": "allow"}}`, testbin.PairID)
		}
	}()
	wantFullAnswer("a foreign service", m.small)

	// This service takes the altered executable for its own pair, so only the identities tell them apart.
	serve := m.command(full, "serve")
	check(t, serve.Start())
	defer func() { _, _ = serve.Process.Kill(), serve.Wait() }()
	m.await("the second service", func() bool {
		conn, err := net.Dial("unix", listener.Addr().String())
		if err != nil {
			return false
		}
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1))
		return err != nil // unlike the impostor, it does not greet a test
	})
	wantFullAnswer("another build", small)
}

func TestInstallUsesTheSmallExecutableAndReplacesAnOlderLine(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	run := func(program string, args ...string) string {
		output, _ := m.command(program, args...).CombinedOutput() // doctor may find fault with the machine
		return string(output)
	}
	// A link on its own has no guardexec-hook beside it.
	alone := filepath.Join(m.Home, "bin", buildinfo.Full)
	check(t, os.Symlink(m.full, alone))
	path := filepath.Join(m.Project, ".claude/settings.json")
	for _, step := range [][2]string{{alone, alone}, {m.full, m.small}} {
		output := run(step[0], "install", hosts.ClaudeCode, "--project")
		if text := string(must(os.ReadFile(path))); strings.Count(text, "test -s "+step[1]+" && "+step[1]+" ") != strings.Count(text, " hook claude-code") {
			t.Errorf("%s\nwrote %s", output, text)
		}
	}
	if output := run(m.full, "doctor"); !strings.Contains(output, "answered rightly") || strings.Contains(output, "hands every call") {
		t.Errorf("doctor: %s", output)
	}
	output := run(m.full, "uninstall", hosts.ClaudeCode, "--project")
	if _, err := os.Stat(path); err == nil {
		t.Errorf("uninstall: %s", output)
	}
}

// mentions reports whether a file below dir holds text.
func mentions(dir, text string) (found bool) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path) // a directory holds no text
		found = found || bytes.Contains(data, []byte(text))
		return nil
	})
	return found
}

func TestEveryHostGetsTheSmallExecutableAndLosesItAgain(t *testing.T) {
	t.Parallel()
	m := newUser(t)
	for _, host := range hosts.Names() {
		for _, verb := range []string{"install", "uninstall"} {
			output, err := m.command(m.full, verb, host).CombinedOutput()
			if named := mentions(m.Home, m.small); err != nil || named != (verb == "install") {
				t.Fatalf("after %s %s, named is %t: %v\n%s", verb, host, named, err, output)
			}
		}
	}
}

func TestRemovingTheSmallExecutableBlocksUntilTheNextInstall(t *testing.T) {
	t.Parallel()
	m := newUser(t)
	dir := must(os.MkdirTemp(filepath.Dir(m.full), "removed"))
	defer os.RemoveAll(dir)
	small, full := filepath.Join(dir, buildinfo.Hook), filepath.Join(dir, buildinfo.Full)
	check(t, os.Link(m.small, small))
	check(t, os.Link(m.full, full))
	callInstalled := func() outcome {
		var settings struct {
			Hooks struct {
				PreToolUse []struct{ Hooks []struct{ Command string } }
			}
		}
		check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(m.Home, ".claude/settings.json"))), &settings))
		return m.call("/bin/sh", must(hosts.Find(hosts.ClaudeCode)).Payload("session", "date"), "-c", settings.Hooks.PreToolUse[0].Hooks[0].Command)
	}
	check(t, m.command(full, "install", hosts.ClaudeCode).Run())
	check(t, os.Remove(small))
	if got := callInstalled(); got.Status != 2 || !strings.Contains(got.Stderr, "guardexec doctor") {
		t.Errorf("got %+v", got)
	}
	if output, err := m.command(full, "doctor").CombinedOutput(); err == nil || !bytes.Contains(output, []byte("install "+hosts.ClaudeCode)) {
		t.Errorf("doctor: %s", output)
	}
	check(t, m.command(full, "install", hosts.ClaudeCode).Run())
	if got := callInstalled(); !strings.Contains(got.Stdout, `"allow"`) {
		t.Errorf("after another install: got %+v", got)
	}
}
