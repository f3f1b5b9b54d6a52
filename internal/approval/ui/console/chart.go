package console

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"time"

	"github.com/guardexec/guardexec/internal/auditlog/story"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// chartPage holds the figures of the stories that have been read so far, whatever their outcome.
type chartPage struct {
	progress
	// Slots has the counts by the Unix time at which a stretch begins. The page makes its bars of them.
	Slots map[int64]slot `json:"slots"`
	// Outcomes counts the stories of each kind.
	Outcomes map[string]int `json:"outcomes"`
	// Names has the most frequent values for the filters agent, rule and host.
	Names map[string][]string `json:"names"`
}

type slot struct {
	Requests int `json:"requests"`
	Prompts  int `json:"prompts"`
}

// count is a walk with its sums.
type count struct {
	story.Walk
	// grain is the length of a slot, and shift how far the reader's zone is ahead of UTC, in seconds.
	grain, shift         int64
	slots                map[int64]slot
	outcomes             map[string]int
	agents, rules, hosts story.Names
}

func (h *historian) chart(ctx context.Context, archive story.Archive, params url.Values) (chartPage, error) {
	query, err := queryOf(params)
	if err != nil {
		return chartPage{}, err
	}
	c := h.counts.take(params)
	if c == nil {
		c = &count{
			Walk: story.Walk{Query: query, End: number(params, "end"), Counting: true}, grain: max(60, int64(number(params, "grain"))), shift: int64(number(params, "shift")),
			slots: map[int64]slot{}, outcomes: map[string]int{}, agents: story.Names{}, rules: story.Names{}, hosts: story.Names{},
		}
	}
	for deadline := time.Now().Add(h.patience); !c.Done; {
		stories, err := c.Step(ctx, archive)
		if err != nil {
			return chartPage{}, err
		}
		for _, s := range stories {
			c.add(s)
		}
		if time.Now().After(deadline) {
			break
		}
	}
	page := chartPage{
		progress: progress{c.End, c.Reached, c.Damaged, c.Done}, Slots: maps.Clone(c.slots), Outcomes: maps.Clone(c.outcomes),
		Names: map[string][]string{"agent": suggestions(c.agents), "rule": suggestions(c.rules), "host": suggestions(c.hosts)},
	}
	if !c.Done {
		params.Set("end", fmt.Sprint(c.End))
		h.counts.park(params, c)
	}
	return page, nil
}

func (c *count) add(s *story.Story) {
	for kind, holds := range story.Kinds {
		if holds(s) {
			c.outcomes[kind]++
		}
	}
	if s.IsRequest() && !s.Relayed {
		c.addAt(s.Time, slot{Requests: 1})
	}
	for _, prompt := range s.Prompts {
		if !prompt.Automatic {
			c.addAt(prompt.Asked, slot{Prompts: 1})
		}
	}
	c.agents.Add(s.Agent)
	c.hosts.Add(s.Host)
	for _, rule := range s.Rules {
		c.rules.Add(rule)
	}
}

func (c *count) addAt(moment time.Time, more slot) {
	const maxSlots = 100_000 // eleven years of hours
	start := (moment.Unix()+c.shift)/c.grain*c.grain - c.shift
	if sum, known := c.slots[start]; c.Query.Has(moment) && (known || len(c.slots) < maxSlots) {
		c.slots[start] = slot{sum.Requests + more.Requests, sum.Prompts + more.Prompts}
	}
}

func suggestions(names story.Names) []string {
	const most = 200
	list := []string{}
	for _, top := range names.Top(most) {
		list = append(list, safetext.Line(top.Name))
	}
	return list
}
