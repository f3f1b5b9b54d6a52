package auditlog

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/policy"
)

// SetRequest puts what was asked for into a record.
func SetRequest(record *audit.Record, request api.Request) {
	record.Command, record.Description, record.Env = request.Text(), request.Description, request.Env
	record.Node, record.Elevated = request.Node, request.Elevated
	for _, name := range request.SecretRefs {
		// Someone who writes NAME=value by mistake must not find the value in the log.
		name, _, _ = strings.Cut(name, "=")
		record.Secrets = append(record.Secrets, name)
	}
	if request.Stdin != "" {
		record.Stdin = audit.Describe([]byte(request.Stdin))
		// Guesses at a password could be tested against its digest.
		if tokenmask.New(record.Command).SecretInput() {
			record.Stdin.SHA256 = ""
		}
	}
}

// SetDecision puts a verdict and its findings into a record.
func SetDecision(record *audit.Record, decision policy.Decision) {
	record.Verdict, record.Policy = string(decision.Verdict), decision.Policy
	record.Findings = recordedFindings(slices.Concat(decision.Findings, decision.Warnings))
	record.Shadow, record.ShadowVerdict = recordedFindings(decision.Shadow), string(decision.ShadowVerdict)
	record.Builtin = decision.Builtin
	for _, allowance := range decision.Allowed {
		record.Allowed = append(record.Allowed, audit.Allowance(allowance))
	}
	for _, waiver := range decision.Waived {
		record.Waived = append(record.Waived, audit.Waiver(waiver))
	}
	for _, mark := range decision.Marks {
		record.Marks = append(record.Marks, audit.Mark(mark))
	}
}

func recordedFindings(findings []policy.Finding) []audit.Finding {
	var converted []audit.Finding
	for _, f := range findings {
		if f.Verdict == policy.Ask {
			f.Quorum = max(f.Quorum, 1) // so that a reader can tell it from a record that does not say
		}
		converted = append(converted, audit.Finding{
			Verdict: string(f.Verdict), Rule: f.Rule, Reason: f.Reason, Text: f.Text, Source: f.Source, Layer: f.Layer,
			Quorum: f.Quorum, Approvers: f.Approvers, NoDelegates: f.NoDelegates, SelfApproval: f.SelfApproval, Reviewable: f.Reviewable, Metadata: f.Metadata,
		})
	}
	return converted
}
