package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
)

// Fail records that a call ended in one of guardexec's own errors, and returns its result.
func (p *Pipeline) Fail(ctx context.Context, judged Judged, cause error) api.Result {
	if err := p.recordFate(ctx, answered{Judged: judged, result: judged.failure(cause)}); err != nil {
		cause = errors.Join(cause, err)
	}
	return judged.failure(cause)
}

// Unreadable is Fail for a request that could not even be decoded.
func (p *Pipeline) Unreadable(ctx context.Context, cause error) error {
	settings, _ := config.Load(p.Scope.Operator.Dirs) // the log is found without it
	return p.Fail(ctx, Judged{Resolved: Resolved{Call: p.Command(api.Request{}), Config: settings}}, cause).Err()
}

// Abandon records that a permitted command never started.
func (p *Pipeline) Abandon(ctx context.Context, permit Permit, cause error) api.Result {
	permit.spent.Store(true)
	j := permit.Judged()
	record := j.record(audit.CommandBlocked)
	record.Status, record.Reason = string(api.StatusError), cause.Error()
	return j.failure(errors.Join(cause, p.append(ctx, j.Config, append(permit.answer.held, record)...)))
}

// Report records how a command ended that the caller ran itself. The result holds what the steps have to add.
func (p *Pipeline) Report(ctx context.Context, outcome api.Outcome) api.Result {
	settings, err := config.LoadToJudge(p.Scope.Operator.Dirs)
	if err != nil {
		return api.ErrorResult(err)
	}
	call := p.Command(outcome.Request)
	record := call.record(audit.ExecFinished)
	if outcome.ID != "" {
		record.RequestID, record.Reason = outcome.ID, "reported by the caller"
	} else {
		record.Command, record.Cwd = call.Request.Text(), call.Request.Cwd
		record.Reason = "reported by the caller, who knows of no decision on this command"
	}
	record.ExitCode, record.DurationMs = outcome.ExitCode, max(outcome.Duration.Milliseconds(), 0)
	if outcome.Aborted {
		record.Failure = "aborted"
	}
	if err := p.append(ctx, settings, record); err != nil {
		return api.ErrorResult(err)
	}
	result := api.NewResult(record.RequestID, api.StatusCompleted)
	result.ExitCode = outcome.ExitCode
	for _, step := range p.Steps {
		step.After(ctx, settings, &result)
	}
	return result
}

// append writes even if the caller has given up. That no configuration could be loaded is worth a record too.
func (p *Pipeline) append(ctx context.Context, settings *config.Config, records ...audit.Record) error {
	settings = cmp.Or(settings, &config.Config{Dirs: p.Scope.Operator.Dirs})
	for _, record := range records {
		defer p.Recorded(ctx, settings, record)
	}
	return auditlog.Append(ctx, settings, records...)
}

// recordFate writes whether a call may go ahead.
func (p *Pipeline) recordFate(ctx context.Context, a answered) error {
	records, err := a.fate()
	if err != nil {
		return err
	}
	return p.append(ctx, a.Config, records...)
}

func (a answered) fate() ([]audit.Record, error) {
	record := a.fullRecord(audit.CommandBlocked)
	if a.Within != nil {
		record.Event = audit.ExecIntercepted
	} else if a.result.Status == api.StatusAuthorized {
		record.Event = audit.CommandAllowed
	}
	record.Status, record.Grants = string(a.result.Status), a.grants
	unasked := a.result.Status == api.StatusPending && a.result.Approval == nil && !a.callerAsks
	if a.result.Status == api.StatusError || unasked { // else the findings say why
		record.Reason = a.result.Reason
	}
	if approval := a.result.Approval; approval != nil {
		record.ApprovalID, record.State, record.By = cmp.Or(a.takesUp, approval.ID), approval.State, approval.By
		record.Reason = strings.TrimSpace(record.Reason + " " + approval.Reason)
	}
	if a.Decision.Verdict != "" {
		a.Input.Request.Arguments, a.Input.Memory = nil, auditlog.MaskedMemory(a.Input)
		input, err := json.Marshal(a.Input)
		if err != nil {
			return nil, err
		}
		record.Input = tokenmask.Inherited(a.Input.Facts.Inherited).Facts(input)
	}
	return []audit.Record{record}, nil
}

// record starts a record about the call.
func (c Call) record(event audit.Event) audit.Record {
	return audit.Record{Event: event, RequestID: c.ID, Agent: c.Request.Agent, Session: c.Request.Session}
}

// fullRecord starts a record that also holds the request and its decision.
func (j Judged) fullRecord(event audit.Event) audit.Record {
	record := j.record(event)
	auditlog.SetRequest(&record, j.Request)
	auditlog.SetDecision(&record, auditlog.WithMaskedMarks(j.Decision, j.Input))
	if j.Within != nil {
		record.Command = tokenmask.Inherited(j.Input.Facts.Inherited).Hider()(record.Command)
		record.Parents = slices.Clone(j.Input.Request.Parents)
	}
	record.Cwd, record.Workspace = cmp.Or(j.Place.Dir, j.Request.Cwd), j.Place.Workspace.Root
	record.Target, record.Withheld = j.Input.Request.Target, j.Place.Withheld
	return record
}

// newResult starts the result of a call that has been judged.
func (j Judged) newResult(status api.Status) api.Result {
	result := api.NewResult(j.ID, status)
	result.Decision = &j.Decision
	result.Warn(j.Warnings...)
	result.Warn(j.Streams.FullScreenHint(j.Input.Facts))
	result.Warn(j.Decision.WarningTexts()...)
	return result
}

// failure is the result of one of guardexec's own errors.
func (j Judged) failure(err error) api.Result {
	result := api.ErrorResult(err)
	result.ID = j.ID
	if j.Decision.Verdict != "" {
		result.Decision = &j.Decision
	}
	return result
}
