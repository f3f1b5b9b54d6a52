// Package story folds audit records into one story for each request, and counts them.
//
// A retry that joins, redeems or repeats an approval belongs to the story of the
// request that asked. A prompt is a question that was put to somebody: a request
// to the approvers, or one left to the agent's own prompt. A retry is none, and
// neither is a run on a grant. What an automatic reviewer approved is counted apart.
//
// [Fold] reads any history from its start, and a [Walk] reads an [Archive] from
// its end. The memory of neither grows with the history.
package story

import (
	"cmp"
	"slices"
	"time"

	"github.com/guardexec/guardexec/audit"
)

// Decision says what settled whether a request may run.
type Decision string

// The decisions.
const (
	Allowed  Decision = "allowed"
	Granted  Decision = "granted"
	Approved Decision = "approved"
	// LeftToHost means that the agent's own prompt decided. Only a reported run tells its answer.
	LeftToHost Decision = "host"
	Waiting    Decision = "waiting"
	// Denied is the policy's no, and Refused a person's.
	Denied    Decision = "denied"
	Refused   Decision = "refused"
	Expired   Decision = "expired"
	Cancelled Decision = "cancelled"
	// Stale means that what was approved was no longer what would run.
	Stale Decision = "stale"
	// Unasked means that it needed an approval and no broker could be reached.
	Unasked Decision = "unasked"
	// Failed is one of guardexec's own errors.
	Failed Decision = "failed"
	// Unjudged is a run that its caller reported without having asked.
	Unjudged Decision = "unjudged"
	// Change is no request, but a record of its own, as of a grant or a policy.
	Change Decision = "change"
)

// Story is all that came of one request. Its texts are cut short and not escaped.
type Story struct {
	Opening
	Ruling
	// Begun is false if the record that began it was not among those read.
	Begun bool
	// Relayed is set if it was sent to a node whose own story of it was read too, and counts as the request.
	Relayed bool
	// Last is the time of its newest record.
	Last time.Time
	// Calls counts the times that it was sent and answered.
	Calls int
	// Rules names the rules that asked or denied, at the gate too.
	Rules   []string
	Prompts []Prompt
	Run     Run
	Gate    Gate
	// Places holds where its first and last records are, in order, and Records counts them all.
	Places  []uint64
	Records int

	// keys are the ids by which later records find it.
	keys []key
	// awaits is an approval that a program in it met at the gate, until it is known whether another run asked for that.
	awaits key
	// sentAs is its id on the node that it was sent to.
	sentAs string
	// found has a bit for each word of the search that some record holds.
	found uint64
}

// Opening is what was asked for, and by whom.
type Opening struct {
	ID                         string
	Time                       time.Time
	Event                      audit.Event
	Host, User, Agent, Session string
	Command                    string
	// Clipped is set if Command is only the start of the command.
	Clipped bool
}

// Ruling is the decision with those who made it.
type Ruling struct {
	Decision Decision
	// ApprovalID is the approval that it rests on or waits for.
	ApprovalID string
	By, Grants []string
	Reason     string

	// Of two rulings the one of the later stage stands, and then the later one.
	stage int
	place uint64
}

// Prompt is one question.
type Prompt struct {
	// ApprovalID is empty for the agent's own prompt.
	ApprovalID string
	// Asked is zero if only the answer was read, and Resolved while there is none.
	Asked, Expires, Resolved time.Time
	Rules                    []string
	// State is that of [audit.Record].
	State string
	// Automatic is set if an automatic reviewer approved, so that no person was needed.
	Automatic bool
}

// Run is what is known of the command's execution.
type Run struct {
	// RequestID is the call that ran, which may be a retry.
	RequestID       string
	Started, Ended  bool
	ExitCode        *int
	Signal, Failure string
	Took            time.Duration
}

// Gate is what the exec gate stopped while the command ran.
type Gate struct {
	// Stops holds the first of the Stopped programs.
	Stops   []Stop
	Stopped int
	// Denied is set if the policy or the gate itself stopped one, and Refused if a person did.
	Denied, Refused bool
}

