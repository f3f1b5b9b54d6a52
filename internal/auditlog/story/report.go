package story

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/guardexec/guardexec/audit"
)

// Report is the figures of a period. A request counts where it began, and a prompt, with its answer, where it was put.
type Report struct {
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Requests leaves out the Retries.
	Requests int `json:"requests"`
	Retries  int `json:"retries"`
	// Granted counts the requests that a grant spared a prompt.
	Granted int `json:"granted"`
	// Automatic counts the approvals of automatic reviewers, which are not among the Prompts.
	Automatic int `json:"automatic"`
	// Prompts includes the HostPrompts, which were left to an agent's own.
	Prompts     int         `json:"prompts"`
	HostPrompts int         `json:"hostPrompts"`
	Answers     Answers     `json:"answers"`
	Rules       []NameCount `json:"rules"`
	Denials     Denials     `json:"denials"`
	// TimeToAnswer is nil if no person answered.
	TimeToAnswer *Waits  `json:"timeToAnswer"`
	Grants       []Grant `json:"grants"`
}

// Answers counts how the prompts to approvers ended.
type Answers struct {
	Approved   int `json:"approved"`
	Denied     int `json:"denied"`
	Expired    int `json:"expired"`
	Cancelled  int `json:"cancelled"`
	Unanswered int `json:"unanswered"`
}

// Denials counts the requests that were denied, or in which a program was, by who said no.
type Denials struct {
	Total  int `json:"total"`
	Policy int `json:"policy"`
	Person int `json:"person"`
	Gate   int `json:"gate"`
}

// Waits describes the times from a prompt to its approval or denial, to three digits.
type Waits struct {
	MedianMs  int64 `json:"medianMs"`
	P90Ms     int64 `json:"p90Ms"`
	LongestMs int64 `json:"longestMs"`
}

// NameCount is how often a name came up.
type NameCount struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// Names counts names, up to a number that no honest history reaches.
type Names map[string]int

// Add counts a name once more.
func (n Names) Add(name string) {
	const maxDistinct = 20_000
	if name != "" && (len(n) < maxDistinct || n[name] > 0) {
		n[name]++
	}
}

// Top returns the most frequent names.
func (n Names) Top(limit int) []NameCount {
	top := []NameCount{}
	for name, count := range n {
		top = append(top, NameCount{name, count})
	}
	slices.SortFunc(top, func(a, b NameCount) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Name, b.Name)) })
	return top[:min(len(top), limit)]
}

// Tally adds up stories.
type Tally struct {
	period Period
	sum    Report
	rules  Names
	// waits counts the answers by their rounded milliseconds.
	waits map[int64]int
}

// NewTally returns a tally of nothing.
func NewTally(period Period) *Tally {
	return &Tally{period: period, sum: Report{Since: period.Since, Until: period.Until}, rules: Names{}, waits: map[int64]int{}}
}

// Add counts what of a story lies in the period.
func (t *Tally) Add(s *Story) {
	for _, prompt := range s.Prompts {
		if t.period.Has(prompt.Asked) {
			t.addPrompt(prompt)
		}
	}
	if !s.IsRequest() || !t.period.Has(s.Time) {
		return
	}
	count := func(counter *int, holds bool) {
		if holds {
			*counter++
		}
	}
	count(&t.sum.Requests, !s.Relayed)
	t.sum.Retries += max(0, s.Calls-1)
	count(&t.sum.Granted, s.Decision == Granted && s.ApprovalID == "")
	count(&t.sum.Denials.Total, Kinds["deny"](s))
	count(&t.sum.Denials.Policy, s.Decision == Denied)
	count(&t.sum.Denials.Person, s.RefusedByPerson())
	count(&t.sum.Denials.Gate, s.Gate.Denied)
}

func (t *Tally) addPrompt(prompt Prompt) {
	if prompt.Automatic {
		t.sum.Automatic++
		return
	}
	t.sum.Prompts++
	for _, rule := range prompt.Rules {
		t.rules.Add(rule)
	}
	switch answers := &t.sum.Answers; {
	case prompt.ApprovalID == "":
		t.sum.HostPrompts++
	case prompt.State == "approved":
		answers.Approved++
	case prompt.State == "denied":
		answers.Denied++
	case prompt.State == "cancelled":
		answers.Cancelled++
	case prompt.State == "expired" || time.Now().After(prompt.Expires):
		answers.Expired++
	default:
		answers.Unanswered++
	}
	if prompt.State == "approved" || prompt.State == "denied" {
		wait, unit := max(0, prompt.Resolved.Sub(prompt.Asked).Milliseconds()), int64(1)
		for wait/unit >= 1000 {
			unit *= 10
		}
		t.waits[(wait+unit/2)/unit*unit]++
	}
}

// Report returns the figures so far, without grants.
func (t *Tally) Report() Report {
	const topRules = 10
	report := t.sum
	report.Rules, report.Grants = t.rules.Top(topRules), []Grant{}
	if answered := report.Answers.Approved + report.Answers.Denied; answered > 0 {
		waits, seen := &Waits{}, 0
		for _, wait := range slices.Sorted(maps.Keys(t.waits)) {
			if 2*seen < answered {
				waits.MedianMs = wait
			}
			if 10*seen < 9*answered {
				waits.P90Ms = wait
			}
			waits.LongestMs, seen = wait, seen+t.waits[wait]
		}
		report.TimeToAnswer = waits
	}
	return report
}

// Grant is a grant or waiver in force.
type Grant struct {
	ID      string    `json:"id"`
	Host    string    `json:"host"`
	By      string    `json:"by"`
	Expires time.Time `json:"expires"`
	Scope   string    `json:"scope"`
}

// Grants finds, from a history's records, the grants that are in force at one moment.
type Grants struct {
	At time.Time
	// Host, if set, is the one machine to look at.
	Host string
	held map[key]Grant
}

// Watch passes lines on, and notes those about grants, however old.
func (g *Grants) Watch(lines audit.Lines) audit.Lines {
	g.held = map[key]Grant{}
	return func(yield func(audit.Line, error) bool) {
		for line, err := range lines {
			var record audit.Record
			if bytes.Contains(line.Data, []byte(`"grant.`)) && json.Unmarshal(line.Data, &record) == nil {
				if line.SentBy(g.Host) {
					record.Host = g.Host
				}
				g.note(&record)
			}
			if !yield(line, err) {
				return
			}
		}
	}
}

func (g *Grants) note(r *audit.Record) {
	if len(r.Grants) == 0 || r.Time.After(g.At) || g.Host != "" && r.Host != g.Host {
		return
	}
	switch id := (key{log: r.Log, id: r.Grants[0]}); {
	case r.Event == audit.GrantRevoked:
		delete(g.held, id)
	case r.Event == audit.GrantCreated && r.Expires.After(g.At):
		g.held[id] = Grant{ID: id.id, Host: r.Host, By: cmp.Or(r.By...), Expires: r.Expires, Scope: r.Scope}
	}
}

// List returns them by machine, the one that ends soonest first.
func (g *Grants) List() []Grant {
	list := slices.AppendSeq([]Grant{}, maps.Values(g.held))
	slices.SortFunc(list, func(a, b Grant) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), a.Expires.Compare(b.Expires), cmp.Compare(a.ID, b.ID))
	})
	return list
}
