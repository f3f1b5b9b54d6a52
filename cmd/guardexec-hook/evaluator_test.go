package main

import (
	"testing"

	"github.com/guardexec/guardexec/internal/config"
)

func TestALockedOrSharedPolicyIsLeftToGuardexec(t *testing.T) {
	t.Parallel()
	for _, settings := range []config.Config{{Locked: true}, {Policy: config.Policy{Follow: true}}, {Policy: config.Policy{Bundle: "/b"}}, {NATS: config.NATS{URL: "nats://127.0.0.1"}}} {
		if !needsFull(&settings) {
			t.Errorf("%+v is not handed over", settings)
		}
	}
}
