package spec

import "testing"

func TestEverySecretUseDecodes(t *testing.T) {
	for _, entry := range secretEntries() {
		if _, err := entry.decode(); err != nil {
			t.Errorf("%s: %v", entry.programs, err)
		}
	}
}
