package guardexec

import (
	"maps"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// nameInherited settles which values in a judged plan nobody typed, and takes
// them out of its findings. The facts keep them, for the binding.
func (p *plan) nameInherited() {
	facts, asked := &p.input.Facts, p
	if p.caught != nil {
		asked = p.caught.plan
		facts.Inherited = parse.InheritedIn(p.request.Argv, asked.env, asked.request.text()+"\n"+p.dir)
	}
	maps.DeleteFunc(facts.Inherited, func(_, name string) bool {
		_, explicit := asked.request.Env[strings.Trim(name, "${…}")]
		return explicit
	})
	if len(facts.Inherited) == 0 {
		return
	}
	hide := tokenmask.Inherited(facts.Inherited).Hider()
	for _, findings := range []*[]policy.Finding{&p.decision.Findings, &p.decision.Warnings, &p.decision.Shadow} {
		*findings = slices.Clone(*findings) // the gate remembers decisions
		for i := range *findings {
			finding := &(*findings)[i]
			finding.Reason, finding.Hint, finding.Text = hide(finding.Reason), hide(finding.Hint), hide(finding.Text)
		}
	}
}
