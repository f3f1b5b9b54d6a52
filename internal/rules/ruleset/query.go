package ruleset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// Question is one of the queries that a layer answers.
type Question int

// The questions. Only the built-in layer answers the last two, which are
// asked when a command does not simply pass.
const (
	AboutRequest Question = iota
	AboutCommand
	WhyUnallowed
	IfGrantable
)

// Answer is what one layer says about a request or a command.
type Answer struct {
	Findings    []Finding
	Waived      []string
	Allowed     bool
	Network     bool
	Ungrantable bool
}

type tracerKey struct{}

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
	if term := result[Waive]; term != nil {
		var ok bool
		if answer.Waived, ok = asStrings(term); !ok {
			return Answer{}, s.problemAt(Waive, "waive holds rule ids, which are strings")
		}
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
