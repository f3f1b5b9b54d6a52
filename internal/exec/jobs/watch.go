package jobs

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
)

const (
	maxMatchedLine = 8 << 10
	// excerptLength is how many characters of output an event carries.
	excerptLength = 400
	matchBurst    = 5
)

// lineMatcher is a writer of clean text that reports each line that holds one
// of the texts, once, without waiting for the line's end.
type lineMatcher struct {
	texts    []string
	found    func(text, line string)
	line     []byte
	reported bool
}

func (m *lineMatcher) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		m.line = append(m.line, piece...)
		at := slices.IndexFunc(m.texts, func(text string) bool { return bytes.Contains(m.line, []byte(text)) })
		if at >= 0 && !m.reported {
			m.reported = true
			m.found(m.texts[at], strings.ToValidUTF8(strings.TrimSuffix(string(m.line), "\n"), ""))
		}
		if piece[len(piece)-1] == '\n' {
			m.line, m.reported = m.line[:0], false
		} else if extra := len(m.line) - maxMatchedLine; extra > 0 {
			m.line = m.line[:copy(m.line, m.line[extra:])]
		}
	}
	return len(data), nil
}

// Event is a message on guardexec.job.<id>.<event>.
type Event struct {
	Version int `json:"v"`
	// Event is "match" or "exit", or for a job that must be approved "pending" and "started".
	Event   string    `json:"event"`
	JobID   string    `json:"jobId"`
	Session string    `json:"session"`
	Time    time.Time `json:"time"`
	// ApprovalID is set if the job had to wait for a person.
	ApprovalID string `json:"approvalId,omitempty"`
	// Watch is the text that Line holds. Suppressed counts the matches since
	// the last event that the rate limit left out.
	Watch      string `json:"watch,omitempty"`
	Line       string `json:"line,omitempty"`
	Suppressed int    `json:"suppressed,omitempty"`
	// The rest comes with an exit. Output is the end of the log.
	Status   string `json:"status,omitempty"`
	ExitCode *int   `json:"exitCode,omitempty"`
	Output   string `json:"output,omitempty"`
}

// announcer publishes a job's events if NATS is there, and never holds the job up.
type announcer struct {
	job        Job
	events     chan Event
	done       chan struct{}
	limit      *rate.Limiter
	suppressed int
}

func newAnnouncer(settings *config.Config, job Job) *announcer {
	a := &announcer{
		job: job, events: make(chan Event, 4*matchBurst), done: make(chan struct{}), limit: rate.NewLimiter(rate.Every(time.Second), matchBurst),
	}
	go func() {
		defer close(a.done)
		for event := range a.events {
			// A node's output is for its requester alone, not for all who hold the node's login.
			if len(identity.RequestersOf(settings, job.Agent)) > 0 {
				event.Line, event.Output = "", ""
			}
			publish(settings, event)
		}
	}()
	return a
}

func (a *announcer) match(text, line string) {
	if !a.limit.Allow() {
		a.suppressed++
		return
	}
	if runes := []rune(line); len(runes) > excerptLength {
		line = string(runes[:excerptLength])
	}
	a.send(Event{Event: "match", Watch: text, Line: tokenmask.Value(line)})
}

func (a *announcer) send(event Event) {
	event.Version, event.JobID, event.Session, event.Time = formatVersion, a.job.ID, a.job.Session, time.Now().UTC()
	if a.job.Approval != nil {
		event.ApprovalID = a.job.Approval.ID
	}
	event.Suppressed, a.suppressed = a.suppressed, 0
	select {
	case a.events <- event:
	default:
		a.suppressed += 1 + event.Suppressed
	}
}

// exit sends the last event and waits, for a while, until all are out.
func (a *announcer) exit(outcome Outcome, output string) {
	runes := []rune(tokenmask.Value(output))
	a.send(Event{Event: "exit", Status: outcome.Status, ExitCode: outcome.ExitCode, Output: string(runes[max(0, len(runes)-excerptLength):])})
	close(a.events)
	select {
	case <-a.done:
	case <-time.After(15 * time.Second):
	}
}

// publish connects for each event: an open connection would keep an idle service alive.
func publish(settings *config.Config, event Event) {
	conn, err := service.ConnectIfRunning(context.Background(), settings, service.Requester)
	if err != nil {
		return
	}
	defer conn.Close()
	send := func(prefix string) {
		if data, err := json.Marshal(event); err == nil {
			_ = conn.Publish(prefix+".job."+event.JobID+"."+event.Event, data) // events are best effort; the log has everything
		}
	}
	// On a shared NATS every machine hears the common subjects, and only this login its inbox.
	if settings.NATS.External() {
		send(conn.Opts.InboxPrefix)
		event.Watch, event.Line, event.Output = "", "", ""
	}
	send("guardexec")
	_ = conn.FlushTimeout(2 * time.Second)
}
