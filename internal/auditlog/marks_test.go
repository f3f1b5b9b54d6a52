package auditlog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/policy"
)

func TestNamesOfMarksAreMaskedForTheLogAlone(t *testing.T) {
	token := "ghp_" + strings.Repeat("a1B2", 9)
	stored := policy.Marks{"deleted": {"1"}, "used " + token: {"2"}}
	input := policy.Input{Request: policy.Request{Command: "tool --password hunter2"}, Memory: &policy.Memory{Layers: map[string]policy.Marks{"user": stored}}}
	decision := policy.Decision{Marks: []policy.Mark{{Name: "used hunter2"}}}
	logged := fmt.Sprint(WithMaskedMarks(decision, input).Marks, MaskedMemory(input).Layers)
	if strings.Contains(logged, "hunter2") || strings.Contains(logged, token) || !strings.Contains(logged, "deleted:[1]") {
		t.Error(logged)
	}
	if decision.Marks[0].Name != "used hunter2" || stored["used "+token] == nil {
		t.Errorf("the session's own names changed: %v, %v", decision.Marks, stored)
	}
}
