package service

import (
	"errors"
	"testing"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/role"
)

func TestAnExecutableThatWouldNotBecomeTheServiceIsNeverSpawned(t *testing.T) {
	playable = func(role.Role) bool { return false }
	defer func() { playable = role.Playable }()
	if _, err := spawn(&config.Config{Dirs: config.Dirs{State: t.TempDir()}}); !errors.Is(err, errCannotServe) {
		t.Errorf("got %v", err)
	}
}
