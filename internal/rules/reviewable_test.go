package rules

import (
	"slices"
	"testing"

	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/policy"
)

func TestOnlyATrustedLayerOpensARuleToAReviewer(t *testing.T) {
	t.Parallel()
	const push = commandPackage + `reviewable contains "git.push"` + "\n"
	own := func(fields string) string {
		return push + `reviewable contains "team.git"` + "\n" + `ask contains {"rule": "team.git", "reason": "r"` + fields + `} if input.command.program == "git"`
	}
	namesake := commandPackage + `ask contains {"rule": "git.push", "reason": "r"} if input.command.program == "git"`
	for _, test := range []struct {
		fact   string
		layers []Layer
		edit   func(*policy.Request)
		want   bool
	}{
		{"by default", nil, nil, false},
		{"a built-in rule", []Layer{trusted(t, push)}, nil, true},
		{"an untrusted layer", []Layer{untrusted(t, own(""))}, nil, false},
		{"its own rule", []Layer{trusted(t, own(""))}, nil, true},
		{"another layer's rule", []Layer{trusted(t, push), untrusted(t, namesake)}, nil, false},
		{"a quorum", []Layer{trusted(t, own(`, "quorum": 2`))}, nil, false},
		{"named approvers", []Layer{trusted(t, own(`, "approvers": ["sre"]`))}, nil, false},
		{"no delegates", []Layer{trusted(t, own(`, "noDelegates": true`))}, nil, false},
		{"secrets", []Layer{trusted(t, push)}, func(r *policy.Request) { r.SecretRefs = []string{"A"} }, false},
		{"ask always", []Layer{trusted(t, push)}, func(r *policy.Request) { r.Ask = askAlways }, false},
	} {
		input := inputFor(t, "git push origin topic")
		if test.edit != nil {
			test.edit(&input.Request)
		}
		findings := mustEvaluate(t, mustLoad(t, test.layers...), input).Findings
		closed := slices.ContainsFunc(findings, func(f policy.Finding) bool { return f.Command == 0 && !f.Reviewable })
		if len(findings) == 0 || closed == test.want {
			t.Errorf("%s: got %+v", test.fact, findings)
		}
	}
}

func TestAReviewableRuleHidesNoOther(t *testing.T) {
	t.Parallel()
	opened := mustLoad(t, trusted(t, commandPackage+`reviewable contains "write.outside"
reviewable contains "program.unknown" if input.command.program == "deploy"`))
	for _, test := range []struct{ command, profile, closed string }{
		{"echo > /opt/out", "default", ""},
		{"deploy > /opt/out", "default", ""},
		{"mystery > /opt/out", "default", "program.unknown"},
		{"/srv/tool > /opt/out", "default", "program.outside"},
		{"touch /opt/out", "strict", "profile.strict"},
	} {
		input := inputFor(t, test.command)
		input.Request.Profile = test.profile
		decision, closed := mustEvaluate(t, opened, input), ""
		for _, finding := range decision.Findings {
			if !finding.Reviewable {
				closed += finding.Rule
			}
		}
		if decision.Verdict != policy.Ask || closed != test.closed {
			t.Errorf("%s: got %+v", test.command, decision.Findings)
		}
	}
}

func TestAReviewableIDThatOpensNothingRefusesToLoad(t *testing.T) {
	t.Parallel()
	for id, want := range map[string]string{"git.psuh": "git.push", "read.credentials": "always for a person", "undo.unsaved": "guardexec.request"} {
		_, err := load(t, trusted(t, commandPackage+`reviewable contains "`+id+`"`))
		wantError(t, err, want)
	}
	if ruleset.CanBeReviewed("request.elevated") {
		t.Error("leaving the sandbox can be opened to a reviewer")
	}
}
