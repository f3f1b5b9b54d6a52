package schema

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

var update = flag.Bool("update", false, "write the schemas in schemas/ again")

func path(name string) string { return "../../../schemas/" + name + ".schema.json" }

func published() map[string]*jsonschema.Schema {
	request, decision := Input[guardexec.Request](), Output[guardexec.Decision]()
	request.Description = "What run --request and check --batch read."
	request.OneOf = []*jsonschema.Schema{{Required: []string{"command"}}, {Required: []string{"argv"}}}
	decision.Description = "What check --json and check --batch write."
	decision.Properties["error"] = &jsonschema.Schema{Type: "string", Description: "Why the request could not be judged. The verdict is then deny."}
	decision.AnyOf = []*jsonschema.Schema{{Required: decision.Required}, {Required: []string{"error"}}}
	decision.Required = []string{"verdict"}
	result, event := Output[guardexec.Result](), Output[guardexec.Event]()
	result.Description, event.Description = "What run --json and authorize --json write.", "One line of run --events."
	job, log := Output[guardexec.Job](), Output[guardexec.JobOutput]()
	job.Description, log.Description = "What wait --json and kill --json write, and an element of ps --json.", "What logs --json writes."
	return map[string]*jsonschema.Schema{"request": request, "decision": decision, "result": result, "event": event, "job": job, "log": log}
}

func TestThePublishedSchemasMatchTheGoTypes(t *testing.T) {
	for name, schema := range published() {
		schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "guardexec "+name
		want, err := json.MarshalIndent(schema, "", "  ")
		want = append(want, '\n')
		if err == nil && *update {
			err = os.WriteFile(path(name), want, 0o644)
		}
		if got, _ := os.ReadFile(path(name)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date (%v); run: go test ./internal/api/schema -update", path(name), err)
		}
	}
}

func TestEveryDescriptionBelongsToAField(t *testing.T) {
	all, err := json.Marshal(published())
	for field, description := range descriptions() {
		if quoted, _ := json.Marshal(description); err != nil || !bytes.Contains(all, quoted) {
			t.Errorf("no schema describes %s (%v)", field, err)
		}
	}
}

func validate(t *testing.T, name, text string) error {
	t.Helper()
	var schema jsonschema.Schema
	data, err := os.ReadFile(path(name))
	if err != nil || json.Unmarshal(data, &schema) != nil {
		t.Fatalf("%s cannot be read: %v", path(name), err)
	}
	resolved, err := schema.Resolve(nil)
	var value any
	if err != nil || json.Unmarshal([]byte(text), &value) != nil {
		t.Fatalf("checking %q: %v", text, err)
	}
	return resolved.Validate(value)
}

func TestRealOutputFitsTheSchemas(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	for request, valid := range map[string]bool{
		`{"command": "echo out; echo err >&2; exit 3", "env": {"CI": "1"}}`: true,
		`{"argv": ["sleep", "60"], "timeoutMs": 100}`:                       true,
		`{"command": "true", "background": true}`:                           true,
		`{"command": "git push", "waitMs": 0}`:                              true,
		`{"command": "LD_PRELOAD=/none.so true"}`:                           true,
		`{"command": "true", "argv": ["true"]}`:                             false,
		`{"command": "true", "timeout": 1}`:                                 false,
		`{"command": "true", "waitMs": -1}`:                                 false,
	} {
		if err := validate(t, "request", request); (err == nil) != valid {
			t.Errorf("validating %s: %v", request, err)
		}
		for name, args := range map[string]string{"decision": "check --json", "result": "run --json", "event": "run --events"} {
			cmd := user.Command(strings.Fields(args + " --request -")...)
			cmd.Stdin = strings.NewReader(request)
			output, _ := cmd.Output() // most of these end with a status of their own
			if refused := cmd.ProcessState.ExitCode() == guardexec.ExitError; len(output) == 0 || refused == valid {
				t.Errorf("%s of %s: %v, %s", args, request, cmd.ProcessState, output)
			}
			for line := range strings.Lines(string(output)) {
				if err := validate(t, name, line); err != nil {
					t.Errorf("%s wrote %s: %v", args, line, err)
				}
			}
		}
	}
}
