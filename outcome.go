package guardexec

import (
	"context"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
)

// Outcome is how a command ended that the caller ran itself.
type Outcome struct {
	// ID is that of the Result that authorized the command.
	ID string
	// Request is recorded in place of an ID that the caller does not have.
	Request Request
	// ExitCode is nil if it is not known.
	ExitCode *int
	// Aborted is set if the command was interrupted.
	Aborted  bool
	Duration time.Duration
}

// Report adds an outcome to the audit records of its request. The record says
// that it is the caller's word.
func (g *Guard) Report(ctx context.Context, outcome Outcome) error {
	settings, err := config.Load(g.operator.Dirs)
	if err != nil {
		return err
	}
	p := g.newPlan(outcome.Request, false)
	record := p.record(audit.ExecFinished)
	if outcome.ID != "" {
		record.RequestID, record.Reason = outcome.ID, "reported by the caller"
	} else {
		record.Command, record.Cwd = p.request.text(), p.request.Cwd
		record.Reason = "reported by the caller, who knows of no decision on this command"
	}
	record.ExitCode, record.DurationMs = outcome.ExitCode, max(outcome.Duration.Milliseconds(), 0)
	if outcome.Aborted {
		record.Failure = "aborted"
	}
	return g.record(ctx, settings, record)
}
