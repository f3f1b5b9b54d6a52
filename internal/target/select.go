package target

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/guardexec/guardexec/internal/config"
)

// The names of the targets.
const (
	Auto    = "auto"
	Host    = "host"
	Sandbox = "sandbox"
	Node    = "node"
)

// Wish is what a request says about its target.
type Wish struct {
	Target   string
	Node     string
	Elevated bool
}

// Select returns Host, Sandbox or Node. A wish that the configuration does not
// permit is an error, never another target.
func Select(settings *config.Config, wish Wish) (string, error) {
	chosen, err := choose(settings, cmp.Or(wish.Target, Auto), wish.Elevated)
	switch {
	case err != nil:
		return "", err
	case chosen == Sandbox && settings.Sandbox.Backend == config.BackendNone:
		return "", errors.New(`the target is the sandbox, but none is configured: set [sandbox] backend = "bwrap" or "launcher"`)
	case chosen != Node && wish.Node != "":
		return "", fmt.Errorf("the request names the node %q, but its target is the %s; add --target node", wish.Node, chosen)
	}
	return chosen, nil
}

func choose(settings *config.Config, wanted string, elevated bool) (string, error) {
	usual := settings.Target
	if usual == Auto {
		if usual = Host; settings.Sandbox.Backend != config.BackendNone {
			usual = Sandbox
		}
	}
	switch {
	case elevated && wanted == Sandbox:
		return "", errors.New("the request asks both for the sandbox and, with elevated, to leave it; drop one")
	case elevated && usual == Sandbox && (wanted == Auto || wanted == Host):
		return Host, nil
	case wanted == Auto || wanted == usual:
		return usual, nil
	case settings.Target != Auto:
		return "", fmt.Errorf(`the request names the target %q, but the configuration says target = %q; a request may choose only under target = "auto"`,
			wanted, settings.Target)
	case usual == Sandbox && !elevated:
		return "", fmt.Errorf("the target %q would leave the sandbox that [sandbox] backend = %q sets up; to ask a person for that, add --elevated",
			wanted, settings.Sandbox.Backend)
	}
	return wanted, nil
}
