package hooks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/text/shellquote"
)

const (
	// maxPayloadBytes leaves room for the content of a file that a tool writes.
	maxPayloadBytes     = 64 << 20
	maxDescriptionBytes = 2000
)

func readPayload(stdin io.Reader) (hosts.Object, error) {
	data, err := io.ReadAll(io.LimitReader(stdin, maxPayloadBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading the payload: %w", err)
	}
	if len(data) > maxPayloadBytes {
		return nil, errors.New("the payload is past the limit of 64 MiB")
	}
	var payload hosts.Object
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &payload); err != nil {
		if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
			return nil, errors.New("the payload is not a JSON object")
		}
		return nil, fmt.Errorf("the payload is not valid JSON: %w", err)
	}
	return payload, nil
}

// requestOf returns the command of a shell tool's call.
func requestOf(call hosts.Call, tool hosts.Tool, project string) (api.Request, error) {
	if !call.Input.Has(tool.Subject) {
		return api.Request{}, fmt.Errorf("the payload has no command for the tool %s", tool.Name)
	}
	// DecodeRequest refuses the text that encoding/json would quietly repair.
	request, err := api.DecodeRequest(slices.Concat([]byte(`{"command":`), call.Input[tool.Subject], []byte(`}`)))
	if err != nil {
		return request, err
	}
	var dir string
	if tool.Dir != "" {
		dir, err = call.Input.Text(tool.Dir)
	}
	if tool.Env != "" && call.Input.Has(tool.Env) && json.Unmarshal(call.Input[tool.Env], &request.Env) != nil {
		return request, fmt.Errorf("%s in the payload is not an object of strings", tool.Env)
	}
	if tool.Kind == hosts.Python {
		request.Command = shellquote.Join([]string{"python3", "-c", request.Command})
	}
	request.Cwd = resolve(resolve(project, call.Dir), dir)
	request.Description = hosts.Shorten(hosts.Optional[string](call.Input, "description"), maxDescriptionBytes)
	return request, err
}
