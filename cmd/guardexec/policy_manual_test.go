package main

import (
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/rules/workbench"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func TestThePolicyGuideWorksAsWritten(t *testing.T) {
	t.Parallel()
	output := typeIn(t, testbin.NewUser(t), strings.Join(codeBlocks(t, "policy.md", "sh"), ""))
	for _, want := range append(codeBlocks(t, "policy.md", "text"), "cases.jsonl:3", "2 passed, 1 failed", "errors: 0, warnings: 0", "0 of 0 decisions") {
		if !strings.Contains(output, want) {
			t.Errorf("the guide did not print %q:\n%s", want, output)
		}
	}
}

func TestThePolicyPagesShowTrueVerdicts(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	user.Write(t, ".config/guardexec/specs/shipit.toml", codeBlocks(t, "specs.md", "toml")[0])
	example := regexp.MustCompile(`(?m)^guardexec check .*# (allow|ask|deny)$`)
	for _, page := range []string{"default-policy.md", "parsing.md", "specs.md"} {
		examples := example.FindAllStringSubmatch(strings.Join(codeBlocks(t, page, "sh"), ""), -1)
		if len(examples) == 0 {
			t.Errorf("%s shows no verdict", page)
		}
		for _, shown := range examples {
			if output := typeIn(t, user, shown[0]); !strings.HasPrefix(output, shown[1]+"\n") {
				t.Errorf("%s: %s\n%s", page, shown[0], output)
			}
		}
	}
}

func TestTheHelpNamesEveryFieldOfATestCase(t *testing.T) {
	t.Parallel()
	help := policyTestCommand(&app{}).Long
	for _, field := range reflect.VisibleFields(reflect.TypeFor[workbench.Case]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" && !regexp.MustCompile(`(?m)^  (\w+, )*`+name+`\b`).MatchString(help) {
			t.Errorf("the help of policy test lacks the field %s", name)
		}
	}
}

// codeBlocks returns a page's blocks in one language, of which there must be some.
func codeBlocks(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + page)
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(text, -1) {
		blocks = append(blocks, string(block[1]))
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s block (%v)", page, language, err)
	}
	return blocks
}

// typeIn returns what a reader would see, who goes on after a command that fails.
func typeIn(t *testing.T, user *testbin.User, commands string) string {
	t.Helper()
	shell := exec.Command("bash", "-c", commands+"\ntrue")
	shell.Dir, shell.Env = user.Project, user.Env
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}
