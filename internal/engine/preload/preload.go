// Package preload does the one-time work that a first request would wait for. An executable
// imports it for that effect alone.
//
// Go initialises a package as soon as its imports allow. With these few, the work is done
// on another core while OPA, NATS and the other libraries are still being initialised.
package preload

import (
	"encoding/json"
	"os"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/exec/role"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/policy"
)

func init() {
	if role.Of(os.Args) != role.Sandbox { // that one judges nothing, and its command waits for it
		go load()
	}
}

// load goes in the order of a request's steps: the lists of variables, the JSON encoders, the masking tables.
func load() {
	policy.StripInherited("")
	for _, value := range []any{policy.Input{}, policy.Decision{}, &audit.Record{}, audit.Checkpoint{}} {
		_, _ = json.Marshal(value)
	}
	tokenmask.Text("a b")
}
