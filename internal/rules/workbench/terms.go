package workbench

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/policy"
)

// changedTerms lists the rules that want another quorum or other approvers, for a request that still asks.
func changedTerms(record *audit.Record, decision policy.Decision) (changes []Change) {
	if decision.Verdict != policy.Ask {
		return nil
	}
	before, after := map[string][]string{}, map[string][]string{}
	for _, f := range record.Findings {
		if f.Verdict != string(policy.Ask) {
			continue
		}
		if f.Quorum == 0 {
			return nil // the record is from a build that did not say
		}
		before[f.Rule] = append(before[f.Rule], terms(f.Quorum, f.Approvers, f.NoDelegates, f.SelfApproval))
	}
	for _, f := range decision.Findings {
		after[f.Rule] = append(after[f.Rule], terms(f.Quorum, f.Approvers, f.NoDelegates, f.SelfApproval))
	}
	// A rule that is absent on one side leaves the request to the others, and so to any approver.
	all := func(list []string) string {
		return cmp.Or(strings.Join(slices.Compact(slices.Sorted(slices.Values(list))), "; "), terms(1, nil, false, false))
	}
	for _, rule := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))))) {
		if needed, needs := all(before[rule]), all(after[rule]); needed != needs {
			changes = append(changes, Change{From: policy.Ask, To: policy.Ask, Rule: rule, Needed: needed, Needs: needs})
		}
	}
	return changes
}

func terms(quorum int, approvers []string, noDelegates, selfApproval bool) string {
	text := fmt.Sprintf("quorum %d of %s", max(quorum, 1), cmp.Or(strings.Join(slices.Sorted(slices.Values(approvers)), ", "), "any approvers"))
	if noDelegates {
		text += ", without delegates"
	}
	if selfApproval {
		text += ", counting the requester"
	}
	return text
}
