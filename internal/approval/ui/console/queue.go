package console

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/approver"
	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

func (c *Console) queueRoutes(mux *http.ServeMux) {
	mux.Handle("GET /api/pulse", answer(c.pulse))
	mux.Handle("GET /api/queue", answer(c.listQueue))
	mux.Handle("GET /api/queue/all", answer(c.listMatches))
	mux.Handle("POST /api/queue/deny", answer(c.denyMany))
	mux.Handle("GET /api/requests/{id}", answer(c.showRequest))
	mux.Handle("GET /api/requests/{id}/files/{index}", answer(c.showScript))
	mux.Handle("POST /api/requests/{id}/vote", answer(c.vote))
	mux.Handle("POST /api/requests/{id}/lift", answer(c.lift))
}

const rowsPerPage = 50

// queuePage is a page of the requests that pass a filter, oldest first.
type queuePage struct {
	Total    int        `json:"total"`
	Matching int        `json:"matching"`
	From     int        `json:"from"`
	PerPage  int        `json:"perPage"`
	Rows     []queueRow `json:"rows"`
	Ended    []queueRow `json:"ended"`
	// Selected is the request that the query names, if it is on the board. Previous and Next are the ids beside its place.
	Selected *queueRow `json:"selected"`
	Previous string    `json:"previous"`
	Next     string    `json:"next"`
	// Rules and Agents are the choices for a filter.
	Rules  []queueChoice `json:"rules"`
	Agents []queueChoice `json:"agents"`
}

type queueChoice struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

func (c *Console) listQueue(r *http.Request) (queuePage, error) {
	return c.board.page(r.URL.Query(), c.Approver.Seat()), nil
}

// page starts at the query's "from" or, without one, is the page that holds its "id".
func (b *board) page(query url.Values, seat approver.Seat) queuePage {
	now, selected := b.snapshot(), b.find(query.Get("id"))
	matches := filterQueue(now.pending, query, seat)
	page := queuePage{Total: len(now.pending), Matching: len(matches), PerPage: rowsPerPage, Ended: queueRows(now.ended, seat)}
	at, listed := 0, false
	if selected != nil {
		page.Selected = new(queueRowOf(selected, seat))
		at, listed = placeIn(matches, selected.place)
	}
	if at > 0 {
		page.Previous = matches[at-1].Request.ID
	}
	if later := matches[at:]; listed && len(later) > 1 {
		page.Next = later[1].Request.ID
	} else if !listed && len(later) > 0 {
		page.Next = later[0].Request.ID
	}
	if from, err := strconv.Atoi(query.Get("from")); err == nil {
		at = from
	}
	page.From = max(0, min(at, len(matches)-1)) / rowsPerPage * rowsPerPage
	page.Rows = queueRows(matches[page.From:min(len(matches), page.From+rowsPerPage)], seat)
	page.Rules, page.Agents = queueChoices(now.pending, askingRules), queueChoices(now.pending, askingAgent)
	return page
}

func filterQueue(items []*boardItem, query url.Values, seat approver.Seat) []*boardItem {
	words, rule, agent, show := strings.Fields(strings.ToLower(query.Get("text"))), query.Get("rule"), query.Get("agent"), query.Get("show")
	return slices.DeleteFunc(slices.Clone(items), func(one *boardItem) bool {
		return slices.ContainsFunc(words, func(word string) bool { return !one.has(word) }) ||
			rule != "" && !slices.Contains(askingRules(one.Request), rule) ||
			agent != "" && !slices.Contains(askingAgent(one.Request), agent) ||
			show == "mine" && !seat.Standing(one.Entry).CanApprove ||
			show == "waiting" && card.CallerLeft(one.Entry) ||
			show == "left" && !card.CallerLeft(one.Entry)
	})
}

