package console

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/auditlog/story"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/undo"
)

const storiesPerPage = 50

// historian answers the history page.
type historian struct {
	config func() *config.Config
	// patience is how long one call reads before it answers with what it has. The page then asks for more.
	patience time.Duration
	listings parking[listing]
	counts   parking[count]
}

func (c *Console) historyRoutes(mux *http.ServeMux) {
	h := &historian{config: c.Approver.Config, patience: 500 * time.Millisecond}
	mux.Handle("GET /api/history", fromArchive(h, h.list))
	mux.Handle("GET /api/history/chart", fromArchive(h, h.chart))
	mux.Handle("GET /api/history/story", fromArchive(h, h.tell))
	mux.Handle("GET /api/history/end", fromArchive(h, endOf))
	mux.Handle("GET /api/changes/{id}", answer(c.showChanges))
	mux.Handle("POST /api/changes/{id}/undo", answer(c.undoChanges))
}

// fromArchive answers a call from the history that it names.
func fromArchive[T any](h *historian, handle func(context.Context, story.Archive, url.Values) (T, error)) http.Handler {
	return answer(func(r *http.Request) (reply T, _ error) {
		params := r.URL.Query()
		if params.Get("source") != "fleet" {
			return handle(r.Context(), auditlog.LocalArchive{Log: auditlog.Log(h.config())}, params)
		}
		fleet, err := auditlog.OpenFleet(r.Context(), h.config())
		if err != nil {
			return reply, fmt.Errorf("the fleet's records are out of reach: %w", err)
		}
		defer fleet.Close()
		return handle(r.Context(), fleet, params)
	})
}

// endOf returns the last place, by which the page notices new records.
func endOf(ctx context.Context, archive story.Archive, _ url.Values) (uint64, error) {
	_, last, err := archive.Bounds(ctx, time.Now().AddDate(1, 0, 0))
	return last, err
}

func queryOf(params url.Values) (query story.Query, err error) {
	query = story.Query{Words: strings.Fields(params.Get("text")), Host: params.Get("host"), Agent: params.Get("agent"), Rule: params.Get("rule")}
	if len(query.Words) > story.MaxWords {
		return query, fmt.Errorf("a search may have %d words", story.MaxWords)
	}
	for name, moment := range map[string]*time.Time{"since": &query.Since, "until": &query.Until} {
		if text := params.Get(name); text != "" && moment.UnmarshalText([]byte(text)) != nil {
			return query, fmt.Errorf("%s is %.40q, which is no time", name, text)
		}
	}
	return query, nil
}

// number reads a parameter that the page itself sets. One that is missing is 0.
func number(params url.Values, name string) uint64 {
	value, _ := strconv.ParseUint(params.Get(name), 10, 63)
	return value
}

// progress says how far a walk has come. A call that goes on with it passes End back.
type progress struct {
	End     uint64    `json:"end"`
	Reached time.Time `json:"reached,omitzero"`
	Damaged int       `json:"damaged"`
	Done    bool      `json:"done"`
}

type historyPage struct {
	progress
	Stories []storyRow `json:"stories"`
}

// listing is a walk with the matches that it has yet to hand out.
type listing struct {
	story.Walk
	ready []*story.Story
	// passed counts the matches before those.
	passed uint64
}

// list returns the matches after the first skip. A listing that is no longer
// parked is made again from the same end, so a page never repeats or misses one.
func (h *historian) list(ctx context.Context, archive story.Archive, params url.Values) (historyPage, error) {
	query, err := queryOf(params)
	if err != nil {
		return historyPage{}, err
	}
	wanted, known := story.Kinds[params.Get("outcome")]
	if params.Get("outcome") == "" {
		wanted = func(s *story.Story) bool { return s.Decision != story.Change }
	} else if !known {
		return historyPage{}, fmt.Errorf("there is no outcome %.40q", params.Get("outcome"))
	}
	l, skip := h.listings.take(params), number(params, "skip")
	if l == nil {
		l = &listing{Walk: story.Walk{Query: query, End: number(params, "end")}}
	}
	for deadline := time.Now().Add(h.patience); !l.Done && len(l.ready) < storiesPerPage; {
		stories, err := l.Step(ctx, archive)
		if err != nil {
			return historyPage{}, err
		}
		for _, s := range stories {
			if !wanted(s) {
				continue
			} else if l.passed < skip {
				l.passed++
			} else {
				l.ready = append(l.ready, s)
			}
		}
		if time.Now().After(deadline) {
			break
		}
	}
	shown := l.ready[:min(len(l.ready), storiesPerPage)]
	l.ready, l.passed = l.ready[len(shown):], l.passed+uint64(len(shown))
	page := historyPage{progress{l.End, l.Reached, l.Damaged, l.Done && len(l.ready) == 0}, []storyRow{}}
	kept := undo.Open(h.config())
	for _, s := range shown {
		row := rowOf(s)
		for _, id := range []string{s.ID, s.Run.RequestID} {
			if params.Get("source") != "fleet" && kept.Has(id) {
				row.Changes = id
			}
		}
		page.Stories = append(page.Stories, row)
	}
	if !page.Done {
		params.Set("end", fmt.Sprint(l.End))
		params.Set("skip", fmt.Sprint(skip+uint64(len(shown))))
		h.listings.park(params, l)
	}
	return page, nil
}

// parking keeps the last few unfinished walks, each for the call that will go on with it.
type parking[T any] struct {
	mutex  sync.Mutex
	parked []parked[T]
}

type parked[T any] struct {
	call string
	walk *T
}

func (p *parking[T]) park(next url.Values, walk *T) {
	const room = 6
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.parked = append(p.parked, parked[T]{next.Encode(), walk})
	p.parked = slices.Delete(p.parked, 0, max(0, len(p.parked)-room))
}

// take returns nil if no walk waits for the call.
func (p *parking[T]) take(params url.Values) *T {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	at := slices.IndexFunc(p.parked, func(one parked[T]) bool { return one.call == params.Encode() })
	if at < 0 {
		return nil
	}
	walk := p.parked[at].walk
	p.parked = slices.Delete(p.parked, at, at+1)
	return walk
}
