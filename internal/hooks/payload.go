package hooks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/hosts"
)

// maxPayloadBytes leaves room for the content of a file that a tool writes.
const maxPayloadBytes = 64 << 20

// object is a JSON object whose members are read by their exact names.
//
// Decoding into a struct would ignore letter case. The model writes a tool's
// arguments, so it could show the hook "Command" and have the host run "command".
type object map[string]json.RawMessage

func (o object) has(name string) bool { return o[name] != nil && string(o[name]) != "null" }

// text returns a member that decides what happens. It is empty if it is absent.
func (o object) text(name string) (text string, err error) {
	if o.has(name) && json.Unmarshal(o[name], &text) != nil {
		return "", fmt.Errorf("%s in the payload is not a string", name)
	}
	return text, nil
}

// optional returns a member that only informs, or the zero value if it is
// absent or of another type.
func optional[T any](o object, name string) T {
	var value, zero T
	if json.Unmarshal(o[name], &value) != nil {
		return zero
	}
	return value
}

// call is one use of a tool, as any host reports it.
type call struct {
	event, tool, session string
	// id is empty in Gemini CLI.
	id string
	// dir is where the agent is. It is empty in OpenCode.
	dir   string
	input object
	// payload has what only one host sends.
	payload object
}

func readCall(host hosts.Host, stdin io.Reader) (call, error) {
	data, err := io.ReadAll(io.LimitReader(stdin, maxPayloadBytes+1))
	if err != nil {
		return call{}, fmt.Errorf("reading the payload: %w", err)
	}
	if len(data) > maxPayloadBytes {
		return call{}, errors.New("the payload is past the limit of 64 MiB")
	}
	var payload object
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &payload); err != nil {
		if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
			return call{}, errors.New("the payload is not a JSON object")
		}
		return call{}, fmt.Errorf("the payload is not valid JSON: %w", err)
	}
	if host.Name == hosts.OpenCode {
		return openCodeCall(payload)
	}
	c := call{
		session: optional[string](payload, "session_id"), id: optional[string](payload, "tool_use_id"),
		input: optional[object](payload, "tool_input"), payload: payload,
	}
	var errs [3]error
	c.event, errs[0] = payload.text("hook_event_name")
	c.tool, errs[1] = payload.text("tool_name")
	c.dir, errs[2] = payload.text("cwd")
	return c, errors.Join(errs[:]...)
}

// openCodeCall reads the two arguments of a plugin's function.
func openCodeCall(payload object) (call, error) {
	input := optional[object](payload, "input")
	c := call{
		session: optional[string](input, "sessionID"), id: optional[string](input, "callID"),
		input: optional[object](optional[object](payload, "output"), "args"), payload: payload,
	}
	if c.input == nil {
		c.input = optional[object](input, "args") // after the call
	}
	var errs [2]error
	c.event, errs[0] = payload.text("event")
	c.tool, errs[1] = input.text("tool")
	return c, errors.Join(errs[:]...)
}

// request returns the command of a shell tool's call.
func (c call) request(host hosts.Host, project string) (guardexec.Request, error) {
	if !c.input.has("command") {
		return guardexec.Request{}, fmt.Errorf("the payload has no command for the tool %s", c.tool)
	}
	// DecodeRequest refuses the text that encoding/json would quietly repair.
	request, err := guardexec.DecodeRequest(slices.Concat([]byte(`{"command":`), c.input["command"], []byte(`}`)))
	if err != nil {
		return request, err
	}
	var dir string
	switch host.Name {
	case hosts.GeminiCLI:
		dir, err = c.input.text("dir_path")
	case hosts.OpenCode:
		dir, err = c.input.text("workdir")
	}
	request.Cwd = resolve(resolve(project, c.dir), dir)
	request.Description = shorten(optional[string](c.input, "description"), maxDescriptionBytes)
	return request, err
}

// Payload returns the least that a host sends before it runs a command.
func Payload(host hosts.Host, session, command string) []byte {
	type members = map[string]any
	args := members{"command": command}
	payload := members{"hook_event_name": host.Before, "session_id": session, "tool_name": host.ShellTools[0], "tool_input": args}
	if host.Name == hosts.OpenCode {
		payload = members{"input": members{"tool": host.ShellTools[0], "sessionID": session}, "output": members{"args": args}}
	}
	data, _ := json.Marshal(payload) // strings always encode
	return data
}
