package install

import (
	"path/filepath"
	"strings"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/config"
)

const (
	configFlag = "--config-dir"
	stateFlag  = "--state-dir"
)

// Pins are the directories that an installed command line names. A host hands its hooks the
// variables that a project sets, so XDG_CONFIG_HOME could otherwise take the user's policy away.
type Pins struct{ Config, State string }

// PinsFor returns the pins for whoever installs with these directories, of which
// chosen holds those that they named. Settings that others read name them from the
// home, and the managed ones, being everybody's, name the usual ones.
func PinsFor(scope hosts.Scope, own config.Dirs, chosen Pins) Pins {
	pin := func(dir, named, usual string) string {
		below, err := filepath.Rel(own.Home, dir)
		switch {
		case scope == hosts.System && named == "":
			return usual
		case scope != hosts.User && err == nil && filepath.IsLocal(below):
			return "~/" + below
		}
		return dir
	}
	return Pins{pin(own.User, chosen.Config, "~/.config/guardexec"), pin(own.State, chosen.State, "~/.local/state/guardexec")}
}

func (p Pins) flags() []string {
	if p == (Pins{}) {
		return nil
	}
	return []string{configFlag, p.Config, stateFlag, p.State}
}

// CutPins takes the pins out of a command line.
func CutPins(argv []string) (pins Pins, rest []string) {
	into := map[string]*string{configFlag: &pins.Config, stateFlag: &pins.State}
	for i := 0; i < len(argv); i++ {
		if flag, value, joined := strings.Cut(argv[i], "="); into[flag] == nil || !joined && i+1 == len(argv) {
			rest = append(rest, argv[i])
		} else if joined {
			*into[flag] = value
		} else {
			i++
			*into[flag] = argv[i]
		}
	}
	return pins, rest
}
