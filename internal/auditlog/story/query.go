package story

import (
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/audit"
)

// Period is a stretch of time. Since is in it and Until is not; either may be zero.
type Period struct{ Since, Until time.Time }

// Has reports whether a moment is known and lies in the period.
func (p Period) Has(t time.Time) bool {
	return !t.IsZero() && !t.Before(p.Since) && (p.Until.IsZero() || t.Before(p.Until))
}

// Kinds are the sorts of story that a query can name. One story may be of several.
var Kinds = map[string]func(*Story) bool{
	"allowed": func(s *Story) bool { return s.Decision == Allowed },
	"granted": func(s *Story) bool { return s.Decision == Granted },
	"prompted": func(s *Story) bool {
		return slices.ContainsFunc(s.Prompts, func(p Prompt) bool { return !p.Automatic })
	},
	"approved": func(s *Story) bool {
		return s.Decision == Approved && !s.ApprovedByMachine() ||
			slices.ContainsFunc(s.Prompts, func(p Prompt) bool { return p.State == "approved" && !p.Automatic })
	},
	"automatic": (*Story).Reviewed,
	"host":      func(s *Story) bool { return s.Decision == LeftToHost },
	"waiting":   func(s *Story) bool { return s.Unanswered(time.Now()) },
	"deny":      func(s *Story) bool { return s.Decision == Denied || s.Gate.Denied || s.RefusedByPerson() },
	"policy":    func(s *Story) bool { return s.Decision == Denied },
	"person":    (*Story).RefusedByPerson,
	"gate":      func(s *Story) bool { return s.Gate.Stopped > 0 },
	"failed": func(s *Story) bool {
		return s.Decision == Failed || s.Decision == Unasked || s.Run.Failure+s.Run.Signal != "" || s.Run.ExitCode != nil && *s.Run.ExitCode != 0
	},
	"changes": func(s *Story) bool { return s.Decision == Change },
}

// MaxWords is how many words a search may have.
const MaxWords = 64

// Query selects stories. Its zero value selects all. Texts match in any case and in part.
type Query struct {
	// Period selects the stories that were under way in it.
	Period
	// Words must each be somewhere in the story: in a command, a directory, a name or a reason, or at the start of an id.
	Words             []string
	Host, Agent, Rule string
}

// search returns a bit for each word that the record holds.
func (q Query) search(r *audit.Record) (found uint64) {
	if len(q.Words) == 0 {
		return 0
	}
	texts := []string{r.Command, r.Description, r.Cwd, r.Reason, r.Scope}
	text := strings.ToLower(strings.Join(slices.Concat(texts, r.By, r.Secrets), "\n"))
	ids := append([]string{r.RequestID, r.ApprovalID, r.JobID, r.Session}, r.Grants...)
	for i, word := range q.Words {
		if strings.Contains(text, strings.ToLower(word)) || NamesID(word, ids...) {
			found |= 1 << i
		}
	}
	return found
}

// NamesID reports whether a word of a search is one of the ids, or the start of one.
// Ids are random, so a shorter word, such as "27" or "db", would be found in many by chance.
func NamesID(word string, ids ...string) bool {
	const shortest = 4
	return slices.ContainsFunc(ids, func(id string) bool {
		if len(word) >= shortest {
			id = id[:min(len(id), len(word))]
		}
		return strings.EqualFold(id, word)
	})
}

func (q Query) matches(s *Story) bool {
	has := func(text, part string) bool {
		return part == "" || strings.Contains(strings.ToLower(text), strings.ToLower(part))
	}
	return !s.Last.Before(q.Since) && (q.Until.IsZero() || s.Time.Before(q.Until)) && s.found == 1<<len(q.Words)-1 &&
		has(s.Host, q.Host) && has(s.Agent, q.Agent) &&
		(q.Rule == "" || slices.ContainsFunc(s.Rules, func(rule string) bool { return has(rule, q.Rule) }))
}
