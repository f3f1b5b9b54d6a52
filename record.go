package guardexec

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/policy"
)

// record appends to the audit log, even if the caller has given up. The
// configuration is nil if it could not be loaded, which is worth a record too.
func (g *Guard) record(ctx context.Context, settings *config.Config, records ...audit.Record) error {
	if settings == nil {
		settings = &config.Config{Dirs: g.operator.Dirs}
	}
	return auditlog.Append(ctx, settings, records...)
}

// recordFate writes whether a request may run. The plan may be incomplete, down
// to having no configuration, if the result is an error.
func (g *Guard) recordFate(ctx context.Context, p *plan, result Result) error {
	record, err := p.fateRecord(result)
	if err != nil {
		return err
	}
	return g.record(ctx, p.config, record)
}

func (p *plan) fateRecord(result Result) (audit.Record, error) {
	record := p.judgedRecord(audit.CommandBlocked)
	record.Status = string(result.Status)
	if result.Status == StatusAuthorized {
		record.Event = audit.CommandAllowed
	}
	// The findings already say why policy refused.
	if result.Status == StatusError {
		record.Reason = result.Reason
	}
	if approval := result.Approval; approval != nil {
		record.ApprovalID, record.State, record.By = approval.ID, approval.State, approval.By
		record.Reason = strings.TrimSpace(record.Reason + " " + approval.Reason)
	}
	record.Grants = p.grants
	if p.decision.Verdict != "" {
		input, err := json.Marshal(p.input)
		if err != nil {
			return record, err
		}
		record.Input = tokenmask.Inherited(p.input.Facts.Inherited).Facts(input)
	}
	return record, nil
}

// RecordUnreadable audits a request that could not even be decoded, for a front
// door that refuses one itself. It returns cause, joined with any failure to record it.
func (g *Guard) RecordUnreadable(ctx context.Context, cause error) error {
	p := g.newPlan(Request{}, false)
	p.config, _ = config.Load(g.operator.Dirs) // the log is found without it
	return errors.Join(cause, g.recordFate(ctx, p, ErrorResult(cause)))
}

// record starts a record about the plan.
func (p *plan) record(event audit.Event) audit.Record {
	return audit.Record{Event: event, RequestID: p.id, Agent: p.request.Agent, Session: p.request.Session}
}

// judgedRecord starts a record that also holds the request and its decision.
func (p *plan) judgedRecord(event audit.Event) audit.Record {
	record := p.record(event)
	record.Command, record.Description = p.request.text(), p.request.Description
	if p.caught != nil {
		record.Command = tokenmask.Inherited(p.input.Facts.Inherited).Hider()(record.Command)
	}
	record.Cwd, record.Workspace, record.Env = p.dir, p.workspace.Root, p.request.Env
	if p.dir == "" {
		record.Cwd = p.request.Cwd
	}
	for _, name := range p.request.SecretRefs {
		// Someone who writes NAME=value by mistake must not find the value in the log.
		name, _, _ = strings.Cut(name, "=")
		record.Secrets = append(record.Secrets, name)
	}
	if p.request.Stdin != "" {
		record.Stdin = audit.Describe([]byte(p.request.Stdin))
		// Guesses at a password could be tested against its digest.
		if tokenmask.New(record.Command).SecretInput() {
			record.Stdin.SHA256 = ""
		}
	}
	record.Target, record.Node, record.Elevated = p.input.Request.Target, p.request.Node, p.request.Elevated
	record.Withheld = p.withheld
	setDecision(&record, p.decision)
	return record
}

func setDecision(record *audit.Record, decision Decision) {
	record.Verdict, record.Policy = string(decision.Verdict), decision.Policy
	record.Findings = auditFindings(slices.Concat(decision.Findings, decision.Warnings))
	record.Shadow, record.ShadowVerdict = auditFindings(decision.Shadow), string(decision.ShadowVerdict)
}

func auditFindings(findings []policy.Finding) []audit.Finding {
	var converted []audit.Finding
	for _, f := range findings {
		converted = append(converted, audit.Finding{
			Verdict: string(f.Verdict), Rule: f.Rule, Reason: f.Reason, Text: f.Text, Source: f.Source, Layer: f.Layer,
		})
	}
	return converted
}

// executables lists the programs that the plan's commands name, for exec.started.
func (p *plan) executables() []string {
	var paths []string
	for _, command := range p.input.Facts.Commands {
		if path := command.Executable.Path; path != "" {
			paths = append(paths, path)
		}
	}
	return withoutRepeats(paths)
}
