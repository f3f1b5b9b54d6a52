package spec

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// condition holds when each of its clauses has a test that holds.
//
//	--force             The flag is given. Use its last name.
//	--method=post,put   Some value of the flag matches one of the patterns, in any letter case
//	--method!=get,head  Some value matches none of them
//	$2                  There is a second operand
//	$1=db:*             The first operand matches
//	$*=+*               Any operand matches
//	--                  The arguments hold `--`
//	queries             The command has this effect so far
//	!a                  The test does not hold
//	a|b                 Either holds. This binds more tightly than the blank.
//	a b                 Both hold
type condition [][]test

// test is about a flag, an operand ($1), any operand ($*), an effect, or the "--".
type test struct {
	negated  bool
	subject  string
	patterns []string
	differs  bool // some value must match none of the patterns
}

// truth is the outcome of a test on values that may be unknown.
type truth int

const (
	no truth = iota
	maybe
	yes
)

func parseCondition(text string) (condition, error) {
	var parsed condition
	for clause := range strings.FieldsSeq(text) {
		var tests []test
		for word := range strings.SplitSeq(clause, "|") {
			var t test
			word, t.negated = strings.CutPrefix(word, "!")
			subject, patterns, compares := strings.Cut(word, "=")
			if t.subject, t.differs = strings.CutSuffix(subject, "!"); compares {
				t.patterns = strings.Split(strings.ToLower(patterns), ",")
			}
			if !t.aboutFlag() && t.subject != "$*" && !t.aboutEffect() && t.position() < 1 {
				return nil, fmt.Errorf("condition %q is not about a flag, an effect, $1 or $*", word)
			}
			tests = append(tests, t)
		}
		parsed = append(parsed, tests)
	}
	if parsed == nil {
		return nil, errors.New(`a rule needs an "if"`)
	}
	return parsed, nil
}

func (t test) aboutFlag() bool { return strings.HasPrefix(t.subject, "-") }

func (t test) aboutEffect() bool { return slices.Contains(Effects(), Effect(t.subject)) }

func (t test) position() int {
	digits, found := strings.CutPrefix(t.subject, "$")
	if n, err := strconv.Atoi(digits); found && err == nil {
		return n
	}
	return 0
}

// holds also returns the argument that leaves the outcome open, if one does.
func (r *run) holds(c condition, outer bool) (truth, Arg) {
	all := yes
	var open Arg
	for _, clause := range c {
		some := no
		for _, t := range clause {
			outcome, arg := r.try(t, outer)
			if t.negated {
				outcome = yes - outcome
			}
			if outcome == maybe {
				open = arg
			}
			some = max(some, outcome)
		}
		all = min(all, some)
	}
	return all, open
}

func (r *run) try(t test, outer bool) (truth, Arg) {
	values, present := r.subject(t, outer)
	if t.patterns == nil {
		if present {
			return yes, Arg{}
		}
		return no, Arg{}
	}
	outcome, open := no, Arg{}
	for _, value := range values {
		match := matchValue(t.patterns, value)
		if t.differs {
			match = yes - match
		}
		if match > outcome {
			outcome, open = match, value
		}
	}
	return outcome, open
}

func (r *run) subject(t test, outer bool) (values []Arg, present bool) {
	switch n := t.position(); {
	case t.subject == "--":
		return nil, r.dashes >= 0
	case n == 0 && !t.aboutFlag() && t.aboutEffect():
		return nil, r.does(Effect(t.subject))
	case t.subject == "$*":
		return r.Operands, len(r.Operands) > 0
	case n > len(r.Operands):
		return nil, false
	case n > 0:
		return r.Operands[n-1 : n], true
	}
	for _, f := range r.flags {
		if f.is(t.subject) && f.outer == outer {
			values, present = append(values, f.values...), true
		}
	}
	return values, present
}

func matchValue(patterns []string, value Arg) truth {
	text, outcome := strings.ToLower(value.Text), no
	for _, pattern := range patterns {
		if matchGlob(pattern, text) {
			return yes
		}
		if !value.known() && mayMatchGlob(pattern, text) {
			outcome = maybe
		}
	}
	return outcome
}
