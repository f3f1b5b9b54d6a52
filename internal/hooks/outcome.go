package hooks

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/hosts"
)

// The hook before a command and the hook after it are two processes. The first
// leaves the request's id in a file whose name both can work out.
const (
	callsDir = "calls.v1"
	// callLifetime is how long the id waits for a command that may never run.
	callLifetime = 24 * time.Hour
	// sweepOdds spreads the cost of removing old ids over many calls.
	sweepOdds = 100
)

func (h *hook) callFile(request guardexec.Request) string {
	key := []string{h.Host.Name, h.call.session, h.call.id}
	if h.call.id == "" {
		key = append(key, request.Cwd, request.Command)
	}
	sum := sha256.Sum256([]byte(strings.Join(key, "\x00")))
	return filepath.Join(h.dirs.State, callsDir, hex.EncodeToString(sum[:16]))
}

// remember keeps the id of a command that may now run. If it cannot, the
// outcome is recorded on its own, so that is no reason to block.
func (h *hook) remember(request guardexec.Request, id string) {
	path := h.callFile(request)
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	_ = os.WriteFile(path, []byte(id), 0o600)
	if rand.N(sweepOdds) == 0 {
		sweep(filepath.Dir(path), time.Now().Add(-callLifetime))
	}
}

func sweep(dir string, before time.Time) {
	entries, _ := os.ReadDir(dir) // whatever is missed goes next time
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().Before(before) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// after records the outcome of a command.
func (h *hook) after(ctx context.Context) Reply {
	if !slices.Contains(h.Host.ShellTools, h.call.tool) || !h.call.input.has("command") {
		return Reply{}
	}
	request, err := h.call.request(h.Host, h.project)
	if err == nil {
		outcome, path := h.call.outcome(h.Host), h.callFile(request)
		outcome.Request = request
		if id, err := os.ReadFile(path); err == nil && os.Remove(path) == nil {
			outcome.ID = string(id)
		}
		err = h.guard.Report(ctx, outcome)
	}
	if err != nil {
		return warning(fmt.Errorf("recording the outcome: %w", err))
	}
	return Reply{}
}

// outcome reads what the host says of the command's end. Codex gives no exit code.
func (c call) outcome(host hosts.Host) guardexec.Outcome {
	outcome := guardexec.Outcome{Duration: time.Duration(optional[float64](c.payload, "duration_ms") * float64(time.Millisecond))}
	response := optional[object](c.payload, "tool_response")
	switch host.Name {
	case hosts.ClaudeCode:
		outcome.Aborted = optional[bool](c.payload, "is_interrupt") || optional[bool](response, "interrupted")
		if failure := optional[string](c.payload, "error"); failure != "" {
			first, _, _ := strings.Cut(failure, "\n")
			outcome.ExitCode = numberAfter("Exit code ", first)
		} else if response.has("stdout") && !outcome.Aborted && !response.has("backgroundTaskId") && !response.has("returnCodeInterpretation") {
			// Claude Code also counts grep's 1 as success, and then interprets it.
			outcome.ExitCode = new(0)
		}
	case hosts.GeminiCLI:
		outcome.ExitCode = geminiExitCode(optional[string](response, "llmContent"))
	case hosts.OpenCode:
		outcome.ExitCode = optional[*int](optional[object](optional[object](c.payload, "output"), "metadata"), "exit")
	}
	return outcome
}

// geminiExitCode reads the lines that Gemini CLI adds after a command's output.
// It leaves out a code of 0, so output that ends in such a line passes for one.
func geminiExitCode(content string) *int {
	end := strings.LastIndex(content, "\nProcess Group PGID: ")
	if end < 0 {
		return nil
	}
	for _, line := range slices.Backward(strings.Split(content[:end], "\n")) {
		switch {
		case strings.HasPrefix(line, "Background PIDs: "):
		case strings.HasPrefix(line, "Signal: "):
			return nil
		default:
			return cmp.Or(numberAfter("Exit Code: ", line), new(0))
		}
	}
	return nil
}

func numberAfter(prefix, line string) *int {
	digits, found := strings.CutPrefix(line, prefix)
	if number, err := strconv.Atoi(digits); found && err == nil {
		return &number
	}
	return nil
}
