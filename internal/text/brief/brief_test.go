package brief

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/guardexec/guardexec/policy"
)

func TestALongTextIsCutOnceBetweenCharacters(t *testing.T) {
	for _, lead := range []string{"", "a", "ab"} {
		short := Text(lead + strings.Repeat("語", 400_000))
		if len(short) > maxText || !utf8.ValidString(short) || !strings.HasSuffix(short, "more bytes)") || Text(short) != short {
			t.Errorf("got %d bytes, ending %q", len(short), short[len(short)-40:])
		}
	}
}

func TestManyFindingsOfOneRuleCrowdOutNoOther(t *testing.T) {
	all := append(slices.Repeat([]policy.Finding{{Rule: "wide"}}, 4000), policy.Finding{Rule: "other"})
	if kept := Decision(policy.Decision{Findings: all}).Findings; len(kept) != maxFindings || kept[maxFindings-1].Rule != "other" {
		t.Errorf("kept %+v", kept)
	}
}
