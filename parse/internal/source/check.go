package source

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxProblems keeps hostile text from making a huge report; one is enough to
// stop a request.
const maxProblems = 32

// A checker walks a tree in search of problems.
type checker struct {
	*Program
	text  string
	posix bool
	// stack holds the context inside each node that is being visited.
	stack []context
	// quoted lists the text in which a carriage return is data to the parser.
	quoted []quotedText
	// bodies holds the heredocs' bodies, and whether each is taken literally.
	bodies map[*syntax.Word]bool
}

type context struct {
	node  syntax.Node
	depth int
	// inQuotes is set in double quotes and heredoc bodies, and verbatim in the
	// body of a heredoc whose delimiter is quoted.
	inQuotes, verbatim bool
	inSubst, inTicks   bool
	// underQuotes is set anywhere below double quotes, and inQuotedBraces in a ${...} there.
	underQuotes, inQuotedBraces bool
	// substEnd is where the innermost substitution ends.
	substEnd int
}

type quotedText struct {
	start, end int
	verbatim   bool
}

func (c *checker) check(stmts []*syntax.Stmt) {
	c.stack = make([]context, 1, 16)
	for _, stmt := range stmts {
		syntax.Walk(stmt, c.visit)
	}
	if strings.Contains(c.text, "\r") || strings.Contains(c.text, "\\\n") {
		c.checkBytes()
	}
}

func (c *checker) report(start, end int, reason string) {
	if len(c.Problems) < maxProblems {
		c.Problems = append(c.Problems, Problem{Start: start, End: end, Reason: reason})
	}
}

func (c *checker) reportNode(n syntax.Node, reason string) {
	start, end := Extent(n, len(c.text))
	c.report(start, end, reason)
}

func (c *checker) raw(n syntax.Node) string {
	start, end := Extent(n, len(c.text))
	return c.text[start:end]
}

func (c *checker) visit(n syntax.Node) bool {
	if n == nil {
		c.stack = c.stack[:len(c.stack)-1]
		return true
	}
	outer := c.stack[len(c.stack)-1]
	inner := c.enter(n, outer)
	if inner.depth > MaxNesting {
		c.TooDeep = true
		return false
	}
	c.checkNode(n, outer)
	if c.posix {
		c.checkPortable(n)
	}
	c.stack = append(c.stack, inner)
	return true
}

// enter returns the context inside a node.
func (c *checker) enter(n syntax.Node, ctx context) context {
	parent := ctx.node
	ctx.node = n
	switch n := n.(type) {
	case *syntax.Word:
		if verbatim, isBody := c.bodies[n]; isBody {
			ctx.inQuotes, ctx.underQuotes, ctx.verbatim = true, true, verbatim
		}
	case *syntax.DblQuoted:
		ctx.inQuotes, ctx.underQuotes = true, true
	case *syntax.CmdSubst:
		ctx.inQuotes, ctx.inSubst, ctx.inTicks = false, true, ctx.inTicks || n.Backquotes
		_, ctx.substEnd = Extent(n, len(c.text))
		ctx.depth++
	case *syntax.ProcSubst:
		ctx.inQuotes, ctx.inSubst = false, true
		_, ctx.substEnd = Extent(n, len(c.text))
		ctx.depth++
	case *syntax.IfClause:
		if outer, ok := parent.(*syntax.IfClause); !ok || outer.Else != n {
			ctx.depth++
		}
	case *syntax.ParamExp:
		if !n.Short {
			ctx.inQuotedBraces = ctx.underQuotes
			ctx.depth++
		}
	case *syntax.Subshell, *syntax.Block, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseClause,
		*syntax.ArithmExp, *syntax.ParenArithm, *syntax.ParenTest, *syntax.TimeClause, *syntax.CoprocClause:
		ctx.depth++
	}
	return ctx
}

func (c *checker) checkNode(n syntax.Node, ctx context) {
	switch n := n.(type) {
	case *syntax.Lit:
		c.checkLiteral(n, ctx)
	case *syntax.SglQuoted:
		// Even behind a substitution, bash puts what $'...' stands for into such braces unquoted, and expands that.
		if ctx.inQuotes && strings.ContainsAny(n.Value, "$`\"}\\") || (ctx.inQuotes || ctx.inQuotedBraces) && n.Dollar {
			c.reportNode(n, "inside double quotes or a heredoc, bash may expand what single quotes hold; put the text in a variable first")
		}
		c.markQuoted(n, !ctx.inTicks)
	case *syntax.Comment:
		c.checkComment(n, ctx)
	case *syntax.CmdSubst:
		if n.Backquotes && ticksAreOdd(c.raw(n)) {
			c.reportNode(n, "bash reads escapes and quotes inside backquotes twice; write $(...) instead")
		}
		if n.TempFile || n.ReplyVar {
			c.reportNode(n, "only some versions of bash run ${ ...;}; write $(...) instead")
		}
	case *syntax.ExtGlob:
		if strings.ContainsAny(n.Pattern.Value, "$`<>'\"\\;&\n") {
			c.reportNode(n, "bash expands the inside of an extended glob, which is not followed; use a plain pattern")
		}
	case *syntax.CallExpr:
		if len(n.Args) > 0 {
			if glob, ok := n.Args[0].Parts[0].(*syntax.ExtGlob); ok {
				c.reportNode(glob, "bash may read this as a subshell; put a space before the parenthesis")
			}
		}
	case *syntax.Redirect:
		if n.Op == syntax.Hdoc || n.Op == syntax.DashHdoc {
			c.checkHeredoc(n, ctx)
		}
	}
}

