package core

import (
	"sync"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/undo"
)

// madeBy reads the session's record only once a command changes a file.
func madeBy(settings *config.Config, agent, session string) func(string) bool {
	made := sync.OnceValue(func() undo.Made { return undo.MadeBy(settings, agent, session) })
	return func(path string) bool { return made().Has(path) }
}
