package rules

import (
	"slices"
	"strconv"

	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// wholeRequest stands for the request in Finding.Command.
const wholeRequest = -1

// findings ties a layer's findings to the part of the request that they are about.
func (e *evaluation) findings(layer string, command int, answer ruleset.Answer) []policy.Finding {
	var findings []policy.Finding
	for _, found := range answer.Findings {
		finding := policy.Finding{
			Verdict: policy.Verdict(found.Set), Rule: found.Rule, Reason: found.Reason, Hint: found.Hint,
			Command: command, Source: found.File + ":" + strconv.Itoa(found.Line), Layer: layer, Metadata: found.Metadata,
		}
		if found.Set == ruleset.Ask || found.Set == ruleset.Unallowed {
			finding.Verdict, finding.Quorum, finding.Approvers = policy.Ask, found.Quorum, found.Approvers
			finding.NoDelegates, finding.SelfApproval = found.NoDelegates, found.SelfApproval
			finding.Grantable = found.Grantable && found.Quorum <= 1 && e.input.Request.Ask != askAlways
		}
		if finding.Hint == "" {
			finding.Hint = defaultHint(finding)
		}
		finding.Text, finding.Span = e.subject(command, found)
		findings = append(findings, finding)
	}
	return findings
}

// fewOfEachRule keeps a wildcard with a thousand matches from making a thousand
// findings. It suits built-in findings only, which all ask for the same approval.
func fewOfEachRule(findings []policy.Finding) []policy.Finding {
	const most = 5
	counts := map[string]int{}
	return slices.DeleteFunc(findings, func(f policy.Finding) bool {
		counts[f.Rule]++
		return counts[f.Rule] > most
	})
}

// subject is the text that a finding objects to, and its place in the request.
func (e *evaluation) subject(command int, found ruleset.Finding) (string, parse.Span) {
	text, size := e.input.Request.Command, len(e.input.Request.Command)
	span := parse.Span{End: size}
	if command != wholeRequest {
		text, span = e.input.Facts.Commands[command].Text, e.input.Facts.Commands[command].Span
	}
	if found.Text != "" {
		text = found.Text
	}
	if found.Span != nil {
		span = parse.Span{Start: min(found.Span[0], size), End: min(found.Span[1], size)}
	}
	return text, span
}

func defaultHint(finding policy.Finding) string {
	switch finding.Verdict {
	case policy.Deny:
		return "The " + finding.Layer + " policy forbids this. Do the task another way, or ask whoever keeps that policy."
	case policy.Ask:
		return "The " + finding.Layer + " policy wants a person to approve this. Wait for the answer, then run the same command again."
	}
	return ""
}

// decide picks the strictest verdict.
func decide(digest, askMode string, findings []policy.Finding) policy.Decision {
	decision := policy.Decision{Verdict: policy.Allow, Policy: digest, Findings: []policy.Finding{}}
	var asks []policy.Finding
	for _, finding := range findings {
		switch finding.Verdict {
		case policy.Deny:
			decision.Findings = append(decision.Findings, finding)
		case policy.Ask:
			asks = append(asks, finding)
		default:
			decision.Warnings = append(decision.Warnings, finding)
		}
	}
	if askMode == askOff {
		for i := range asks {
			asks[i].Verdict, asks[i].Grantable = policy.Deny, false
			asks[i].Reason += `; that needs approval, and ask = "off" asks nobody`
		}
	}
	if decision.Findings = slices.Concat(decision.Findings, asks); len(decision.Findings) > 0 {
		decision.Verdict = decision.Findings[0].Verdict
	} else {
		decision.Findings = []policy.Finding{}
	}
	return decision
}
