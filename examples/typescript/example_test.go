// Package typescript_test compiles and runs the TypeScript example.
package typescript_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

const compiler = "node_modules/typescript/bin/tsc"

func TestTheExampleRunsRefusesAndWaitsForApproval(t *testing.T) {
	if _, err := os.Stat(compiler); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs the compiler; run: npm ci --prefix examples/typescript")
	}
	user := testbin.NewUser(t)
	user.Write(t, "package.json", `{"type": "module"}`)
	user.Write(t, "bin/deploy", "#!/bin/sh\necho deployed\n")
	if output, err := exec.Command("node", compiler, "--outDir", user.Home).CombinedOutput(); err != nil {
		t.Fatalf("compiling: %v\n%s", err, output)
	}
	for command, want := range map[string]string{
		"echo hi; exit 3":          "hi\nexit code 3\n",
		"LD_PRELOAD=/none.so true": "denied: denied by policy",
		"deploy":                   "deployed\nexit code 0\n",
		"":                         "error: the command is empty",
	} {
		example := exec.CommandContext(t.Context(), "node", filepath.Join(user.Home, "main.js"), command)
		example.Dir, example.Env = user.Project, user.Env
		stdout, err := example.StdoutPipe()
		if err != nil || example.Start() != nil {
			t.Fatalf("starting node: %v", err)
		}
		got := approveAndCollect(t, user, stdout)
		if err := example.Wait(); err != nil || !strings.HasPrefix(got, want) {
			t.Errorf("%q gave %q, %v; want %q", command, got, err, want)
		}
	}
}

func approveAndCollect(t *testing.T, user *testbin.User, stdout io.Reader) (rest string) {
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if id, ok := strings.CutPrefix(lines.Text(), "waiting for: guardexec approve "); !ok {
			rest += lines.Text() + "\n"
		} else if output, err := user.Command("approve", id).CombinedOutput(); err != nil {
			t.Fatalf("approving: %v\n%s", err, output)
		}
	}
	return rest
}
