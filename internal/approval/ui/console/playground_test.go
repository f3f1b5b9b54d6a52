package console

import (
	"slices"
	"testing"

	"github.com/guardexec/guardexec/policy"
)

func TestRepeatsOfOneFindingDoNotCrowdOutAnother(t *testing.T) {
	findings := append(slices.Repeat([]policy.Finding{{Rule: "git.push"}}, maxTrialItems), policy.Finding{Rule: "packages.add"})
	if got, want := trialFindings(findings), []trialFinding{{Rule: "git.push"}, {Rule: "packages.add"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
