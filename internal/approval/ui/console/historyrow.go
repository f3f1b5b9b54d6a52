package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/auditlog/story"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// storyRow is a story in short.
type storyRow struct {
	ID      string         `json:"id"`
	Time    time.Time      `json:"time"`
	Who     string         `json:"who"`
	Labels  []storyLabel   `json:"labels"`
	Command []card.Segment `json:"command"`
	// Clipped is set if the command goes on.
	Clipped bool     `json:"clipped"`
	Rules   []string `json:"rules"`
	// Sentences say what came of it.
	Sentences []string `json:"sentences"`
	// Places point to some or all of its Records.
	Places  []uint64 `json:"places"`
	Records int      `json:"records"`
	// Changes is the id under which undo keeps what it changed, if it does.
	Changes string `json:"changes"`
}

type storyLabel struct {
	Text string `json:"text"`
	// Tone is the class that colours it.
	Tone string `json:"tone"`
}

const approvedByMachine = "approved by a machine"

var decisionLabels = map[story.Decision]storyLabel{
	story.Allowed:    {"allowed", "allow"},
	story.Granted:    {"on a grant", "allow"},
	story.Approved:   {"approved", "allow"},
	story.LeftToHost: {"agent's prompt", "ask"},
	story.Waiting:    {"waiting", "ask"},
	story.Denied:     {"denied by policy", "deny"},
	story.Refused:    {"denied by a person", "deny"},
	story.Expired:    {"expired", "muted"},
	story.Cancelled:  {"cancelled", "muted"},
	story.Stale:      {"approval void", "muted"},
	story.Unasked:    {"nobody asked", "ask"},
	story.Failed:     {"error", "deny"},
	story.Unjudged:   {"never judged", "ask"},
}

func rowOf(s *story.Story) storyRow {
	const maxShown, maxLines = 400, 5
	row := storyRow{
		ID: safetext.Line(s.ID), Time: s.Time, Who: safetext.Line(cmp.Or(s.Agent, s.User, "someone") + " on " + s.Host),
		Labels: []storyLabel{}, Rules: []string{}, Sentences: []string{}, Places: s.Places, Records: s.Records,
	}
	lines := strings.SplitAfterN(strings.TrimRight(s.Command, "\n"), "\n", maxLines+1)
	shown := strings.TrimRight(fmt.Sprintf("%.*s", maxShown, strings.Join(lines[:min(len(lines), maxLines)], "")), "\n")
	row.Command, row.Clipped = card.Segments(shown, nil), s.Clipped || shown != strings.TrimRight(s.Command, "\n")

	ruling, unanswered := s.Ruling, s.Unanswered(time.Now())
	if ruling.Decision == story.Waiting && !unanswered && s.Begun {
		ruling.Decision = story.Expired // nothing was running to record it
	}
	if s.ApprovedByMachine() {
		row.Labels = append(row.Labels, storyLabel{approvedByMachine, "allow"})
	} else if label, known := decisionLabels[ruling.Decision]; known {
		row.Labels = append(row.Labels, label)
	} else if ruling.Decision == story.Change {
		row.Labels = append(row.Labels, storyLabel{safetext.Line(string(s.Event)), "muted"})
	}
	switch {
	case s.Gate.Denied || s.Gate.Refused:
		row.Labels = append(row.Labels, storyLabel{"denied at the gate", "deny"})
	case unanswered && ruling.Decision == story.Allowed:
		row.Labels = append(row.Labels, storyLabel{"waiting at the gate", "ask"})
	case s.Gate.Stopped > 0:
		row.Labels = append(row.Labels, storyLabel{"stopped at the gate", "ask"})
	}
	for _, rule := range s.Rules {
		row.Rules = append(row.Rules, safetext.Line(rule))
	}
	for _, sentence := range sentencesOf(s, ruling) {
		if sentence != "" {
			row.Sentences = append(row.Sentences, safetext.Line(strings.ToUpper(sentence[:1])+strings.TrimSuffix(sentence[1:], ".")+"."))
		}
	}
	return row
}

