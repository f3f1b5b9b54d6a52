package ruleset

import (
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/rules/rulefiles"
)

func TestALayerOfTooMuchRegoIsRefusedBeforeItIsParsed(t *testing.T) {
	half := "package p\n# a stray ` or \"\nx := [" + strings.Repeat("1,", maxTokens/4) + "1]\n"
	layer, problems := Parse(rulefiles.FromMap("dir", map[string]string{"a.rego": half, "b.rego": half}), false)
	if len(problems) != 1 || !strings.Contains(problems[0].Message, "b.rego, the layer's Rego is past the limit") || len(layer.Modules) > 0 {
		t.Errorf("got %.200v", problems)
	}
	wordy := "package p\n" + strings.Repeat("# one, two, three\n", maxTokens/10) + "x := \"" + strings.Repeat("1,", maxTokens) + "\"\n"
	if err := checkTokens(rulefiles.FromMap("dir", map[string]string{"a.rego": half, "b.rego": wordy})); err != nil {
		t.Errorf("comments and strings count: %v", err)
	}
}
