package bwrap

import (
	"slices"
	"testing"

	"github.com/guardexec/guardexec/internal/config"
)

func TestAVersionOneSessionIsFoundAgain(t *testing.T) {
	dirs := config.Dirs{State: "testdata/formats"}
	if got := Sessions(dirs); !slices.Equal(got, []Session{newSession(dirs, "bot", "one", "/home/user/project")}) {
		t.Errorf("got %+v", got)
	}
}
