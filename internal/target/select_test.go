package target

import (
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/config"
)

func TestARequestGetsItsTargetOrAnErrorThatNamesTheSetting(t *testing.T) {
	for _, c := range []struct {
		setting, backend string
		wish             Wish
		want, wantError  string
	}{
		{"auto", "none", Wish{}, Host, ""},
		{"auto", "none", Wish{Target: Node, Node: "ci"}, Node, ""},
		{"auto", "none", Wish{Elevated: true}, Host, ""},
		{"auto", "none", Wish{Target: Sandbox}, "", "[sandbox] backend"},
		{"auto", "none", Wish{Node: "ci"}, "", "--target node"},
		{"auto", "bwrap", Wish{Target: Auto}, Sandbox, ""},
		{"auto", "launcher", Wish{}, Sandbox, ""},
		{"auto", "bwrap", Wish{Target: Host}, "", `[sandbox] backend = "bwrap"`},
		{"auto", "launcher", Wish{Target: Node, Node: "ci"}, "", `[sandbox] backend = "launcher"`},
		{"auto", "bwrap", Wish{Elevated: true}, Host, ""},
		{"auto", "bwrap", Wish{Target: Node, Elevated: true}, Node, ""},
		{"auto", "bwrap", Wish{Target: Sandbox, Elevated: true}, "", "drop one"},
		{"host", "bwrap", Wish{}, Host, ""},
		{"host", "bwrap", Wish{Target: Sandbox}, "", `target = "host"`},
		{"host", "none", Wish{Target: Node, Elevated: true}, "", `target = "host"`},
		{"sandbox", "none", Wish{}, "", "[sandbox] backend"},
		{"sandbox", "bwrap", Wish{Target: Host}, "", `target = "sandbox"`},
		{"sandbox", "bwrap", Wish{Target: Host, Elevated: true}, Host, ""},
		{"node", "none", Wish{Elevated: true}, Node, ""},
		{"node", "none", Wish{Target: Host, Elevated: true}, "", `target = "node"`},
	} {
		got, err := Select(&config.Config{Target: c.setting, Sandbox: config.Sandbox{Backend: c.backend}}, c.wish)
		if got != c.want || (err == nil) != (c.wantError == "") || err != nil && !strings.Contains(err.Error(), c.wantError) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