func sentencesOf(s *story.Story, ruling story.Ruling) (sentences []string) {
	add := func(holds bool, format string, args ...any) {
		if holds {
			sentences = append(sentences, fmt.Sprintf(format, args...))
		}
	}
	add(!s.Begun, "it began before the records that were read")
	add(ruling.Decision != story.Allowed, "%s", rulingInWords(ruling))
	for _, stop := range s.Gate.Stops {
		add(true, "the gate stopped “%s”", stop.Command)
		add(stop.Decision != story.Waiting, "%s", rulingInWords(stop.Ruling))
	}
	add(s.Gate.Stopped > len(s.Gate.Stops), "it stopped %d more", s.Gate.Stopped-len(s.Gate.Stops))
	for _, prompt := range s.Prompts {
		told := !prompt.Automatic && slices.ContainsFunc(s.Gate.Stops, func(stop story.Stop) bool {
			return stop.ApprovalID == prompt.ApprovalID && (stop.Decision == story.Approved || stop.Decision == story.Refused)
		})
		if prompt.ApprovalID != ruling.ApprovalID && !told {
			state := cmp.Or(prompt.State, "unanswered")
			if prompt.Automatic {
				state = approvedByMachine
			}
			add(true, "the gate's request %s is %s", prompt.ApprovalID, state)
		} else if prompt.State == "approved" || prompt.State == "denied" {
			add(!prompt.Asked.IsZero(), "answered in %s", roughly(prompt.Resolved.Sub(prompt.Asked)))
		}
	}
	add(s.Calls > 1, "sent %d times", s.Calls)
	return append(sentences, runInWords(s))
}

func rulingInWords(r story.Ruling) string {
	by, why := "", ""
	if len(r.By) > 0 {
		by = " by " + strings.Join(r.By, ", ")
	}
	if r.Reason != "" {
		why = ": " + strings.ReplaceAll(r.Reason, "\n", "; ")
	}
	request := "request " + r.ApprovalID
	switch r.Decision {
	case story.Allowed:
		return "allowed by policy"
	case story.Granted:
		if r.ApprovalID != "" {
			return request + " was approved" + by + " with the grant " + strings.Join(r.Grants, ", ")
		}
		return "nobody was asked, because of the grant " + strings.Join(r.Grants, ", ") + by
	case story.Approved:
		return request + " was approved" + by + why
	case story.Refused:
		return request + " was denied" + by + why
	case story.Cancelled:
		return request + " was cancelled" + by + why
	case story.LeftToHost:
		return "left to the agent's own prompt"
	case story.Waiting:
		return request + " has no answer yet"
	case story.Expired:
		return request + " expired unanswered"
	case story.Stale:
		return request + " was approved, but no longer held" + why
	case story.Denied:
		return "the policy denies it" + why
	case story.Unasked:
		return "it needed an approval, and nobody could be asked" + why
	case story.Failed:
		return "an error in guardexec" + why
	case story.Unjudged:
		return "its caller reported it without having asked"
	case story.Change:
		return "changed" + by + why
	}
	return ""
}

func runInWords(s *story.Story) string {
	run := s.Run
	switch {
	case run.Ended:
		text := "it ran"
		if run.Took > 0 {
			text += " for " + roughly(run.Took).String()
		}
		if how := cmp.Or(run.Failure, run.Signal); how != "" && how != "intercepted" { // the gate has its own sentence
			return text + ", and ended: " + how
		} else if run.ExitCode != nil {
			return fmt.Sprintf("%s, with exit %d", text, *run.ExitCode)
		}
		return text
	case run.Started:
		return "it started, and no end is recorded"
	case s.Decision == story.LeftToHost:
		return "no run was reported, so the answer is not known"
	case s.Decision == story.Approved:
		return "no run is recorded"
	}
	return ""
}

func roughly(took time.Duration) time.Duration {
	if took < time.Second {
		return took.Round(time.Millisecond)
	}
	return took.Round(time.Second)
}
