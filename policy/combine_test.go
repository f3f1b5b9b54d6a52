package policy

import (
	"fmt"
	"slices"
	"testing"
)

func TestTheStricterTermsOfOneRuleHold(t *testing.T) {
	lax := Finding{Verdict: Ask, Rule: "acme.prod", Grantable: true, SelfApproval: true}
	for name, stricter := range map[string]func(*Finding){
		"not grantable":    func(f *Finding) { f.Grantable = false },
		"no delegates":     func(f *Finding) { f.NoDelegates = true },
		"no self-approval": func(f *Finding) { f.SelfApproval = false },
		"quorum":           func(f *Finding) { f.Quorum = 2 },
		"approvers":        func(f *Finding) { f.Approvers = []string{"sre"} },
	} {
		strict := lax
		stricter(&strict)
		got := Decision{Verdict: Ask, Findings: []Finding{lax}}.Tighten(Decision{Verdict: Ask, Findings: []Finding{strict}}, true)
		if !slices.ContainsFunc(got.Findings, func(f Finding) bool { return fmt.Sprint(f) == fmt.Sprint(strict) }) {
			t.Errorf("%s: lost in %+v", name, got.Findings)
		}
	}
	same := Decision{Verdict: Ask, Findings: []Finding{lax}}
	if got := same.Tighten(same, true); len(got.Findings) != 1 {
		t.Errorf("one finding became %+v", got.Findings)
	}
}
