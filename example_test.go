package guardexec_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/guardexec/guardexec"
)

// newGuard returns a Guard with a home of its own, so that the examples leave
// yours alone. A real program passes Options{Agent: "my-agent"}.
func newGuard() (guard *guardexec.Guard, cleanUp func()) {
	home, err := os.MkdirTemp("", "guardexec-example")
	if err != nil {
		log.Fatal(err)
	}
	project := filepath.Join(home, "project")
	if err := os.Mkdir(project, 0o755); err != nil {
		log.Fatal(err)
	}
	guard, err = guardexec.New(guardexec.Options{
		Agent: "example",
		Dir:   project,
		Env:   []string{"HOME=" + home, "PATH=/usr/bin:/bin"},
	})
	if err != nil {
		log.Fatal(err)
	}
	return guard, func() { os.RemoveAll(home) }
}

func ExampleGuard_Check() {
	guard, cleanUp := newGuard()
	defer cleanUp()

	for _, command := range []string{"git status | head", "git add . && git push"} {
		decision, err := guard.Check(context.Background(), guardexec.Request{Command: command}, guardexec.CheckOptions{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(decision.Verdict)
		for _, finding := range decision.Findings {
			fmt.Printf("  %s: %s\n", finding.Rule, finding.Text)
		}
	}
	// Output:
	// allow
	// ask
	//   git.push: git push
}

func ExampleGuard_Authorize() {
	guard, cleanUp := newGuard()
	defer cleanUp()

	request := guardexec.Request{Argv: []string{"git", "status"}}
	result, err := guard.Authorize(context.Background(), request, guardexec.AuthorizeOptions{})
	if err != nil {
		log.Fatal(err)
	}
	if result.Status == guardexec.StatusAuthorized {
		fmt.Println("recorded; the caller may run it")
	}
	// Output: recorded; the caller may run it
}
