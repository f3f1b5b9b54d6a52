package runner_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	_ "github.com/guardexec/guardexec/internal/testing/testbin" // it resets ignored signals
	"github.com/guardexec/guardexec/runner"
)

// roleVariable makes the test binary play a caller instead of running tests.
const roleVariable = "RUNNER_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "marks":
		var texts []string
		for _, mark := range runner.Marks() {
			texts = append(texts, mark.Text)
		}
		fmt.Print(strings.Join(texts, ","))
	case "nest":
		runner.Run(context.Background(), runner.Command{Argv: os.Args[:1], Env: []string{roleVariable + "=marks"}, Stdout: os.Stdout, Mark: "inner"})
	case "shell":
		signals := make(chan os.Signal, 4)
		signal.Notify(signals, syscall.SIGINT)
		syscall.Exit(runner.Run(context.Background(), runner.Command{
			Argv: runner.Bash(os.Args[1]), Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
			Foreground: true, Signals: signals,
		}).Code)
	default:
		_ = flag.Set("rapid.checks", "20") // each check starts processes
		os.Exit(m.Run())
	}
	syscall.Exit(0)
}

func self(t *testing.T) string {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}
