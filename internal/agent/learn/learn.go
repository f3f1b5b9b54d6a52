// Package learn judges past commands by today's policy, and picks the few kinds
// of action whose grants would have spared the most prompts. It changes nothing.
package learn

import (
	"cmp"
	"context"
	"slices"

	"github.com/guardexec/guardexec/internal/agent/transcripts"
	"github.com/guardexec/guardexec/policy"
)

const maxProposals = 10

// Judgement is what one command would get today.
type Judgement struct {
	// Verdict is Allow if grants cover the command.
	Verdict   policy.Verdict
	Workspace string
	// Needs lists the kinds that a command which asks still lacks. It is empty if no grant of kinds would do.
	Needs []Need
}

// Need is a kind of action. Key tells kinds apart, and Says is for people.
type Need struct{ Key, Says string }

// Judge judges one call. An error leaves the call out.
type Judge func(context.Context, transcripts.Call) (Judgement, error)

// Report is how past commands would fare.
type Report struct {
	Requests int `json:"requests"`
	Prompts  int `json:"prompts"`
	Denials  int `json:"denials"`
	// PromptRate is a percentage of Requests, and PromptRateAfter the same with every proposal accepted.
	PromptRate      float64 `json:"promptRate"`
	PromptRateAfter float64 `json:"promptRateAfter"`
	// Skipped counts the records that are damaged or of an unknown type.
	Skipped int `json:"skipped"`
	// Unjudged counts the commands that were left out, most often since their directory is gone.
	Unjudged  int        `json:"unjudged"`
	Proposals []Proposal `json:"proposals"`
}

// Proposal is the grants that one past command needed.
type Proposal struct {
	Grants    []string `json:"grants"`
	Workspace string   `json:"workspace"`
	// Prompts is how many it removes, once those before it are accepted.
	Prompts int `json:"prompts"`
	// Example is that command, which the caller must mask before showing it.
	Example string `json:"example"`
	Cwd     string `json:"cwd"`
}

// prompt is one command that asks, however often it was run.
type prompt struct {
	Judgement
	call  transcripts.Call
	times int
}

// From judges the calls and makes its proposals, the most useful first.
func From(ctx context.Context, calls []transcripts.Call, judge Judge) (Report, error) {
	report := Report{Proposals: []Proposal{}}
	var prompts []*prompt
	judged := map[[3]string]*prompt{}
	for _, call := range calls {
		key := [3]string{call.Agent, call.Dir, call.Command}
		p := judged[key]
		if p == nil {
			p = &prompt{call: call}
			if judgement, err := judge(ctx, call); err == nil {
				p.Judgement = judgement
			} else if ctx.Err() != nil {
				return report, ctx.Err()
			}
			if judged[key] = p; p.Verdict == policy.Ask && len(p.Needs) > 0 {
				prompts = append(prompts, p)
			}
		}
		p.times++
		report.count(p.Verdict)
	}
	left := report.Prompts
	for len(prompts) > 0 && len(report.Proposals) < maxProposals {
		var proposal Proposal
		proposal, prompts = propose(prompts)
		report.Proposals, left = append(report.Proposals, proposal), left-proposal.Prompts
	}
	if report.Requests > 0 {
		report.PromptRate = 100 * float64(report.Prompts) / float64(report.Requests)
		report.PromptRateAfter = 100 * float64(left) / float64(report.Requests)
	}
	return report, nil
}

func (r *Report) count(verdict policy.Verdict) {
	switch verdict {
	case policy.Ask:
		r.Prompts++
	case policy.Deny:
		r.Denials++
	case policy.Allow:
	default:
		r.Unjudged++
		return
	}
	r.Requests++
}

// propose picks the prompt whose needs remove the most for each grant, and returns the prompts that are then left.
func propose(prompts []*prompt) (Proposal, []*prompt) {
	byFirstNeed := map[[2]string][]*prompt{}
	for _, p := range prompts {
		key := [2]string{p.Workspace, p.Needs[0].Key}
		byFirstNeed[key] = append(byFirstNeed[key], p)
	}
	var best *prompt
	most := 0
	for _, candidate := range prompts {
		removed := 0
		for _, need := range candidate.Needs {
			for _, p := range byFirstNeed[[2]string{candidate.Workspace, need.Key}] {
				if !slices.ContainsFunc(p.Needs, func(n Need) bool { return !slices.Contains(candidate.Needs, n) }) {
					removed += p.times
				}
			}
		}
		// Of equals, the shortest command is the easiest to recognise.
		if best == nil || cmp.Or(removed*len(best.Needs)-most*len(candidate.Needs), len(best.call.Command)-len(candidate.call.Command)) > 0 {
			best, most = candidate, removed
		}
	}
	proposal := Proposal{Workspace: best.Workspace, Prompts: most, Example: best.call.Command, Cwd: best.call.Dir}
	granted := slices.Clone(best.Needs)
	for _, need := range granted {
		proposal.Grants = append(proposal.Grants, need.Says)
	}
	return proposal, slices.DeleteFunc(prompts, func(p *prompt) bool {
		if p.Workspace == proposal.Workspace {
			p.Needs = slices.DeleteFunc(p.Needs, func(n Need) bool { return slices.Contains(granted, n) })
		}
		return len(p.Needs) == 0
	})
}
