package rules

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/policy"
)

// An evaluation may take baseDeadline, and a little more for each command and path.
const (
	baseDeadline    = 3 * time.Second
	deadlinePerPart = 2 * time.Millisecond
)

// Policy is a compiled policy. It is safe for concurrent use.
type Policy struct {
	digest  string
	builtin *ruleset.Set
	layers  []compiledLayer
	// Timeless reports whether no rule can tell two requests apart by their time or session.
	Timeless func() bool
}

type compiledLayer struct {
	Layer
	rules  *ruleset.Set
	memory string
	// err is why a shadow layer has no rules.
	err error
}

// Digest is the digest of the Source that the policy was compiled from.
func (p *Policy) Digest() string { return p.digest }

// Remembers is [Source.Remembers].
func (p *Policy) Remembers() bool { return anyMarks(p.layers) }

func anyMarks(layers []compiledLayer) bool {
	return slices.ContainsFunc(layers, func(l compiledLayer) bool { return l.memory != "" })
}

// Evaluate judges a request. With an error, the verdict is Deny.
func (p *Policy) Evaluate(ctx context.Context, input policy.Input) (policy.Decision, error) {
	return p.Reevaluate(ctx, input, false)
}

// Reevaluate is Evaluate for a recorded request. If the same built-in rules
// are known to have allowed all of it, only the other layers are asked.
func (p *Policy) Reevaluate(ctx context.Context, input policy.Input, builtinAllows bool) (policy.Decision, error) {
	refusal := policy.Decision{Verdict: policy.Deny, Policy: p.digest, Findings: []policy.Finding{}}
	if err := validate(input.Request); err != nil {
		return refusal, err
	}
	enforced := slices.DeleteFunc(slices.Clone(p.layers), func(l compiledLayer) bool { return l.Shadow })
	decision, err := p.evaluate(ctx, input, enforced, builtinAllows)
	if err != nil {
		return refusal, err
	}
	if len(enforced) < len(p.layers) {
		p.addShadow(ctx, input, &decision)
	}
	return decision, nil
}

// addShadow judges again with the shadow layers in force. Whatever goes wrong
// there is reported, and leaves the verdict alone.
func (p *Policy) addShadow(ctx context.Context, input policy.Input, decision *policy.Decision) {
	shadow, err := p.evaluate(ctx, input, p.layers, false)
	if err != nil {
		broken := policy.Finding{
			Verdict: policy.Warn, Rule: "shadow.broken", Reason: err.Error(), Command: wholeRequest, Layer: builtinLayer,
			Hint: "Run `guardexec policy lint`. If this layer were enforced, the command would be refused.",
		}
		decision.Warnings = append(decision.Warnings, broken)
		decision.ShadowVerdict, decision.Shadow = policy.Deny, []policy.Finding{broken}
		return
	}
	// A shadow layer keeps marks too, or its limits could not be tried out.
	decision.ShadowVerdict, decision.Marks = shadow.Verdict, shadow.Marks
	for _, finding := range slices.Concat(shadow.Findings, shadow.Warnings) {
		if slices.ContainsFunc(p.layers, func(l compiledLayer) bool { return l.Shadow && l.Name == finding.Layer }) {
			decision.Shadow = append(decision.Shadow, finding)
		}
	}
}

func (p *Policy) evaluate(ctx context.Context, input policy.Input, layers []compiledLayer, builtinAllows bool) (policy.Decision, error) {
	ctx, stop := withDeadline(ctx, "evaluating the policy", baseDeadline+deadlinePerPart*time.Duration(len(input.Facts.Commands)+input.Facts.PathCount()))
	defer stop()
	if len(layers) > 0 {
		var release func()
		ctx, release = withMemoryLimit(ctx, maxHeapGrowth)
		defer release()
	}
	e := evaluation{ctx: ctx, cancel: topdown.NewCancel(), builtin: p.builtin, layers: layers, input: input, builtinAllows: builtinAllows}
	defer context.AfterFunc(ctx, e.cancel.Cancel)()

	var findings []policy.Finding
	var err error
	if len(layers) == 0 {
		// The built-in rules always honour cancellation, so they need no goroutine.
		findings, err = recovering(e.run)
	} else {
		findings, err = abandonable(ctx, e.run)
	}
	if ctx.Err() != nil {
		return policy.Decision{}, context.Cause(ctx)
	}
	if err != nil {
		return policy.Decision{}, err
	}
	decision := decide(p.digest, input.Request.Ask, findings)
	decision.Network, decision.Builtin = e.network, BuiltinID()
	decision.Allowed, decision.Waived, decision.Marks = e.allowed, e.waived, e.marked
	return decision, nil
}

// evaluation is one pass over a request and its commands.
type evaluation struct {
	ctx     context.Context
	cancel  topdown.Cancel
	builtin *ruleset.Set
	layers  []compiledLayer
	input   policy.Input
	// network is set once a trusted layer has granted it.
	network bool
	// builtinAllows spares asking the built-in rules.
	builtinAllows bool
	grounds
}

