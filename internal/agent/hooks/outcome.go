package hooks

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/text/safetext"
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

func (h *hook) callFile(request api.Request) string {
	key := []string{h.Host.Name, h.call.Session, h.call.ID}
	if h.call.ID == "" {
		key = append(key, request.Cwd, request.Command)
	}
	sum := sha256.Sum256([]byte(strings.Join(key, "\x00")))
	return filepath.Join(h.dirs.State, callsDir, hex.EncodeToString(sum[:16]))
}

// remember keeps the id of a command that may now run. If it cannot, the
// outcome is recorded on its own, so that is no reason to block.
func (h *hook) remember(request api.Request, id string) {
	path := h.callFile(request)
	if !h.tool.RunsCommands() || h.Host.After == nil || os.MkdirAll(filepath.Dir(path), 0o700) != nil {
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
func (h *hook) after(ctx context.Context) hosts.Reply {
	if !h.call.Input.Has(h.tool.Subject) {
		return hosts.Reply{}
	}
	request, err := h.request(ctx)
	if err == nil {
		ended, path := h.Host.Outcome(h.call), h.callFile(request)
		outcome := api.Outcome{Request: request, ExitCode: ended.ExitCode, Aborted: ended.Aborted, Duration: ended.Duration}
		if id, err := os.ReadFile(path); err == nil && os.Remove(path) == nil {
			outcome.ID = string(id)
		}
		result := h.guard.Report(ctx, outcome)
		if err = result.Err(); result.Changes != nil && h.Host.Tell != nil {
			return h.Host.Tell(h.call, safetext.Line(result.Changes.Sentence()))
		}
	}
	if err != nil {
		return hosts.Warning(fmt.Errorf("recording the outcome: %w", err))
	}
	return hosts.Reply{}
}
