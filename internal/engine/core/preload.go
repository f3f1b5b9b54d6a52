package core

import (
	"encoding/json"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/policy"
)

// Preload does the one-time work that a first request's steps would wait for, in their
// order: the lists of variables, the JSON encoders, the masking tables. It is for another goroutine.
func Preload() {
	policy.StripInherited("")
	for _, value := range []any{policy.Input{}, policy.Decision{}, &audit.Record{}, audit.Checkpoint{}} {
		_, _ = json.Marshal(value)
	}
	tokenmask.Text("a b")
}
