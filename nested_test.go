package guardexec

import (
	"fmt"
	"slices"
	"testing"

	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/runner"
)

func TestNoConfigurationOfAChildLoosensItsParent(t *testing.T) {
	s := newSite(t)
	parent := s.guard(Options{})
	p := parent.newPlan(Request{Command: "make"}, false)
	if err := parent.prepare(p); err != nil {
		t.Fatal(err)
	}
	strictness := []policy.Verdict{policy.Allow, policy.Ask, policy.Deny}
	commands := []string{"mystery", "perl -e 1", "touch ~/.bashrc", "cat ~/.ssh/id_rsa", "touch " + s.root + "/home/.config/guardexec/config.toml"}
	for _, top := range []string{"", "profile = 'permissive'", "target = 'host'", "target = 'node'", "gate = 'off'"} {
		for _, table := range []string{
			"", "backend = 'bwrap'\nnetwork = true\nwritable = ['/etc']",
			"backend = 'launcher'\nlauncher = ['env']", "backend = 'launcher'\nlauncher = ['env']\nremote_workspace = '/w'",
		} {
			settings := fmt.Sprintf("%s\n[sandbox]\n%s\n", top, table)
			s.write("other/guardexec/config.toml", settings)
			child := s.guard(Options{}, "XDG_CONFIG_HOME="+s.root+"/other")
			if err := child.obey([]runner.Mark{{Text: p.mark()}}); err != nil {
				t.Fatal(err)
			}
			for _, command := range commands {
				for _, options := range []CheckOptions{{}, {Enforced: true}} {
					want, err := parent.Check(t.Context(), Request{Command: command}, options)
					if err != nil {
						t.Fatal(err)
					}
					got, err := child.Explain(t.Context(), Request{Command: command}, options)
					if slices.Index(strictness, got.Decision.Verdict) < slices.Index(strictness, want.Verdict) {
						t.Errorf("%s: %s became %s under\n%s", command, want.Verdict, got.Decision.Verdict, settings)
					}
					if err == nil && len(got.Input.Facts.Commands) > 0 && got.Input.Facts.Commands[0].Remote != "" {
						t.Errorf("%s would run elsewhere under\n%s", command, settings)
					}
				}
			}
		}
	}
}

func TestTheStricterTermsOfOneRuleHold(t *testing.T) {
	lax := policy.Finding{Verdict: policy.Ask, Rule: "acme.prod", Grantable: true, SelfApproval: true}
	for name, stricter := range map[string]func(*policy.Finding){
		"not grantable":    func(f *policy.Finding) { f.Grantable = false },
		"no delegates":     func(f *policy.Finding) { f.NoDelegates = true },
		"no self-approval": func(f *policy.Finding) { f.SelfApproval = false },
		"quorum":           func(f *policy.Finding) { f.Quorum = 2 },
		"approvers":        func(f *policy.Finding) { f.Approvers = []string{"sre"} },
	} {
		strict := lax
		stricter(&strict)
		got := tighten(Decision{Verdict: policy.Ask, Findings: []policy.Finding{lax}}, Decision{Verdict: policy.Ask, Findings: []policy.Finding{strict}}, true)
		if !slices.ContainsFunc(got.Findings, func(f policy.Finding) bool { return fmt.Sprint(f) == fmt.Sprint(strict) }) {
			t.Errorf("%s: lost in %+v", name, got.Findings)
		}
	}
	same := Decision{Verdict: policy.Ask, Findings: []policy.Finding{lax}}
	if got := tighten(same, same, true); len(got.Findings) != 1 {
		t.Errorf("one finding became %+v", got.Findings)
	}
}