// Stop is a program that the gate did not let start.
type Stop struct {
	Command string
	Ruling
}

const (
	maxRules = 64
	maxStops = 3
	// MaxPlaces is how many of its records a story can point to.
	MaxPlaces = 200
)

// absorb adds a later part of the same story.
func (s *Story) absorb(later *Story) {
	if !s.Begun && s.Command == "" && later.Command != "" {
		s.Opening = later.Opening
	}
	if cmp.Or(cmp.Compare(later.stage, s.stage), cmp.Compare(later.place, s.place)) > 0 {
		s.Ruling = later.Ruling
	}
	if later.Last.After(s.Last) {
		s.Last = later.Last
	}
	if later.Run.Ended || later.Run.Started && later.Run.RequestID != s.Run.RequestID {
		s.Run = later.Run
	}
	s.Calls, s.Records, s.found = s.Calls+later.Calls, s.Records+later.Records, s.found|later.found
	s.awaits, s.sentAs, s.Relayed = cmp.Or(s.awaits, later.awaits), cmp.Or(s.sentAs, later.sentAs), s.Relayed || later.Relayed
	for _, rule := range later.Rules {
		s.Rules = withRule(s.Rules, rule)
	}
	for _, prompt := range later.Prompts {
		s.addPrompt(prompt)
	}
	s.Gate = Gate{
		Stops:   append(s.Gate.Stops, later.Gate.Stops[:min(len(later.Gate.Stops), maxStops-len(s.Gate.Stops))]...),
		Stopped: s.Gate.Stopped + later.Gate.Stopped, Denied: s.Gate.Denied || later.Gate.Denied, Refused: s.Gate.Refused || later.Gate.Refused,
	}
	s.Places = append(s.Places, later.Places...)
	if slices.Sort(s.Places); len(s.Places) > MaxPlaces {
		s.Places = slices.Delete(s.Places, MaxPlaces/2, len(s.Places)-MaxPlaces/2)
	}
}

func (s *Story) addPrompt(prompt Prompt) {
	at := slices.IndexFunc(s.Prompts, func(known Prompt) bool { return known.ApprovalID == prompt.ApprovalID })
	if at < 0 {
		s.Prompts = append(s.Prompts, prompt)
	} else if prompt.State != "" {
		known := &s.Prompts[at]
		known.State, known.Resolved, known.Automatic = prompt.State, prompt.Resolved, prompt.Automatic
	}
}

func withRule(rules []string, rule string) []string {
	if len(rules) == maxRules || slices.Contains(rules, rule) {
		return rules
	}
	return append(rules, rule)
}

// IsRequest tells a request whose beginning was read from a change, or a loose end.
func (s *Story) IsRequest() bool { return s.Begun && s.Decision != Change }

// RefusedByPerson reports whether a person denied the request, or a program in it.
func (s *Story) RefusedByPerson() bool {
	return s.Decision == Refused || s.Gate.Refused || slices.ContainsFunc(s.Prompts, func(p Prompt) bool { return p.State == "denied" })
}

// Reviewed reports whether an automatic reviewer approved the request, or a program in it.
func (s *Story) Reviewed() bool {
	return slices.ContainsFunc(s.Prompts, func(p Prompt) bool { return p.Automatic })
}

// ApprovedByMachine reports whether the request's own approval is an automatic reviewer's.
func (s *Story) ApprovedByMachine() bool {
	return s.Decision == Approved && slices.ContainsFunc(s.Prompts, func(p Prompt) bool { return p.Automatic && p.ApprovalID == s.ApprovalID })
}

// Unanswered reports whether it, or a program in it, can still be approved.
func (s *Story) Unanswered(now time.Time) bool {
	return slices.ContainsFunc(s.Prompts, func(p Prompt) bool { return p.State == "" && now.Before(p.Expires) })
}
