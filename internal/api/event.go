package api

import "github.com/guardexec/guardexec/policy"

// EventType is guardexec.EventType.
type EventType string

// The types of event.
const (
	EventDecision EventType = "decision"
	EventPending  EventType = "pending"
	EventProgress EventType = "progress"
	EventResolved EventType = "resolved"
	EventWarning  EventType = "warning"
	EventStarted  EventType = "started"
	EventOutput   EventType = "output"
)

// Event is guardexec.Event. The event that holds the result is the front door's to make.
type Event struct {
	Type     EventType        `json:"type"`
	ID       string           `json:"id"`
	Decision *policy.Decision `json:"decision,omitempty"`
	Approval *Approval        `json:"approval,omitempty"`
	Message  string           `json:"message,omitempty"`
	PID      int              `json:"pid,omitempty"`
	Stream   string           `json:"stream,omitempty"`
	Data     string           `json:"data,omitempty"`
}
