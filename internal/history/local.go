// Package history is the audit trail as the configuration sets it up: this
// machine's log, its shipping over NATS, and the fleet's gathered records.
package history

import (
	"context"
	"os"
	"os/user"
	"strconv"
	"sync"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
)

// Log returns this machine's log.
func Log(settings *config.Config) *audit.Log {
	options := audit.Options{
		User:     userName(),
		FileSize: int64(settings.Audit.FileSize),
		MaxAge:   time.Duration(settings.Audit.MaxAge),
		MaxSize:  int64(settings.Audit.MaxSize),
	}
	return audit.Open(settings.Dirs.AuditDir(), options)
}

// Append writes records to this machine's log, even if ctx has ended.
func Append(ctx context.Context, settings *config.Config, records ...audit.Record) error {
	return Log(settings).Append(context.WithoutCancel(ctx), records...)
}

var userName = sync.OnceValue(func() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return strconv.Itoa(os.Getuid())
})
