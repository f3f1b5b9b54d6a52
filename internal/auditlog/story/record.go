package story

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/audit"
)

const (
	maxCommand = 1 << 10
	maxText    = 300
	maxNames   = 16
)

// The stages of a ruling. What a retry is told never hides that the command has run.
const (
	stageAsked = iota + 1
	stageAnswered
	stageVoided
	stagePermitted
	stageAbandoned
)

// key is a request's or an approval's id. It holds within one log, since short ids repeat across a fleet.
type key struct {
	log, id  string
	approval bool
}

// partOf returns the story that one record tells by itself.
func partOf(r *audit.Record, place uint64) *Story {
	s := &Story{Last: r.Time, Places: []uint64{place}, Records: 1, Opening: Opening{
		ID: short(r.RequestID), Time: r.Time, Event: audit.Event(short(string(r.Event))),
		Host: short(r.Host), User: short(r.User), Agent: short(r.Agent), Session: short(r.Session),
	}}
	if r.RequestID == "" || r.Event == audit.UndoApplied {
		s.Ruling = rulingOf(r, Change, stagePermitted, place)
		s.Reason = short(cmp.Or(r.Scope, r.Reason, strings.Join(r.Secrets, ", "), r.Policy, r.Session))
		s.Begun = true
		return s
	}
	s.keys = []key{{log: short(r.Log), id: s.ID}}
	s.Rules, s.sentAs = rulesOf(r, "ask", "deny"), short(r.NodeRequestID)
	switch r.Event {
	case audit.ApprovalRequested:
		s.Prompts = []Prompt{{ApprovalID: short(r.ApprovalID), Asked: r.Time, Expires: r.Expires, Rules: rulesOf(r, "ask")}}
		s.keys = append(s.keys, key{short(r.Log), short(r.ApprovalID), true})
		if len(r.Parents) == 0 { // else the gate asks, within a request that has begun
			s.open(r, true)
			s.Ruling = rulingOf(r, Waiting, stageAsked, place)
		}
	case audit.ApprovalResolved:
		s.Prompts = []Prompt{{ApprovalID: short(r.ApprovalID), Resolved: r.Time, State: short(r.State), Automatic: r.Machine}}
		decision, stage := decisionOf(r)
		s.Ruling = rulingOf(r, decision, stage, place)
	case audit.CommandAllowed, audit.CommandBlocked:
		s.tellFate(r, place)
	case audit.ExecIntercepted:
		decision, stage := decisionOf(r)
		stop := Stop{Command: short(r.Command), Ruling: rulingOf(r, decision, stage, place)}
		if stage != stagePermitted {
			s.Gate = Gate{Stops: []Stop{stop}, Stopped: 1, Denied: decision == Denied || decision == Failed, Refused: decision == Refused}
		}
		if stop.ApprovalID != "" {
			s.awaits = key{short(r.Log), stop.ApprovalID, true}
		}
	case audit.ExecStarted:
		s.Run = Run{RequestID: s.ID, Started: true}
	case audit.ExecFinished:
		s.Run = Run{
			RequestID: s.ID, Started: true, Ended: true, ExitCode: r.ExitCode, Signal: short(r.Signal), Failure: short(r.Failure),
			Took: time.Duration(r.DurationMs) * time.Millisecond,
		}
		if r.Command != "" && r.JobID == "" {
			s.open(r, true)
			s.Ruling = rulingOf(r, Unjudged, stageAsked, place)
		}
	}
	return s
}

// tellFate takes in the record of what a call was told.
func (s *Story) tellFate(r *audit.Record, place uint64) {
	decision, stage := decisionOf(r)
	if r.Failure != "" { // a job was killed while it waited, and its approval may yet serve a retry
		s.Ruling = rulingOf(r, Failed, stageAnswered, place)
		return
	} else if r.Command == "" && r.Verdict == "" { // it never started after all, or could not even be read
		s.Ruling, s.Begun = rulingOf(r, Failed, stageAbandoned, place), true
		return
	}
	s.Ruling, s.Calls = rulingOf(r, decision, stage, place), 1
	s.open(r, s.ApprovalID == "")
	if s.ApprovalID != "" {
		s.keys = append(s.keys, key{short(r.Log), s.ApprovalID, true})
	}
	if decision == LeftToHost {
		s.Prompts = []Prompt{{Asked: r.Time, Rules: rulesOf(r, "ask")}}
	}
}

