package guardexec

import (
	"encoding/json"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/exec/helper"
	"github.com/guardexec/guardexec/policy"
)

// prime does, beside the parsing of a first request, the one-time work that the
// later stages would wait for: the built-in rules' digest and the JSON encoders.
func prime() {
	_, _ = policy.Read(nil)
	for _, value := range []any{policy.Input{}, Decision{}, &audit.Record{}} {
		_, _ = json.Marshal(value)
	}
}

// anticipate has a run's helper process start while the request is judged. The
// events must go to heed, which dismisses a helper that would have to wait for a person.
func (g *Guard) anticipate(p *plan, options RunOptions, emit func(Event)) (heed func(Event), dismiss func()) {
	release := func() {}
	p.prepared = func() {
		if p.prepared = nil; g.keepWarm && !p.onNode() && !p.mayBecomeJob(options) {
			release = helper.Anticipate(p.mark())
		}
	}
	heed = func(event Event) {
		if event.Type == EventDecision && event.Decision.Verdict != policy.Allow {
			release()
		}
		emit(event)
	}
	return heed, func() { release() }
}
