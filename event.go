package guardexec

import "github.com/guardexec/guardexec/internal/api"

// EventType says what an Event reports.
type EventType string

// The types of event, in the order in which they can occur.
const (
	EventDecision EventType = "decision"
	EventPending  EventType = "pending"
	EventProgress EventType = "progress"
	EventResolved EventType = "resolved"
	EventWarning  EventType = "warning"
	EventStarted  EventType = "started"
	EventOutput   EventType = "output"
	EventResult   EventType = "result"
)

// Event is a step in the life of a request. Only the fields of its type are set.
type Event struct {
	Type EventType `json:"type"`
	// ID is the request's, as in its Result.
	ID       string    `json:"id"`
	Decision *Decision `json:"decision,omitempty"`
	// Approval and Message, for a person, come with EventPending, with EventProgress
	// (one for each person who approves) and with EventResolved. EventWarning
	// has a Message that should not wait for the result.
	Approval *Approval `json:"approval,omitempty"`
	Message  string    `json:"message,omitempty"`
	PID      int       `json:"pid,omitempty"`
	// Stream ("stdout" or "stderr") and Data come with EventOutput.
	Stream string  `json:"stream,omitempty"`
	Data   string  `json:"data,omitempty"`
	Result *Result `json:"result,omitempty"`
}

// listener gives a caller's callback the pipeline's events. It is nil if the callback is.
func listener(onEvent func(Event)) func(api.Event) {
	if onEvent == nil {
		return nil
	}
	return func(e api.Event) {
		onEvent(Event{
			Type: EventType(e.Type), ID: e.ID, Decision: e.Decision, Approval: (*Approval)(e.Approval),
			Message: e.Message, PID: e.PID, Stream: e.Stream, Data: e.Data,
		})
	}
}