func askingRules(request *broker.Request) (rules []string) {
	for _, finding := range request.Findings {
		if rule := safetext.Line(finding.Rule); !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

func askingAgent(request *broker.Request) []string {
	return []string{cmp.Or(safetext.Line(request.Requester.Agent), "(none)")}
}

// queueChoices returns the commonest names, in alphabetical order. Search finds the rest.
func queueChoices(items []*boardItem, namesOf func(*broker.Request) []string) []queueChoice {
	const maxChoices = 100
	counts, choices := map[string]int{}, []queueChoice{}
	for _, one := range items {
		for _, name := range namesOf(one.Request) {
			counts[name]++
		}
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	for _, name := range slices.Sorted(slices.Values(names[:min(len(names), maxChoices)])) {
		choices = append(choices, queueChoice{name, counts[name]})
	}
	return choices
}

// queueRow is a request in a list. All its text is escaped.
type queueRow struct {
	card.Summary
	approver.Standing
	Revision int          `json:"revision"`
	State    broker.State `json:"state"`
	// Folder is the last part of the directory.
	Folder  string `json:"folder"`
	Grave   bool   `json:"grave"`
	Refused bool   `json:"refused"`
	// Have and Quorum are the progress of the requirement that is furthest from met.
	Have   int `json:"have"`
	Quorum int `json:"quorum"`
	ending
}

func queueRowOf(one *boardItem, seat approver.Seat) queueRow {
	request := one.Request
	result := queueRow{
		Summary: card.Summarize(one.Entry, seat.Roster), Revision: one.revision, State: one.Status.State, ending: endingOf(one.Entry),
		Folder: safetext.Line(path.Base(request.Cwd)), Refused: request.Refused != nil,
		Grave: slices.ContainsFunc(request.Stakes, func(stake broker.Stake) bool { return stake.Grave }),
	}
	if result.State != broker.Pending {
		return result
	}
	result.Standing = seat.Standing(one.Entry)
	for _, progress := range seat.Roster.Tally(one.Entry, one.Status.Votes, one.Status.Updated).Progress {
		if progress.Missing > result.Quorum-result.Have {
			result.Have, result.Quorum = progress.Quorum-progress.Missing, progress.Quorum
		}
	}
	return result
}

func queueRows(items []*boardItem, seat approver.Seat) []queueRow {
	rows := make([]queueRow, len(items))
	for i, one := range items {
		rows[i] = queueRowOf(one, seat)
		shared := 0
		for _, other := range items[max(0, i-1):min(len(items), i+2)] {
			shared = max(shared, sharedStart(one.Request.Command, other.Request.Command))
		}
		rows[i].Title = cmp.Or(distinctTitle(one.Request.Command, shared), rows[i].Title)
	}
	return rows
}

// sharedStart counts the bytes before two commands differ. It is 0 if they never do.
func sharedStart(a, b string) (length int) {
	if a == b {
		return 0
	}
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

// distinctTitle skips most of a long start that a command shares with its neighbour, which would fill the row.
func distinctTitle(command string, shared int) string {
	const head, lead, tail = 22, 16, 120
	if shared <= head+lead && !strings.Contains(command[:shared], "\n") {
		return ""
	}
	start := max(shared-lead, 0)
	if space := strings.LastIndexAny(command[start:shared], " \n"); space >= 0 {
		start += space + 1
	}
	part := func(text string, limit int) string {
		line, _, _ := strings.Cut(text[:min(len(text), limit)], "\n")
		return safetext.Line(strings.ToValidUTF8(line, "")) // a cut may split a character
	}
	end := min(head, start)
	if space := strings.LastIndexByte(command[:min(end+1, start)], ' '); space > 0 {
		end = space
	}
	title := part(command, end) + " … " + part(command[start:], tail)
	if rest := strings.TrimSpace(command[start:]); len(rest) > tail || strings.Contains(rest, "\n") {
		title += " …"
	}
	return title
}

// reference names the very request that a page has listed.
type reference struct {
	ID     string `json:"id"`
	Digest string `json:"digest"`
}

// listMatches returns all that pass a filter now and that the approver may deny,
// so that a denial of them meets no request that arrives later.
func (c *Console) listMatches(r *http.Request) ([]reference, error) {
	seat, references := c.Approver.Seat(), []reference{}
	for _, one := range filterQueue(c.board.snapshot().pending, r.URL.Query(), seat) {
		if seat.Standing(one.Entry).CanDeny {
			references = append(references, reference{one.Request.ID, one.Status.Digest})
		}
	}
	return references, nil
}
