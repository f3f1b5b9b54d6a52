package service

import (
	"errors"
	"testing"

	"github.com/guardexec/guardexec/internal/config"
)

func TestAnExecutableThatWouldNotBecomeTheServiceIsNeverSpawned(t *testing.T) {
	defer reenters.Store(reenters.Swap(false))
	if _, err := spawn(&config.Config{Dirs: config.Dirs{State: t.TempDir()}}); !errors.Is(err, errCannotServe) {
		t.Errorf("got %v", err)
	}
}
