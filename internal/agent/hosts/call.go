package hosts

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Object is a JSON object whose members are read by their exact names.
//
// Decoding into a struct would ignore letter case. The model writes a tool's
// arguments, so it could show the hook "Command" and have the host run "command".
type Object map[string]json.RawMessage

// Has reports whether a member is there and is not null.
func (o Object) Has(name string) bool { return o[name] != nil && string(o[name]) != "null" }

// Text returns a member that decides what happens. It is empty if it is absent.
func (o Object) Text(name string) (text string, err error) {
	if o.Has(name) && json.Unmarshal(o[name], &text) != nil {
		return "", fmt.Errorf("%s in the payload is not a string", name)
	}
	return text, nil
}

// Optional returns a member that only informs, or the zero value if it is
// absent or of another type.
func Optional[T any](o Object, name string) T {
	var value, zero T
	if json.Unmarshal(o[name], &value) != nil {
		return zero
	}
	return value
}

// Call is one use of a tool, as any host reports it.
type Call struct {
	Event, Tool, Session string
	// ID, and Dir, where the agent is, are empty if the host does not say.
	ID, Dir string
	// Project, if set, is the directory that the host works in, and Roots are the others that the user has opened.
	Project string
	Roots   []string
	Input   Object
	// payload has what only one host sends.
	payload Object
}

func (c *Call) inRoots(roots []string) {
	if len(roots) > 0 {
		c.Project, c.Roots = roots[0], roots[1:]
	}
}

// bareInput is the name given to arguments that are not an object.
const bareInput = "input"

// inputOf reads arguments that may be an object, an object's JSON in a string, or a bare value.
func inputOf(value json.RawMessage) Object {
	var input Object
	var text string
	if json.Unmarshal(value, &input) == nil || json.Unmarshal(value, &text) == nil && json.Unmarshal([]byte(text), &input) == nil {
		return input
	}
	return Object{bareInput: value}
}

func encoded[T string | Object](value T) json.RawMessage {
	data, _ := json.Marshal(value) // these always encode
	return data
}

// Outcome is how a command ended, by the host's word.
type Outcome struct {
	ExitCode *int
	Aborted  bool
	Duration time.Duration
}

// Payload returns the least that the host sends before it runs a command.
func (h Host) Payload(session, command string) []byte {
	shell := h.Tools[0]
	data, _ := json.Marshal(h.Sample(Call{Event: h.Before, Tool: shell.Name, Session: session, Input: Object{shell.Subject: encoded(command)}})) // samples always encode
	return data
}

// readFlat reads the payload that Claude Code began and others copied.
func readFlat(payload Object) (Call, error) {
	c := Call{
		Session: Optional[string](payload, "session_id"), ID: Optional[string](payload, "tool_use_id"),
		Input: Optional[Object](payload, "tool_input"), payload: payload,
	}
	var errs [3]error
	c.Event, errs[0] = payload.Text("hook_event_name")
	c.Tool, errs[1] = payload.Text("tool_name")
	c.Dir, errs[2] = payload.Text("cwd")
	return c, errors.Join(errs[:]...)
}

func sampleFlat(c Call) any {
	return struct {
		Event   string `json:"hook_event_name"`
		Session string `json:"session_id"`
		Tool    string `json:"tool_name"`
		Input   Object `json:"tool_input"`
	}{c.Event, c.Session, c.Tool, c.Input}
}

// flatOutcome is the part of an outcome that all such payloads give.
func flatOutcome(c Call) Outcome {
	return Outcome{Duration: time.Duration(Optional[float64](c.payload, "duration_ms") * float64(time.Millisecond))}
}

func numberAfter(prefix, line string) *int {
	digits, found := strings.CutPrefix(line, prefix)
	if number, err := strconv.Atoi(digits); found && err == nil {
		return &number
	}
	return nil
}
