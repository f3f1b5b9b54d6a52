// Package auditlog is the audit trail as the configuration sets it up: this
// machine's log, its shipping over NATS, and the fleet's gathered records.
package auditlog

import (
	"cmp"
	"context"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/service"
)

// shippedLogSize is the default limit of a log whose records a fleet's stream keeps.
const shippedLogSize = 2 << 30

// Log returns this machine's log.
func Log(settings *config.Config) *audit.Log {
	options := audit.Options{
		Host:     settings.Audit.Host,
		User:     environ.Account(),
		FileSize: int64(settings.Audit.FileSize),
		MaxAge:   time.Duration(settings.Audit.MaxAge),
		MaxSize:  int64(settings.Audit.MaxSize),
	}
	if settings.NATS.External() {
		options.MaxSize = cmp.Or(options.MaxSize, max(shippedLogSize, 2*options.FileSize))
		options.Removable = func() uint64 { return Shipped(settings).Seq }
	}
	return audit.Open(settings.Dirs.AuditDir(), options)
}

// Reached returns the records that this machine's log is known to have had, by
// its own note and by the shipper's. Call it before the log is read.
func Reached(settings *config.Config) []audit.Checkpoint {
	return []audit.Checkpoint{Log(settings).Reached(), Shipped(settings)}
}

// Shipped returns the last record that the stream is known to have.
func Shipped(settings *config.Config) audit.Checkpoint {
	shipped, _ := loadCursor(settings) // without one, nothing is known to be shipped
	return shipped.Checkpoint
}

// DamageAdvice says what to do about a local log that does not verify.
func DamageAdvice(settings *config.Config) string {
	return "restore the log from a copy, or keep " + settings.Dirs.AuditDir() + " under another name to begin a new one"
}

// Append writes records to this machine's log, even if ctx has ended. Where a
// fleet expects them, it starts the service that ships them.
func Append(ctx context.Context, settings *config.Config, records ...audit.Record) error {
	ctx = context.WithoutCancel(ctx)
	settle := trackRuns(ctx, settings, records)
	err := Log(settings).Append(ctx, records...)
	if settle(err == nil); err != nil {
		return err
	}
	if settings.NATS.External() {
		// The service goes on starting when this wait is over. If it cannot, the
		// records keep, and a command must not fail for that.
		ctx, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		defer cancel()
		_, _ = service.Start(ctx, settings)
	}
	return nil
}