func (s *Story) open(r *audit.Record, begins bool) {
	s.Command, s.Clipped, s.Begun = clip(r.Command, maxCommand), len(r.Command) > maxCommand, begins
}

// DecisionOf reads a record that answers a call, a program at the gate or an approval.
func DecisionOf(r *audit.Record) Decision {
	decision, _ := decisionOf(r)
	return decision
}

func decisionOf(r *audit.Record) (decision Decision, stage int) {
	permitted := r.Event == audit.CommandAllowed || r.Status == "authorized"
	switch {
	case permitted && r.State == "granted":
		return Granted, stagePermitted
	case permitted && r.ApprovalID != "":
		return Approved, stagePermitted
	case permitted:
		return Allowed, stagePermitted
	case r.Status == "error", r.Failure != "":
		return Failed, stageAnswered
	case r.Verdict == "deny":
		return Denied, stageVoided
	case r.State == "stale":
		return Stale, stageVoided
	case r.State == "approved", r.State == "spent":
		return Approved, stageAnswered
	case r.State == "denied":
		return Refused, stageAnswered
	case r.State == "expired":
		return Expired, stageAnswered
	case r.State == "cancelled":
		return Cancelled, stageAnswered
	case r.ApprovalID != "":
		return Waiting, stageAsked
	case r.Event == audit.CommandBlocked && r.Reason == "" && !slices.ContainsFunc(r.Findings, namesApprovers):
		return LeftToHost, stageAsked
	}
	return Unasked, stageAsked
}

// namesApprovers reports a finding that an agent's own prompt cannot answer.
func namesApprovers(f audit.Finding) bool { return f.Quorum > 1 || len(f.Approvers) > 0 }

func rulingOf(r *audit.Record, decision Decision, stage int, place uint64) Ruling {
	ruling := Ruling{Decision: decision, By: shortList(r.By), Grants: shortList(r.Grants), Reason: short(r.Reason), stage: stage, place: place}
	// A granted call has its grant's id here, unless it takes up the approval that made the grant.
	if !slices.Contains(r.Grants, r.ApprovalID) {
		ruling.ApprovalID = short(r.ApprovalID)
	}
	if decision == Denied && len(r.Findings) > 0 {
		ruling.Reason = short(r.Findings[0].Reason)
	}
	return ruling
}

func rulesOf(r *audit.Record, verdicts ...string) (rules []string) {
	for _, finding := range r.Findings {
		if slices.Contains(verdicts, finding.Verdict) {
			rules = withRule(rules, short(finding.Rule))
		}
	}
	return rules
}

func short(text string) string {
	if len(text) > maxText {
		return clip(text, maxText) + "…"
	}
	return text
}

func shortList(texts []string) (list []string) {
	for _, text := range texts[:min(len(texts), maxNames)] {
		list = append(list, short(text))
	}
	return list
}

// clip copies the start of a long text, so that the rest can be freed.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.Clone(strings.ToValidUTF8(text[:limit], ""))
}

// WithoutInput takes the policy's input out of each line. That is most of a log's bytes,
// and so of the time to decode it, and no story needs it.
func WithoutInput(lines audit.Lines) audit.Lines {
	return func(yield func(audit.Line, error) bool) {
		var lean []byte
		for line, err := range lines {
			if start := bytes.Index(line.Data, []byte(`,"input":{`)); start >= 0 {
				if length := bytes.LastIndex(line.Data[start:], []byte(`},"status":"`)); length >= 0 {
					// A rule's metadata may have such a key too; cutting there leaves brackets open.
					if lean = append(append(lean[:0], line.Data[:start]...), line.Data[start+length+1:]...); json.Valid(lean) {
						line.Data = lean
					}
				}
			}
			if !yield(line, err) {
				return
			}
		}
	}
}
