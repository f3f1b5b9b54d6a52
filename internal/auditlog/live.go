package auditlog

import (
	"context"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

// IsRunning reports whether a request's command runs in the foreground of some guardexec.
func IsRunning(ctx context.Context, settings *config.Config, requestID string) bool {
	path := filepath.Join(runsDir(settings), hex.EncodeToString([]byte(requestID)))
	if _, err := os.Stat(path); err != nil {
		return false
	}
	unlock, err := statefile.Lock(ctx, path, 0)
	if err == nil {
		unlock()
	}
	return errors.Is(err, statefile.ErrLocked)
}
