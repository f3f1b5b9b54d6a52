package bwrap

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestTheSettingThatForbidsNamespacesIsNamed(t *testing.T) {
	for value, named := range map[string]bool{"1\n": true, "0\n": false} {
		advice := namespaceAdvice(fstest.MapFS{"kernel/apparmor_restrict_unprivileged_userns": {Data: []byte(value)}})
		if strings.Contains(advice, "AppArmor") != named {
			t.Errorf("with the value %q: %q", value, advice)
		}
	}
}
