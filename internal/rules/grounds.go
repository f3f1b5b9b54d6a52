package rules

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/policy"
)

// grounds is what an evaluation gathers besides its findings.
type grounds struct {
	allowed []policy.Allowance
	waived  []policy.Waiver
	marked  []policy.Mark
	// marks holds, for each layer that has set one, the stored marks and those of the commands so far.
	marks map[string]policy.Marks
}

// order lets each command see the marks of those that run before it. Without marks, any order will do.
func (e *evaluation) order() []int {
	if anyMarks(e.layers) {
		return policy.RunOrder(e.input.Facts.Commands)
	}
	order := make([]int, len(e.input.Facts.Commands))
	for i := range order {
		order[i] = i
	}
	return order
}

func (e *evaluation) marksOf(layer compiledLayer) policy.Marks {
	if marks, ok := e.marks[layer.memory]; ok || e.input.Memory == nil || layer.memory == "" {
		return marks
	}
	return e.input.Memory.Layers[layer.memory]
}

func (e *evaluation) mark(layer compiledLayer, command int, names []ruleset.Member) {
	for _, name := range names {
		e.marked = append(e.marked, policy.Mark{Name: name.Name, Command: command, Source: name.Source, Layer: layer.memory})
	}
	// The commands of one exec are readings of one thing, or will come to the gate themselves.
	if len(names) == 0 || e.input.Request.Intercepted {
		return
	}
	marks := policy.Marks{}
	maps.Copy(marks, e.marksOf(layer))
	for _, name := range names {
		marks[name.Name] = append(slices.Clip(marks[name.Name]), e.input.Request.Time)
	}
	if e.marks == nil {
		e.marks = map[string]policy.Marks{}
	}
	e.marks[layer.memory] = marks
}

// printing keeps an enforced layer from printing a second time beside the shadow layers.
func (e *evaluation) printing(layer compiledLayer) context.Context {
	if !layer.Shadow && slices.ContainsFunc(e.layers, func(l compiledLayer) bool { return l.Shadow }) {
		return ruleset.WithPrinter(e.ctx, nil)
	}
	return e.ctx
}

func (e *evaluation) personsWaivers() (waivers []policy.Waiver) {
	for _, id := range e.input.Waived {
		waivers = append(waivers, policy.Waiver{Rule: id})
	}
	return waivers
}

// waive reports whether a built-in finding is set aside, and notes by what.
func (e *evaluation) waive(finding policy.Finding, waivers []policy.Waiver) bool {
	at := slices.IndexFunc(waivers, func(w policy.Waiver) bool { return w.Rule == finding.Rule })
	if at < 0 || !Waivable(finding.Rule) {
		return false
	}
	waiver := waivers[at]
	waiver.Reason, waiver.Command = finding.Reason, finding.Command
	// One entry does for all the matches of a wildcard.
	if n := len(e.waived); n == 0 || e.waived[n-1].Rule != waiver.Rule || e.waived[n-1].Command != waiver.Command {
		e.waived = append(e.waived, waiver)
	}
	return true
}

// whyItPasses finds the rules behind a layer's allow and allow_network.
func (e *evaluation) whyItPasses(layer compiledLayer, command int, document *ast.Term, answer ruleset.Answer) []policy.Allowance {
	if !answer.Allowed && !answer.Network {
		return nil
	}
	question := ruleset.WhyCommandPasses
	if command == wholeRequest {
		question = ruleset.WhyRequestPasses
	}
	// The verdict stands without it: a rule that fails here is one that the verdict did not need.
	why, _ := layer.rules.Ask(e.ctx, e.cancel, question, document)
	for _, flag := range []struct {
		name  string
		holds bool
	}{{ruleset.Allow, answer.Allowed}, {ruleset.Network, answer.Network}} {
		if flag.holds && !slices.ContainsFunc(why.Allowances, func(m ruleset.Member) bool { return m.Name == flag.name }) {
			why.Allowances = append(why.Allowances, ruleset.Member{Name: flag.name})
		}
	}
	return allowancesOf(layer.Name, why.Allowances)
}

func allowancesOf(layer string, rules []ruleset.Member) (allowances []policy.Allowance) {
	for _, rule := range rules {
		allowances = append(allowances, policy.Allowance{
			Rule: rule.Name, Reason: cmp.Or(rule.Comment, "The rule "+rule.Name+" holds."), Source: rule.Source, Layer: layer,
		})
	}
	return allowances
}

// allow notes the rules that held for a command. Beside an objection, an allow rule explains nothing.
func (e *evaluation) allow(command int, allowances []policy.Allowance, objected bool) {
	for _, held := range allowances {
		if objected && held.Rule == ruleset.Allow {
			continue
		}
		at := slices.IndexFunc(e.allowed, func(a policy.Allowance) bool {
			return a.Rule == held.Rule && a.Source == held.Source && a.Layer == held.Layer
		})
		if at < 0 {
			at, e.allowed = len(e.allowed), append(e.allowed, held)
		}
		e.allowed[at].Commands = append(e.allowed[at].Commands, command)
	}
}
