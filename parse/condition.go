package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/glob"
	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// A truth is the result of a test, as far as it can be told.
type truth int8

const (
	no truth = iota
	maybe
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

func (t truth) not() truth        { return yes - t }
func (t truth) or(u truth) truth  { return max(t, u) }
func (t truth) and(u truth) truth { return min(t, u) }

func (t truth) outcome(st state) outcome {
	switch t {
	case yes:
		return succeeds(st)
	case no:
		return fails(st)
	}
	return either(st)
}

func isEmpty(v value.Value) truth {
	if !v.Known() && v.MayBeEmpty() {
		return maybe
	}
	return truthOf(v.Text == "")
}

func matchPattern(subject, pattern value.Value) truth {
	switch {
	case pattern.Is("*"):
		return yes
	case !subject.Known() || !pattern.Known() || len(subject.Text)*len(pattern.Text) > maxMatched*maxMatched ||
		strings.ContainsAny(pattern.Text, "(["):
		return maybe
	}
	return truthOf(glob.Match(pattern.Text, subject.Text))
}

// compare decides a binary test of strings or numbers.
func compare(x value.Value, op string, y value.Value) truth {
	if !x.Known() || !y.Known() {
		return maybe
	}
	switch op {
	case "=", "==":
		return truthOf(x.Text == y.Text)
	case "!=":
		return truthOf(x.Text != y.Text)
	}
	m, knownM := number(x)
	n, knownN := number(y)
	i := slices.Index([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, op)
	if i < 0 || !knownM || !knownN {
		return maybe
	}
	return truthOf([]bool{m == n, m != n, m < n, m <= n, m > n, m >= n}[i])
}

// test carries out test and [.
func (c *command) test(args []value.Value) outcome {
	for i, arg := range args {
		// The operand of -v is a variable's name, and may have a subscript.
		hidesTest := arg.Many && arg.Has(value.Wild) && !arg.Trusted()
		if hidesTest {
			c.notFollowed(c.at, "an unquoted unknown value can become a -v test, which can run commands; put it in double quotes")
		} else if i > 0 && mayBe(args[i-1], "-v") && (strings.Contains(arg.Text, "[") || !arg.Known() && !arg.Trusted()) &&
			(args[i-1].Known() || len(args) != 3) {
			c.plainName(arg.Text, c.at)
		}
	}
	if c.Program == "[" {
		if len(args) == 0 || !args[len(args)-1].Is("]") {
			return either(c.state)
		}
		args = args[:len(args)-1]
	}
	if slices.ContainsFunc(args, func(v value.Value) bool { return v.Many }) {
		return either(c.state)
	}
	return c.afterTest(args, testArguments(args).outcome(c.state))
}

func mayBe(v value.Value, flag string) bool { return v.Is(flag) || !v.Known() && v.MayBeFlag() }

func testArguments(args []value.Value) truth {
	switch n := len(args); {
	case n == 0:
		return no
	case n == 1, n == 2 && args[0].Is("-n"):
		return isEmpty(args[n-1]).not()
	case n == 2 && args[0].Is("-z"):
		return isEmpty(args[1])
	case n == 3 && args[1].Known() && !args[0].Is("!"):
		return compare(args[0], args[1].Text, args[2])
	case args[0].Is("!") && (n == 2 || n == 4 || n == 3 && (args[1].Is("-n") || args[1].Is("-z"))):
		return testArguments(args[1:]).not()
	}
	return maybe
}

// condition follows the inside of [[ ]].
func (c *command) condition(expr syntax.TestExpr) truth {
	switch expr := expr.(type) {
	case *syntax.Word:
		return isEmpty(c.testOperand(expr)).not()
	case *syntax.ParenTest:
		return c.condition(expr.X)
	case *syntax.BinaryTest:
		return c.binaryCondition(expr)
	case *syntax.UnaryTest:
		if expr.Op == syntax.TsNot {
			// The parser lets ! take in a whole && or ||, which bash does not.
			if inner, ok := expr.X.(*syntax.BinaryTest); ok && (inner.Op == syntax.AndTest || inner.Op == syntax.OrTest) {
				c.condition(inner)
				return maybe
			}
			return c.condition(expr.X).not()
		}
		operand := c.testOperand(expr.X)
		switch expr.Op {
		case syntax.TsEmpStr:
			return isEmpty(operand)
		case syntax.TsNempStr:
			return isEmpty(operand).not()
		case syntax.TsVarSet, syntax.TsRefVar:
			c.variableReference(operand, c.src.extentOf(expr))
		}
	}
	return maybe
}

func (c *command) testOperand(expr syntax.TestExpr) value.Value {
	w, ok := expr.(*syntax.Word)
	if !ok {
		c.condition(expr)
		return value.Unknown("…", value.Any)
	}
	v := c.text(w)
	c.addArgument(v)
	return v
}

func (c *command) binaryCondition(expr *syntax.BinaryTest) truth {
	if expr.Op == syntax.AndTest || expr.Op == syntax.OrTest {
		left := c.condition(expr.X)
		before := c.state
		right := c.condition(expr.Y)
		c.state = c.join(before, c.state)
		// The parser gives && and || one precedence, so only a chain of one kind is decided.
		if inner, ok := expr.Y.(*syntax.BinaryTest); ok && inner.Op == syntax.OrTest && expr.Op == syntax.AndTest {
			return maybe
		}
		if expr.Op == syntax.AndTest {
			return left.and(right)
		}
		return left.or(right)
	}
	x := c.testOperand(expr.X)
	if w, ok := expr.Y.(*syntax.Word); ok && (expr.Op == syntax.TsMatch || expr.Op == syntax.TsMatchShort || expr.Op == syntax.TsNoMatch) {
		pattern := c.pattern(w)
		c.addArgument(pattern)
		if expr.Op == syntax.TsNoMatch {
			return matchPattern(x, pattern).not()
		}
		return matchPattern(x, pattern)
	}
	y := c.testOperand(expr.Y)
	switch expr.Op {
	case syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr:
		return compare(c.evaluate(x, c.src.extentOf(expr.X)), expr.Op.String(), c.evaluate(y, c.src.extentOf(expr.Y)))
	case syntax.TsReMatch:
		c.vars = c.vars.With("BASH_REMATCH", only(scalar(x.Blur("$BASH_REMATCH"), unordered)))
	}
	return maybe
}

// variableReference checks text that names a variable or one of its elements,
// and returns the variable's name.
func (r *run) variableReference(v value.Value, at extent) (name string, isElement, ok bool) {
	name, index, isElement := strings.Cut(v.Text, "[")
	if index, closed := strings.CutSuffix(index, "]"); isElement && (!closed || !v.Known()) {
		name = v.Text
	} else if isElement && index != "@" && index != "*" {
		r.evaluate(value.Of(index), at)
	}
	return name, isElement, r.plainName(name, at)
}
