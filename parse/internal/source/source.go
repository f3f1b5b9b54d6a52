// Package source parses shell text, and finds the places where a real shell
// may read it differently from the parser.
package source

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// MaxNesting is how deeply commands and expansions may be nested.
const MaxNesting = 64

// A Problem is a part of the text that cannot be relied on.
type Problem struct {
	Start, End int
	// Reason names the cause and the way out.
	Reason string
	// Syntax is set when the text does not parse at all.
	Syntax bool
}

// A Program is parsed text.
type Program struct {
	// Stmts holds the statements that parsed, even if others did not.
	Stmts    []*syntax.Stmt
	Problems []Problem
	// TooDeep is set when the text is nested past MaxNesting.
	TooDeep bool
}

// maxRestarts bounds how often parsing resumes after a syntax error.
const maxRestarts = 4

// Parse parses bash text. With posix set, the text may also be given to a
// shell that lacks bash's extensions.
func Parse(text string, posix bool) Program {
	var p Program
	// Bash accepts some text that the parser rejects and then carries on, so
	// the lines after an error are worth reading too. Blanking out what came
	// before keeps their offsets.
	for rest, restarts := text, 0; ; restarts++ {
		resume := p.parse(rest, posix)
		if resume >= len(text) || restarts == maxRestarts || p.TooDeep {
			return p
		}
		rest = strings.Repeat(" ", resume) + text[resume:]
	}
}

// parse adds text's statements, and returns the offset at which to resume.
func (p *Program) parse(text string, posix bool) int {
	first := len(p.Stmts)
	var failure error
	parser := syntax.NewParser(syntax.KeepComments(strings.Contains(text, "#")))
	for stmt, err := range parser.StmtsSeq(strings.NewReader(text)) {
		if failure = err; err != nil {
			break
		}
		p.Stmts = append(p.Stmts, stmt)
	}
	c := checker{Program: p, text: text, posix: posix}
	c.check(p.Stmts[first:])
	if failure == nil {
		return len(text)
	}
	offset, reason := describe(failure)
	if strings.HasPrefix(reason, "nesting is deeper") {
		p.TooDeep = true
	}
	offset = min(offset, len(text))
	end := lineEnd(text, offset)
	p.Problems = append(p.Problems, Problem{
		Start: offset, End: end, Syntax: true,
		Reason: "the text does not parse as bash (" + reason + "); correct it or write it more plainly",
	})
	if syntax.IsIncomplete(failure) {
		return len(text)
	}
	return end + 1
}

func describe(err error) (offset int, reason string) {
	if e, ok := errors.AsType[syntax.ParseError](err); ok {
		return int(e.Pos.Offset()), e.Text
	}
	if e, ok := errors.AsType[syntax.LangError](err); ok {
		return int(e.Pos.Offset()), e.Feature + " belong to another shell"
	}
	return 0, err.Error()
}

func lineEnd(text string, offset int) int {
	if i := strings.IndexByte(text[offset:], '\n'); i >= 0 {
		return offset + i
	}
	return len(text)
}

// Extent returns the offsets of a node in a text of the given length.
func Extent(n syntax.Node, length int) (start, end int) {
	start = min(int(n.Pos().Offset()), length)
	return start, max(start, min(int(n.End().Offset()), length))
}
