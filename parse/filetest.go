package parse

import (
	"slices"

	"github.com/guardexec/guardexec/parse/internal/disk"
	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// afterTest notes on which side of a test a file is missing, so that
// `[ -f .env ] || cp .env.example .env` is not taken to overwrite it.
func (c *command) afterTest(args []value.Value, out outcome) outcome {
	if len(args) == 3 && args[0].Is("!") {
		return c.afterTest(args[1:], out.negated()).negated()
	}
	if len(args) != 2 || !slices.ContainsFunc([]string{"-e", "-f", "-r", "-s"}, args[0].Is) || !args[1].Known() || c.isRemote() {
		return out
	}
	if name, known := c.resolve(args[1].Text, true); known && c.stat(name).Kind == disk.Regular && out.failed.reach != never {
		failed := run{frame: c.frame, state: out.failed}
		failed.change(name, func(f *file) { f.seenMissing = true })
		out.failed = failed.state
	}
	return out
}

// afterCondition is afterTest for [[ ]], whose operands are the command's arguments.
func (c *command) afterCondition(expr syntax.TestExpr, out outcome) outcome {
	test, isUnary := expr.(*syntax.UnaryTest)
	switch {
	case !isUnary || len(c.Args) != 1 || len(c.Unknowns) > 0:
		return out
	case test.Op == syntax.TsNot:
		return c.afterCondition(test.X, out.negated()).negated()
	}
	return c.afterTest([]value.Value{value.Of(test.Op.String()), value.Of(c.Args[0])}, out)
}
