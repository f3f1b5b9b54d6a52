package rules

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

const (
	commandPackage = "package guardexec.command\n"
	requestPackage = "package guardexec.request\n"
)

// writeLayer makes a directory from pairs of file name and content.
func writeLayer(t testing.TB, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, pair[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(pair[1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func trusted(t testing.TB, rules string) Layer {
	return Layer{Name: "user", Dir: writeLayer(t, "team.rego", rules), Trusted: true}
}

func untrusted(t testing.TB, rules string) Layer {
	return Layer{Name: "project", Dir: writeLayer(t, "team.rego", rules)}
}

func load(t testing.TB, layers ...Layer) (*Policy, error) {
	source, err := Read(layers)
	if err != nil {
		return nil, err
	}
	return source.Compile(t.Context())
}

func mustLoad(t testing.TB, layers ...Layer) *Policy {
	t.Helper()
	compiled, err := load(t, layers...)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func inputFor(t testing.TB, command string) policy.Input {
	t.Helper()
	options := parse.Options{Dir: "/home/user/project", Home: "/home/user", Workspace: []string{"/home/user/project"}}
	facts, err := parse.Text(t.Context(), command, options)
	if err != nil {
		t.Fatal(err)
	}
	return policy.Input{Facts: facts, Request: policy.Request{
		Command: command, Cwd: parse.Locate(options.Dir, options), Workspace: options.Dir, Home: options.Home,
		Target: "host", Profile: "default", Ask: "on-miss",
	}}
}

func mustEvaluate(t testing.TB, compiled *Policy, input policy.Input) policy.Decision {
	t.Helper()
	decision, err := compiled.Evaluate(t.Context(), input)
	if err != nil {
		t.Fatal(err)
	}
	return decision
}

// summary is the verdict followed by the rule of each finding.
func summary(decision policy.Decision) string {
	words := []string{string(decision.Verdict)}
	for _, finding := range decision.Findings {
		words = append(words, finding.Rule)
	}
	return strings.Join(words, " ")
}

func wantSummary(t *testing.T, compiled *Policy, input policy.Input, want string) {
	t.Helper()
	if got := summary(mustEvaluate(t, compiled, input)); got != want {
		t.Errorf("%s: got %q, want %q", input.Request.Command, got, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}
