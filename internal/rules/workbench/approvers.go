package workbench

import (
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/internal/text/nearest"
)

// Unanswerable finds the rules that name approvers whom the settings do not list, or want
// more of them than there are. With no approvers listed, there is nothing to compare with.
func Unanswerable(source rules.Layer, settings *config.Config) (problems ruleset.Problems) {
	files, err := filesOf(source)
	if err != nil || len(settings.Approvers)+len(settings.Delegates) == 0 {
		return nil // Lint reports a layer that cannot be read
	}
	layer, _ := ruleset.Parse(files, false)
	for _, module := range layer.Modules {
		ast.WalkTerms(module, func(term *ast.Term) bool {
			if finding, ok := term.Value.(ast.Object); ok && finding.Get(ast.InternedTerm("rule")) != nil {
				var wanted struct {
					Quorum    int
					Approvers []string
				}
				if constantField(layer, finding, "approvers", &wanted.Approvers) {
					constantField(layer, finding, "quorum", &wanted.Quorum)
					checkApprovers(term.Location, wanted.Approvers, wanted.Quorum, settings, &problems)
				}
			}
			return false
		})
	}
	return problems.Sorted()
}

// constantField reads a field that is written out, or taken straight from data. It reports false if it is computed.
func constantField(layer *ruleset.Layer, finding ast.Object, name string, into any) bool {
	term := finding.Get(ast.InternedTerm(name))
	if term == nil {
		return true
	}
	value := term.Value
	if ref, ok := value.(ast.Ref); ok && ref.HasPrefix(ast.DefaultRootRef) && ref.IsGround() {
		value, _ = layer.Data.Find(ref[1:])
	}
	return value != nil && ast.IsConstant(value) && ast.As(value, into) == nil
}

func checkApprovers(at *ast.Location, names []string, quorum int, settings *config.Config, problems *ruleset.Problems) {
	known, eligible := []string{config.Owner}, map[string]bool{}
	if slices.Contains(names, config.Owner) {
		eligible[config.Owner] = true
	}
	// How many people a delegate speaks for shows only with a request.
	uncounted := false
	wanted := func(labels []string) bool {
		return len(names) == 0 || slices.ContainsFunc(labels, func(label string) bool { return slices.Contains(names, label) })
	}
	for _, approver := range config.Current(settings.Approvers) {
		labels := append([]string{approver.Name}, approver.Groups...)
		if known = append(known, labels...); wanted(labels) {
			eligible[approver.Name] = true
		}
	}
	for _, delegate := range config.Current(settings.Delegates) {
		known, uncounted = append(known, delegate.Groups...), uncounted || wanted(delegate.Groups)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			problems.Add(at, "no approver or group is named %q (the nearest is %q)", name, nearest.Name(strings.ToLower(name), known))
			uncounted = true
		}
	}
	if !uncounted && quorum > len(eligible) {
		problems.Add(at, "the quorum is %d, and only %d of the listed approvers may answer", quorum, len(eligible))
	}
}
