package ruleset

import (
	"strings"
	"testing"
)

func TestYAMLInAPolicyIsHeldToTheLimits(t *testing.T) {
	_, err := parseModule("m.rego", "package p\n\n# METADATA\n"+strings.Repeat("# a: 1\n", 3000)+"x := 1")
	if err == nil || !strings.Contains(err.Error(), "m.rego:3") || !strings.Contains(err.Error(), "past the limit") {
		t.Errorf("got %.200v", err)
	}
	for name, text := range map[string]string{"data.yaml": "a: &a [*a]", "data.json": `{"a": [` + strings.Repeat("1,", maxJSONValues) + "1]}"} {
		if _, err := mount(File{Name: name, Text: text}); err == nil || !strings.Contains(err.Error(), "past the limit") {
			t.Errorf("%s: got %.200v", name, err)
		}
	}
}