func (c *checker) markQuoted(n syntax.Node, verbatim bool) {
	start, end := Extent(n, len(c.text))
	c.quoted = append(c.quoted, quotedText{start, end, verbatim})
}

// checkLiteral is the net under the parser: text that it took for plain must
// not hold a substitution.
func (c *checker) checkLiteral(lit *syntax.Lit, ctx context) {
	if ctx.inQuotes {
		c.markQuoted(lit, ctx.verbatim)
	}
	if _, inGlob := ctx.node.(*syntax.ExtGlob); ctx.verbatim || inGlob {
		return
	}
	s := lit.Value
	for i := 0; i < len(s); i++ {
		opens := i+1 < len(s) && (s[i] == '$' && strings.IndexByte("({[", s[i+1]) >= 0 ||
			!ctx.inQuotes && (s[i] == '<' || s[i] == '>') && s[i+1] == '(')
		if s[i] == '\\' {
			i++
		} else if s[i] == '`' || opens {
			c.reportNode(lit, "bash may find a substitution in this text; put it in a variable first")
			return
		}
	}
}

func (c *checker) checkComment(n *syntax.Comment, ctx context) {
	start, _ := Extent(n, len(c.text))
	glued := start > 0 && strings.IndexByte(" \t\n;&|(", c.text[start-1]) < 0
	if glued || ctx.inTicks {
		c.reportNode(n, "bash may not read this # as a comment to the end of the line; put the comment on a line of its own")
	}
	// A backslash at the end of a comment continues nothing.
	c.quoted = append(c.quoted, quotedText{start, start + len(strings.TrimRight(c.text[start:lineEnd(c.text, start)], "\r")), false})
}

func ticksAreOdd(raw string) bool {
	inner := strings.TrimSuffix(strings.TrimPrefix(raw, "`"), "`")
	for _, odd := range []string{"`", `\$`, `\\`, `\"`, "\\\n"} {
		if strings.Contains(inner, odd) {
			return true
		}
	}
	return false
}

// checkPortable reports bash syntax that a plain sh reads as other commands.
func (c *checker) checkPortable(n syntax.Node) {
	differs := false
	switch n := n.(type) {
	case *syntax.SglQuoted:
		differs = n.Dollar && strings.Contains(n.Value, `\'`)
	case *syntax.ArithmCmd:
		differs = true
	case *syntax.ExtGlob: // to zsh a glob qualifier, which can run code
		differs = true
	case *syntax.ArithmExp:
		differs = n.Bracket
	case *syntax.TestClause:
		differs = strings.ContainsAny(c.raw(n), "|&>;\n")
	case *syntax.Stmt:
		call, _ := n.Cmd.(*syntax.CallExpr)
		differs = call != nil && slices.ContainsFunc(n.Redirs, func(r *syntax.Redirect) bool {
			return (r.Op == syntax.RdrAll || r.Op == syntax.AppAll) && call.End().After(r.Pos())
		})
	}
	if differs {
		c.reportNode(n, "this shell may read this bash syntax as other commands; run it with bash")
	}
}

// checkBytes finds carriage returns and line continuations that the parser
// and bash treat differently.
func (c *checker) checkBytes() {
	slices.SortFunc(c.quoted, func(a, b quotedText) int { return cmp.Compare(a.start, b.start) })
	quoted, text := c.quoted, c.text
	for i := 0; i < len(text); i++ {
		for len(quoted) > 0 && quoted[0].end <= i {
			quoted = quoted[1:]
		}
		inside := len(quoted) > 0 && quoted[0].start <= i
		switch {
		case inside && quoted[0].verbatim:
			i = quoted[0].end - 1
		case text[i] == '\r' && (!inside || i > 0 && text[i-1] == '\\'):
			c.report(i, i+1, "bash reads a carriage return (CR) as part of a word, not as white space; use LF line ends")
			return
		case strings.HasPrefix(text[i:], `\\`):
			i++
		case strings.HasPrefix(text[i:], "\\\n") && splitsToken(text, i):
			c.report(i-1, i+2, "a backslash-newline splits an operator or an expansion; put a space before the backslash")
		}
	}
}

// splitsToken reports whether the continuation at i may join two halves of
// something other than a plain word.
func splitsToken(text string, i int) bool {
	const blanks, operators = " \t\n", "&|<>(){};!=[]"
	after := text[i+2:]
	if i == 0 || after == "" || strings.IndexByte(blanks, text[i-1]) >= 0 || strings.IndexByte(blanks, after[0]) >= 0 {
		return false
	}
	before := strings.TrimRight(text[max(i-256, 0):i], "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_{")
	return strings.HasSuffix(before, "$") || strings.IndexByte("#(\\<>", after[0]) >= 0 ||
		strings.IndexByte(operators, text[i-1]) >= 0 && strings.IndexByte(operators+"-", after[0]) >= 0
}
