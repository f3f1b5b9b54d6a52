package workbench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/policy"
)

const maxExamples = 3

// Replay is what a candidate policy would have decided differently.
type Replay struct {
	// Judged counts the decisions that were made again.
	Judged int `json:"judged"`
	// Skipped counts decisions recorded without their facts, and damaged lines.
	Skipped int   `json:"skipped"`
	Changed int   `json:"changed"`
	Before  Tally `json:"before"`
	After   Tally `json:"after"`
	// Changes lists what is newly allowed first. A decision that turns on
	// several rules counts under each.
	Changes []*Change `json:"changes"`
}

// Tally counts verdicts.
type Tally struct {
	Allow int `json:"allow"`
	Ask   int `json:"ask"`
	Deny  int `json:"deny"`
	// PromptRate is the percentage of decisions that ask.
	PromptRate float64 `json:"promptRate"`
}

// Change is one way in which decisions differ, on account of one rule.
type Change struct {
	From policy.Verdict `json:"from"`
	To   policy.Verdict `json:"to"`
	// Rule is the rule that no longer fires or that now does. It is "error"
	// where the candidate fails, which refuses the command.
	Rule string `json:"rule"`
	// Needed and Needs say whose approval the rule wanted and now wants, where it is that which changes.
	Needed   string    `json:"needed,omitempty"`
	Needs    string    `json:"needs,omitempty"`
	Count    int       `json:"count"`
	Examples []Example `json:"examples"`
}

// Example is a recorded request.
type Example struct {
	RequestID string `json:"requestId"`
	Command   string `json:"command"`
	Error     string `json:"error,omitempty"`
}

// Candidate returns the layers under test, for a workspace in the history.
type Candidate func(workspace string) ([]rules.Layer, error)

// Rejudge decides each recorded request again, from its recorded facts.
func Rejudge(ctx context.Context, history iter.Seq2[*audit.Entry, error], candidate Candidate) (*Replay, error) {
	policies := &policyCache{candidate: candidate, byWorkspace: map[string]*rules.Policy{}, byDigest: map[string]*rules.Policy{}}
	// A broken candidate is an error even if there is no history.
	if _, err := policies.get(ctx, ""); err != nil {
		return nil, err
	}
	replay := &Replay{Changes: []*Change{}}
	work := rejudging{replay, policies, addedMarks{}, map[repeatKey]rejudged{}}
	queue, stop := work.startWorkers(ctx)
	defer stop()
	var ahead []*job
	for entry, err := range history {
		if _, damaged := errors.AsType[*audit.BadRecord](err); damaged {
			replay.Skipped++
			continue
		} else if err != nil {
			return nil, err
		}
		if ahead = append(ahead, work.begin(queue, &entry.Record)); len(ahead) == maxAhead {
			if err := work.add(ctx, ahead[0]); err != nil {
				return nil, err
			}
			ahead = ahead[1:]
		}
	}
	for _, next := range ahead {
		if err := work.add(ctx, next); err != nil {
			return nil, err
		}
	}
	replay.Before.PromptRate = percent(replay.Before.Ask, replay.Judged)
	replay.After.PromptRate = percent(replay.After.Ask, replay.Judged)
	slices.SortFunc(replay.Changes, func(a, b *Change) int {
		return cmp.Or(a.rank()-b.rank(), b.Count-a.Count, cmp.Compare(a.Rule, b.Rule))
	})
	return replay, nil
}

// rejudging is a replay at work.
type rejudging struct {
	*Replay
	policies *policyCache
	added    addedMarks
	repeats  map[repeatKey]rejudged
}

// add counts a record. It takes them in the order of the history.
func (r rejudging) add(ctx context.Context, next *job) error {
	record := next.record
	if record.Event == audit.SessionCleared {
		r.added.clear(record)
	}
	if len(record.Input) == 0 {
		if slices.Contains(record.Cut, "input") {
			r.Skipped++
		}
		return nil
	}
	before := policy.Verdict(record.Verdict)
	if strictness(before) < 0 {
		r.Skipped++
		return nil
	}
	now, err := r.finish(ctx, next)
	if errors.Is(err, errUnreadable) {
		r.Skipped++
		return nil
	} else if err != nil {
		return err
	}
	decision, failure := now.decision, now.failure
	r.Judged++
	r.Before.add(before)
	r.After.add(decision.Verdict)
	example := Example{RequestID: record.RequestID, Command: now.command}
	if decision.Verdict == before {
		changes := changedTerms(record, decision)
		for _, changed := range changes {
			r.change(changed).add(example)
		}
		r.Changed += min(len(changes), 1)
		return nil
	}
	r.Changed++
	causes := causes(record, decision)
	if failure != nil {
		example.Error, causes = failure.Error(), []string{"error"}
	}
	for _, rule := range causes {
		r.change(Change{From: before, To: decision.Verdict, Rule: rule}).add(example)
	}
	return nil
}

// causes names the rules behind the stricter of the two verdicts.
func causes(record *audit.Record, decision policy.Decision) []string {
	var rules []string
	if strictness(decision.Verdict) > strictness(policy.Verdict(record.Verdict)) {
		rules = ruleIDs(slices.DeleteFunc(slices.Clone(decision.Findings), func(f policy.Finding) bool { return f.Verdict != decision.Verdict }))
	} else {
		for _, finding := range record.Findings {
			if finding.Verdict == record.Verdict && !slices.Contains(rules, finding.Rule) {
				rules = append(rules, finding.Rule)
			}
		}
	}
	if len(rules) == 0 {
		return []string{"not recorded"}
	}
	return rules
}

func strictness(verdict policy.Verdict) int {
	return slices.Index([]policy.Verdict{policy.Allow, policy.Ask, policy.Deny}, verdict)
}

func (t *Tally) add(verdict policy.Verdict) {
	*[]*int{&t.Allow, &t.Ask, &t.Deny}[strictness(verdict)]++
}

func (r *Replay) change(like Change) *Change {
	i := slices.IndexFunc(r.Changes, func(c *Change) bool {
		return c.From == like.From && c.To == like.To && c.Rule == like.Rule && c.Needed == like.Needed && c.Needs == like.Needs
	})
	if i < 0 {
		i, r.Changes = len(r.Changes), append(r.Changes, &like)
	}
	return r.Changes[i]
}

func (c *Change) add(example Example) {
	c.Count++
	if len(c.Examples) < maxExamples && !slices.ContainsFunc(c.Examples, func(e Example) bool { return e.Command == example.Command }) {
		c.Examples = append(c.Examples, example)
	}
}

// rank puts the riskiest loosening first and the tightenings last.
func (c *Change) rank() int { return 3*strictness(c.To) - strictness(c.From) }

// policyCache compiles each distinct policy once, however many workspaces share it.
type policyCache struct {
	mutex                 sync.Mutex
	candidate             Candidate
	byWorkspace, byDigest map[string]*rules.Policy
}

func (c *policyCache) get(ctx context.Context, workspace string) (*rules.Policy, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if rules := c.byWorkspace[workspace]; rules != nil {
		return rules, nil
	}
	layers, err := c.candidate(workspace)
	if err != nil {
		return nil, err
	}
	source, err := rules.Read(layers)
	if err != nil {
		return nil, err
	}
	if c.byDigest[source.Digest()] == nil {
		if c.byDigest[source.Digest()], err = source.Compile(ctx); err != nil {
			return nil, fmt.Errorf("nothing was replayed: %w", err)
		}
	}
	c.byWorkspace[workspace] = c.byDigest[source.Digest()]
	return c.byWorkspace[workspace], nil
}