func (e *evaluation) run() ([]policy.Finding, error) {
	all, builtin := e.documents()
	findings := make([][]policy.Finding, len(all))
	for _, command := range append([]int{wholeRequest}, e.order()...) {
		var err error
		if findings[command+1], err = e.judge(command, all[command+1], builtin[command+1]); err != nil {
			return nil, err
		}
	}
	return slices.Concat(findings...), nil
}

// judge puts one command, or the whole request, to every layer.
func (e *evaluation) judge(command int, document, builtinDocument *ast.Term) ([]policy.Finding, error) {
	question := ruleset.AboutCommand
	if command == wholeRequest {
		question = ruleset.AboutRequest
	}
	var team []policy.Finding
	var allowances []policy.Allowance
	var reviewable []ruleset.Member
	allowed, waivers := command == wholeRequest, e.personsWaivers()
	for _, layer := range e.layers {
		if layer.err != nil {
			return nil, layerError(layer.Name, layer.err)
		}
		seen := withMarks(document, e.marksOf(layer))
		answer, err := layer.rules.Ask(e.printing(layer), e.cancel, question, seen)
		if err != nil {
			return nil, layerError(layer.Name, err)
		}
		own := e.findings(layer.Name, command, answer)
		e.mark(layer, command, answer.Marks)
		if layer.Trusted {
			// A layer opens its own rules and the built-in ones, never another layer's.
			e.openToReview(own, answer.Reviewable)
			reviewable = append(reviewable, answer.Reviewable...)
			allowed, e.network = allowed || answer.Allowed, e.network || answer.Network
			allowances = append(allowances, e.whyItPasses(layer, command, seen, answer)...)
			for _, id := range answer.Waived {
				waivers = append(waivers, policy.Waiver{Rule: id.Name, Source: id.Source, Layer: layer.Name})
			}
		}
		team = append(team, own...)
	}
	findings, builtinAllowances, err := e.judgeBuiltin(question, command, builtinDocument, allowed, waivers, reviewable)
	if err != nil {
		return nil, layerError(builtinLayer, err)
	}
	e.allow(command, append(allowances, builtinAllowances...), objects(findings) || objects(team))
	findings = append(findings, team...)
	if command != wholeRequest && slices.ContainsFunc(findings, func(f policy.Finding) bool { return f.Grantable }) {
		answer, err := e.builtin.Ask(e.ctx, e.cancel, ruleset.IfGrantable, builtinDocument)
		if err != nil {
			return nil, layerError(builtinLayer, err)
		}
		for i := range findings {
			findings[i].Grantable = findings[i].Grantable && !answer.Ungrantable
		}
	}
	return findings, nil
}

// judgeBuiltin returns the built-in findings that are not waived. A command
// that nothing allows, and nothing else objects to, gets one that says why. So does
// one whose objections are all reviewable, or a redirect would open any program to a reviewer.
func (e *evaluation) judgeBuiltin(question ruleset.Question, command int, document *ast.Term, allowed bool, waivers []policy.Waiver, reviewable []ruleset.Member) ([]policy.Finding, []policy.Allowance, error) {
	if e.builtinAllows {
		return nil, nil, nil
	}
	isWaived := func(f policy.Finding) bool { return e.waive(f, waivers) }
	answer, err := e.builtin.Ask(e.ctx, e.cancel, question, document)
	if err != nil {
		return nil, nil, err
	}
	if e.input.Request.Tool != "" {
		answer.Findings = slices.DeleteFunc(answer.Findings, func(f ruleset.Finding) bool { return !f.Tools })
	}
	findings := slices.DeleteFunc(e.findings(builtinLayer, command, answer), isWaived)
	if command != wholeRequest {
		findings = fewOfEachRule(findings)
	}
	e.openToReview(findings, reviewable)
	if allowed || len(answer.Allowances) > 0 || slices.ContainsFunc(findings, objectsBeyondReview) {
		return findings, allowancesOf(builtinLayer, answer.Allowances), nil
	}
	if answer, err = e.builtin.Ask(e.ctx, e.cancel, ruleset.WhyUnallowed, document); err != nil {
		return nil, nil, err
	}
	if len(answer.Findings) == 0 {
		return nil, nil, fmt.Errorf("no rule allows or explains %q", e.input.Facts.Commands[command].Text)
	}
	unallowed := slices.DeleteFunc(e.findings(builtinLayer, command, answer), isWaived)
	e.openToReview(unallowed, reviewable)
	return append(findings, unallowed...), nil, nil
}

func objects(findings []policy.Finding) bool {
	return slices.ContainsFunc(findings, func(f policy.Finding) bool { return f.Verdict != policy.Warn })
}

const (
	askAlways = "always"
	askOff    = "off"
)

// validate refuses a mistyped mode, which the rules would take for the default.
func validate(r policy.Request) error {
	if !slices.Contains([]string{"", "default", "strict", "permissive"}, r.Profile) {
		return fmt.Errorf("unknown profile %q", r.Profile)
	}
	if !slices.Contains([]string{"", "on-miss", askAlways, askOff}, r.Ask) {
		return fmt.Errorf("unknown ask mode %q", r.Ask)
	}
	return nil
}
