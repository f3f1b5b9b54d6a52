package rules

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/policy/rego"
)

// Go and Rego read the same lists, each in its own way.
func TestEveryListedVariableIsRefusedInARequestInAnyCase(t *testing.T) {
	t.Parallel()
	var lists struct{ Kinds map[string][]string }
	text, _ := rego.Builtin.ReadFile("variables/data.json")
	if err := json.Unmarshal(text, &lists); err != nil || len(lists.Kinds) == 0 {
		t.Fatalf("no variables are listed: %v", err)
	}
	input := inputFor(t, "ls")
	input.Request.Env = map[string]string{}
	for _, patterns := range lists.Kinds {
		for _, pattern := range patterns {
			input.Request.Env[strings.ToLower(strings.ReplaceAll(pattern, "*", "X"))] = "1"
		}
	}
	for _, finding := range mustEvaluate(t, mustLoad(t), input).Findings {
		if recommends := strings.Contains(finding.Hint, "secretRefs"); finding.Verdict == policy.Deny && recommends == policy.SecretNameAllowed(finding.Text) {
			delete(input.Request.Env, finding.Text)
		}
	}
	if len(input.Request.Env) > 0 {
		t.Errorf("not refused, or with the wrong hint: %v", input.Request.Env)
	}
}
