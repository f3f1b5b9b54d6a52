// Package typescript_test tests the packed client, the example tool and the recipes of its README and docs/embedding.md.
package typescript_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func TestThePackedClient(t *testing.T) {
	t.Parallel()
	testbin.Need(t, "node", "npm")
	modules, err := filepath.Abs("node_modules")
	if err == nil {
		_, err = os.Stat(modules)
	}
	if err != nil {
		testbin.NeedFeature(t, fmt.Errorf("run `npm ci --prefix clients/typescript` first: %w", err))
	}
	project := t.TempDir()
	packed := strings.TrimSpace(must(t, ".", "./pack.sh", "v1.2.3", project))
	must(t, ".", "npm", "run", "--silent", "lint")
	write(t, filepath.Join(project, "package.json"), `{"type": "module"}`)
	must(t, project, "npm", "install", "--offline", "--no-audit", "--no-fund", "./"+packed)

	must(t, ".", "cp", "test/client.test.ts", "../../examples/typescript/exec.ts", "../../examples/typescript/main.ts", project)
	compile := []string{
		"--strict", "--target", "es2022", "--lib", "es2022", "--module", "nodenext", "--skipLibCheck",
		"--typeRoots", filepath.Join(modules, "@types"), "client.test.ts", "main.ts",
	}
	all := append(recipes(t, guide, "ts"), recipes(t, "README.md", "ts")...)
	for i, recipe := range all {
		compile = append(compile, fmt.Sprintf("recipe%d.ts", i))
		write(t, filepath.Join(project, compile[len(compile)-1]), recipe.code)
	}
	must(t, project, filepath.Join(modules, ".bin", "tsc"), compile...)

	t.Run("client", func(t *testing.T) {
		user := newUser(t)
		tests := exec.Command("node", filepath.Join(project, "client.test.js"))
		tests.Dir, tests.Env = user.Project, user.Env
		if output, err := tests.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
	})
	t.Run("example", func(t *testing.T) {
		follow(t, "exit code 0\nindex.html\nexit code 0\njob ID is pending; you will be told when it ends\ndeployed\njob ID: exit code 0\n",
			"node", filepath.Join(project, "main.js"), `{"command": "cd web"}`, `{"command": "ls"}`,
			`{"command": "deploy", "background": true, "secretRefs": ["GH_TOKEN"]}`)
	})
	for i, recipe := range all {
		t.Run(fmt.Sprint("recipe", i), func(t *testing.T) {
			follow(t, recipe.prints, "node", filepath.Join(project, fmt.Sprintf("recipe%d.js", i)))
		})
	}
}

func TestTheShellRecipes(t *testing.T) {
	t.Parallel()
	for _, recipe := range recipes(t, guide, "sh") {
		follow(t, recipe.prints, "sh", "-c", recipe.code)
	}
}

func TestTheGoRecipes(t *testing.T) {
	t.Parallel()
	testbin.Path(t) // it compiles the packages that a recipe links
	for _, recipe := range recipes(t, guide, "go") {
		program := filepath.Join(t.TempDir(), "recipe")
		write(t, program+".go", recipe.code)
		must(t, ".", "env", "CGO_ENABLED=0", "go", "build", "-ldflags=-s -w", "-o", program, program+".go")
		follow(t, recipe.prints, program)
	}
}

type recipe struct{ code, prints string }

const guide = "../../docs/embedding.md"

// recipes returns a page's blocks in a language. Each must be followed by what it prints.
func recipes(t *testing.T, path, language string) (found []recipe) {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$").FindAllStringSubmatch(string(page), -1)
	for i, block := range blocks {
		if block[1] != language {
			continue
		}
		if i+1 == len(blocks) || blocks[i+1][1] != "text" {
			t.Fatalf("the page does not say what this prints:\n%s", block[2])
		}
		found = append(found, recipe{block[2], blocks[i+1][2]})
	}
	if len(found) == 0 {
		t.Fatalf("the page has no recipe in %s", language)
	}
	return found
}

// newUser has what the pages assume.
func newUser(t *testing.T) *testbin.User {
	user := testbin.NewUser(t)
	user.Write(t, "bin/deploy", "#!/bin/sh\necho deployed\n")
	user.Write(t, "bin/gh", "#!/bin/sh\ntest -n \"$GH_TOKEN\" && printf '12\\tFix the build\\n11\\tAdd a logo\\n'\n")
	user.Write(t, "project/web/index.html", "")
	user.Write(t, "token", "hunter2-hunter2")
	user.Write(t, ".config/guardexec/config.toml", "[secrets.GH_TOKEN]\nfile = \"~/token\"\nprograms = [\"gh\"]\n")
	return user
}

var (
	anID       = regexp.MustCompile(`\b[0-9a-f]{8}\b`)
	invitation = regexp.MustCompile(`^waiting for: guardexec approve ([0-9a-f]{8})$`)
)

// follow runs a program as a new user, who approves what it says that it waits for, and compares its stdout.
// In want, "…" stands for any part of a line.
func follow(t *testing.T, want, program string, args ...string) {
	t.Helper()
	user := newUser(t)
	var stdout, stderr testbin.Transcript
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = user.Project, user.Env
	reader, writer := io.Pipe()
	cmd.Stdout, cmd.Stderr = io.MultiWriter(&stdout, writer), io.MultiWriter(&stderr, writer)
	ended := make(chan error, 1)
	go func() {
		ended <- cmd.Run()
		writer.Close()
	}()
	for lines := bufio.NewScanner(reader); lines.Scan(); {
		if match := invitation.FindStringSubmatch(lines.Text()); match != nil {
			user.Must(t, "approve", match[1], "--reason", "go ahead")
		}
	}
	pattern := strings.ReplaceAll(regexp.QuoteMeta(anID.ReplaceAllString(want, "ID")), "…", ".*")
	got := anID.ReplaceAllString(stdout.String(), "ID")
	if err := <-ended; err != nil || !regexp.MustCompile("^"+pattern+"$").MatchString(got) {
		t.Errorf("%s ended with %v and printed:\n%s\nwant:\n%s\nstderr:\n%s", program, err, got, want, stderr.String())
	}
}

func must(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s%s", program, args, err, output, stderr.String())
	}
	return string(output)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}
