package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"html"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
)

// command gives each notice to a program, as JSON on its standard input.
func command(argv []string) func(context.Context, Notice) error {
	return func(ctx context.Context, notice Notice) error {
		data, err := json.Marshal(notice)
		if err != nil {
			return err
		}
		return runProgram(ctx, append(data, '\n'), argv...)
	}
}

// desktop returns nil where the system has no notifications.
func desktop() func(context.Context, Notice) error {
	const maxCommand = 200
	program := "notify-send"
	if runtime.GOOS == "darwin" {
		program = "osascript"
	}
	if _, err := exec.LookPath(program); err != nil {
		return nil
	}
	return func(ctx context.Context, notice Notice) error {
		title, body := notice.HowToAnswer, shortened(notice.Command, maxCommand)
		if runtime.GOOS == "darwin" {
			const script = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
			return runProgram(ctx, nil, program, "-e", script, title, body)
		}
		// The body is markup, and notify-send also expands backslashes in it.
		body = html.EscapeString(strings.ReplaceAll(body, `\`, `\\`))
		return runProgram(ctx, nil, program, "--app-name=guardexec", "--", title, body)
	}
}

func runProgram(ctx context.Context, stdin []byte, argv ...string) error {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = "/", bytes.NewReader(stdin), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = deadline
	return cmd.Run()
}
