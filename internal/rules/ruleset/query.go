package ruleset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/topdown/print"
)

// Question is one of the queries that a layer answers.
type Question int

// The questions. Only the built-in layer answers the last two, which are
// asked when a command does not simply pass.
const (
	AboutRequest Question = iota
	AboutCommand
	WhyRequestPasses
	WhyCommandPasses
	WhyUnallowed
	IfGrantable
)

// Answer is what one layer says about a request or a command.
type Answer struct {
	Findings []Finding
	// Waived, Reviewable and Marks hold the members of those sets, and Allowances the allow
	// and allow_network rules that held, as far as the question finds them.
	Waived, Reviewable, Marks, Allowances []Member
	Allowed                               bool
	Network                               bool
	Ungrantable                           bool
}

// Member is a name, and the rule that gave it.
type Member struct {
	Name string
	// Source is the rule's place, as "git.rego:12".
	Source  string
	Comment string
}

type (
	tracerKey  struct{}
	printerKey struct{}
)

// Printer takes each line that a rule prints.
type Printer func(line string)

// Print implements OPA's hook.
func (p Printer) Print(at print.Context, text string) error {
	p(fmt.Sprintf("%s:%d: %s", filepath.Base(at.Location.File), at.Location.Row, text))
	return nil
}

// WithPrinter has what rules print under ctx passed on. With nil, it is dropped.
func WithPrinter(ctx context.Context, printer Printer) context.Context {
	return context.WithValue(ctx, printerKey{}, printer)
}

// PrinterOf returns nil if nobody listens.
func PrinterOf(ctx context.Context) Printer {
	printer, _ := ctx.Value(printerKey{}).(Printer)
	return printer
}

// WithTracer has every evaluation under ctx traced, to measure coverage.
func WithTracer(ctx context.Context, tracer topdown.QueryTracer) context.Context {
	return context.WithValue(ctx, tracerKey{}, tracer)
}

// Ask evaluates one question. It stops with an error once cancel fires.
func (s *Set) Ask(ctx context.Context, cancel topdown.Cancel, question Question, input *ast.Term) (Answer, error) {
	body := s.queries[question]
	if body == nil {
		return Answer{}, nil
	}
	txn, err := s.store.NewTransaction(ctx)
	if err != nil {
		return Answer{}, err
	}
	defer s.store.Abort(ctx, txn)
	query := topdown.NewQuery(body).
		WithCompiler(s.compiler).WithStore(s.store).WithTransaction(txn).WithInput(input).
		WithCancel(cancel).WithStrictBuiltinErrors(true).WithMetrics(metrics.NoOp())
	if tracer, ok := ctx.Value(tracerKey{}).(topdown.QueryTracer); ok {
		query = query.WithQueryTracer(tracer)
	}
	if printer := PrinterOf(ctx); printer != nil && (question == AboutRequest || question == AboutCommand) {
		query = query.WithPrintHook(printer)
	}
	results, err := query.Run(ctx)
	if err != nil {
		return Answer{}, err
	}
	if len(results) != 1 {
		return Answer{}, errors.New("the rules gave no result")
	}
	return s.decode(results[0])
}

func (s *Set) decode(result topdown.QueryResult) (answer Answer, err error) {
	for _, name := range [...]string{Deny, Ask, Warn, Unallowed} {
		if term := result[ast.Var(name)]; term != nil {
			for _, pair := range term.Value.(ast.Set).Slice() {
				finding, err := s.finding(name, pair.Value.(*ast.Array))
				if err != nil {
					return Answer{}, err
				}
				answer.Findings = append(answer.Findings, finding)
			}
		}
	}
	slices.SortStableFunc(answer.Findings, func(a, b Finding) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	if err := errors.Join(
		s.members(&answer.Waived, result[Waive], waivedID), s.members(&answer.Marks, result[Mark], markName),
		s.members(&answer.Reviewable, result[Reviewable], reviewableID),
		s.members(&answer.Allowances, result[locatedPrefix+Allow], markName), s.members(&answer.Allowances, result[locatedPrefix+Network], markName),
	); err != nil {
		return Answer{}, err
	}
	if answer.Network, err = s.truth(Network, result); err != nil {
		return Answer{}, err
	}
	if answer.Allowed, err = s.truth(Allow, result); err != nil {
		return Answer{}, err
	}
	answer.Ungrantable, err = s.truth(Ungrantable, result)
	return answer, err
}

// members adds the names in a located set to a list, each once and with the first rule that gives it.
func (s *Set) members(list *[]Member, set *ast.Term, read func(*ast.Term) (string, error)) error {
	if set == nil {
		return nil
	}
	for _, term := range set.Value.(ast.Set).Slice() { // it is sorted
		pair := term.Value.(*ast.Array)
		index, _ := asInt(pair.Elem(1))
		site := s.sites[index]
		name, err := read(pair.Elem(0))
		if err != nil {
			return Problems{{File: s.files.Path(site.file), Line: site.line, Message: err.Error()}}
		}
		if len(*list) == 0 || (*list)[len(*list)-1].Name != name {
			*list = append(*list, Member{Name: name, Source: site.file.Name + ":" + strconv.Itoa(site.line), Comment: site.comment})
		}
	}
	return nil
}

func waivedID(term *ast.Term) (string, error) {
	if id, ok := asString(term); ok {
		return id, nil
	}
	return "", errors.New("waive holds rule ids, which are strings")
}

func (s *Set) finding(set string, pair *ast.Array) (Finding, error) {
	index, _ := asInt(pair.Elem(1))
	site := s.sites[index]
	finding, err := decodeFinding(pair.Elem(0))
	if err != nil {
		return Finding{}, Problems{{File: s.files.Path(site.file), Line: site.line, Message: err.Error()}}
	}
	finding.Set, finding.File, finding.Line = set, site.file.Name, site.line
	rule := s.metadata(site.file, finding.Rule)
	finding.Hint, finding.Tools = cmp.Or(finding.Hint, rule.Hint), rule.Tools
	return finding, nil
}

// truth reads a rule that may be undefined. A set counts once it has a member.
func (s *Set) truth(name string, result topdown.QueryResult) (bool, error) {
	term := result[ast.Var(name)]
	if term == nil || term.Value.(*ast.Array).Len() == 0 {
		return false, nil
	}
	switch value := term.Value.(*ast.Array).Elem(0).Value.(type) {
	case ast.Boolean:
		return bool(value), nil
	case ast.Set:
		return value.Len() > 0, nil
	default:
		return false, s.problemAt(name, fmt.Sprintf("%s must be true or false, not %s", name, ast.ValueName(value)))
	}
}

// problemAt puts a problem down to the first rule of that name.
func (s *Set) problemAt(name, message string) error {
	var problems Problems
	for _, entry := range []Entry{Command, Request} {
		if rules := s.compiler.GetRules(ast.MustParseRef(string(entry) + "." + name)); len(rules) > 0 {
			problems.Add(rules[0].Location, "%s", message)
			break
		}
	}
	return problems
}
