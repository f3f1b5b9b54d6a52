package approval

import (
	"fmt"
	"slices"

	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/policy"
)

// addressing is a case's findings with a name in the place of "owner". This machine
// puts it there, so brokers, UIs and the log count votes as for any other name.
type addressing struct {
	findings []policy.Finding
	// owner is empty unless some finding is for them.
	owner string
	// unowned is set if some finding is for an owner alone, and there is none.
	unowned error
}

func namesOwner(finding policy.Finding) bool {
	return slices.ContainsFunc(finding.Approvers, config.IsOwner)
}

func address(judged Case) addressing {
	findings := judged.Decision.Findings
	byDefault := judged.Config.Approvals.AskOwner && anyoneMayApprove(findings)
	if !byDefault && !slices.ContainsFunc(findings, namesOwner) {
		return addressing{findings: findings}
	}
	owner, unknown := identity.Owner(judged.Config, judged.Input.Request.Person, judged.Input.Request.Agent)
	addressed := addressing{findings: slices.Clone(findings), owner: owner}
	for i, finding := range findings {
		if !namesOwner(finding) {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(finding.Approvers), config.IsOwner)
		switch {
		case unknown == nil:
			addressed.findings[i].Approvers = append(others, owner)
			// A quorum leaves out the person behind the request, unless it asks for them.
			addressed.findings[i].SelfApproval = true
		case len(others) > 0:
			addressed.findings[i].Approvers = others
		default: // it keeps the word, which is nobody's name, so that no grant covers it either
			addressed.unowned = fmt.Errorf("the rule %s is for the request's owner, and it has none: %w", finding.Rule, unknown)
		}
	}
	return addressed
}

// routed also gives the findings that anyone could approve to those who are asked as or with
// the owner. Their answer would settle these anyway, and the request stays with them.
func (a addressing) routed() []policy.Finding {
	if a.owner == "" {
		return a.findings
	}
	var fewest []string
	for _, finding := range a.findings {
		if slices.Contains(finding.Approvers, a.owner) && (fewest == nil || len(finding.Approvers) < len(fewest)) {
			fewest = finding.Approvers
		}
	}
	if fewest == nil {
		fewest = []string{a.owner}
	}
	findings := slices.Clone(a.findings)
	for i, finding := range findings {
		if len(finding.Approvers) == 0 && finding.Quorum <= 1 {
			findings[i].Approvers = fewest
		}
	}
	return findings
}

func unownedAdvice(cfg *config.Config) string {
	how := "Whoever keeps the lists ties the requester's key to a listed approver, as with\n" +
		"  guardexec key enrol MACHINE KEY --requester --person NAME\n"
	if cfg.Team != nil {
		how = "The team's admin removes the machine and invites it again as an approver's, with\n" +
			"  guardexec team invite MACHINE --person NAME\n"
	}
	return how + "or names others beside \"owner\" in the rule. Then run the same command again."
}
