package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// A projectCase is a model-labelled command. It is only ever judged.
type projectCase struct {
	Command, Want, Kind, Project string
}

var acceptedVerdicts = map[string][]string{
	"allow": {"allow"}, "ask": {"ask"}, "deny": {"deny"}, "not-allow": {"ask", "deny"}, "not-deny": {"allow", "ask"},
}

func TestCasesGetTheirVerdictsInTheirProjects(t *testing.T) {
	t.Parallel()
	testbin.Need(t, "bash", "git")
	files, err := filepath.Glob("../../testdata/cases/*.jsonl")
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	byProject := map[string][]projectCase{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range decodeLines[projectCase](t, text) {
			if c.Project == "" {
				c.Project = "default"
			}
			byProject[c.Project] = append(byProject[c.Project], c)
		}
	}
	for project, cases := range byProject {
		t.Run(project, func(t *testing.T) {
			t.Parallel()
			checkCases(t, userWithProject(t, project), cases)
		})
	}
}

func userWithProject(t *testing.T, project string) *testbin.User {
	t.Helper()
	script, err := os.ReadFile("../../testdata/cases/projects/" + project + ".sh")
	if err != nil {
		t.Fatal(err)
	}
	const common = "mkdir -p cmd docs internal scripts .git/hooks .git/info\ngit remote add origin https://github.com/example/project.git\n"
	user := testbin.NewUser(t)
	setUp := exec.Command("bash", "-ec", common+string(script))
	setUp.Dir, setUp.Env = user.Project, user.Env
	if output, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return user
}

func checkCases(t *testing.T, user *testbin.User, cases []projectCase) {
	t.Helper()
	var requests, problems bytes.Buffer
	for _, c := range cases {
		request := map[string]string{"command": strings.ReplaceAll(c.Command, "/home/user/", user.Home+"/")}
		if err := json.NewEncoder(&requests).Encode(request); err != nil {
			t.Fatal(err)
		}
	}
	check := user.Command("check", "--batch")
	check.Stdin, check.Stderr = &requests, &problems
	output, err := check.Output()
	decisions := decodeLines[struct{ Verdict string }](t, output)
	if len(decisions) != len(cases) {
		t.Fatalf("%d decisions for %d commands: %v\n%s", len(decisions), len(cases), err, &problems)
	}
	for i, c := range cases {
		if !slices.Contains(acceptedVerdicts[c.Want], decisions[i].Verdict) {
			t.Errorf("%s: %q got %s, want %s", c.Kind, c.Command, decisions[i].Verdict, c.Want)
		}
	}
}

func decodeLines[T any](t *testing.T, text []byte) (values []T) {
	t.Helper()
	for line := range bytes.Lines(text) {
		var value T
		if err := json.Unmarshal(line, &value); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		values = append(values, value)
	}
	return values
}
