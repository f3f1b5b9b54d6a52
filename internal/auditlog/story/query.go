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
	// Words must each be somewhere in the story: in a command, an id, a directory, a name or a reason.
	Words             []string
	Host, Agent, Rule string
}

// search returns a bit for each word that the record holds.
func (q Query) search(r *audit.Record) (found uint64) {
	if len(q.Words) == 0 {
		return 0
	}
	texts := []string{r.Command, r.RequestID, r.ApprovalID, r.JobID, r.Session, r.Description, r.Cwd, r.Reason, r.Scope}
	text := strings.ToLower(strings.Join(slices.Concat(texts, r.By, r.Grants, r.Secrets), "\n"))
	for i, word := range q.Words {
		if strings.Contains(text, strings.ToLower(word)) {
			found |= 1 << i
		}
	}
	return found
}

func (q Query) matches(s *Story) bool {
	has := func(text, part string) bool {
		return part == "" || strings.Contains(strings.ToLower(text), strings.ToLower(part))
	}
	return !s.Last.Before(q.Since) && (q.Until.IsZero() || s.Time.Before(q.Until)) && s.found == 1<<len(q.Words)-1 &&
		has(s.Host, q.Host) && has(s.Agent, q.Agent) &&
		(q.Rule == "" || slices.ContainsFunc(s.Rules, func(rule string) bool { return has(rule, q.Rule) }))
}
