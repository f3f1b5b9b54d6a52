package hosttest

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// askingHook answers as guardexec does when it leaves the question to the host.
const askingHook = `#!/bin/sh
cat >"$HOME/payload"
echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"ask","permissionDecisionReason":"stand-in"}}'
`

func TestClaudeCodeInATerminalPromptsForAnAskInEveryMode(t *testing.T) {
	for _, mode := range []string{"default", "acceptEdits", "plan", "dontAsk", "bypassPermissions", "auto"} {
		t.Run(mode, func(t *testing.T) {
			forEachClient(t, func(s *session) {
				if s.name != "claude-code" {
					s.Skip("only Claude Code takes ask from a hook")
				}
				s.user.Write(s, "bin/ask", askingHook)
				s.user.Write(s, ".claude/settings.json", `{"skipDangerousModePermissionPrompt": true, "skipAutoPermissionPrompt": true,
					"permissions": {"allow": ["Bash(touch *)"]},
					"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "ask"}]}]}}`)
				s.model.load([]step{{call: s.shell("touch asked", "")}})
				screen := s.inTerminal("--permission-mode", mode, "go")
				prompted := func() bool { return strings.Contains(screen(), "Doyouwanttoproceed") }
				for deadline := time.Now().Add(2 * time.Minute); !prompted() && !s.model.finished(); time.Sleep(100 * time.Millisecond) {
					if time.Now().After(deadline) {
						s.Fatalf("neither a prompt nor a result:\n%s", screen())
					}
				}
				time.Sleep(3 * time.Second) // a prompt might answer itself
				if !s.exists("../payload") || !strings.Contains(s.content("payload"), `"permission_mode":"`+mode+`"`) {
					s.Fatalf("the hook was not called in this mode:\n%s", screen())
				}
				if !prompted() || s.exists("asked") {
					s.Errorf("prompted: %t; the command ran: %t\n%s", prompted(), s.exists("asked"), screen())
				}
			})
		})
	}
}

// inTerminal starts Claude Code as a person does who has used it in the project
// before. It returns what has been drawn, without spaces and escape sequences.
func (s *session) inTerminal(args ...string) (screen func() string) {
	s.user.Write(s, ".claude.json", encode(object{
		"hasCompletedOnboarding": true, "customApiKeyResponses": object{"approved": []string{"dummy"}},
		"projects": object{s.user.Project: object{"hasTrustDialogAccepted": true}},
	}))
	s.argv, s.env = slices.Concat(s.argv[:1], args), append(s.env, "TERM=xterm-256color")
	cmd := s.command(s.Context())
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 120})
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { _ = cmd.Wait(); terminal.Close() })
	drawn := &testbin.Transcript{}
	go io.Copy(drawn, terminal) //nolint:errcheck // it ends with the terminal
	invisible := regexp.MustCompile(`\x1b\[[0-9;?<>]*[a-zA-Z]| `)
	return func() string { return invisible.ReplaceAllString(drawn.String(), "") }
}
