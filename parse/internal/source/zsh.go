package source

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// ParseZsh parses text as zsh does. It reports only what [Parse] does not, so
// the text must be given to both.
func ParseZsh(text string) Program {
	p, failure := parseZsh(text)
	if failure == nil {
		return p
	}
	asBash := Parse(text, false)
	if p, failure = parseZsh(withoutBashisms(text, asBash.Stmts)); failure == nil || len(asBash.Problems) > 0 {
		return p
	}
	offset, reason := describe(failure)
	offset = min(offset, len(text))
	p.Problems = append(p.Problems, Problem{
		Start: offset, End: lineEnd(text, offset), Syntax: true,
		Reason: "zsh may run this text, and does not read it as bash does (" + reason + "); quote that part, or use bash -c",
	})
	return p
}

func parseZsh(text string) (p Program, failure error) {
	for stmt, err := range syntax.NewParser(syntax.Variant(syntax.LangZsh)).StmtsSeq(strings.NewReader(text)) {
		if failure = err; err != nil {
			break
		}
		p.Stmts = append(p.Stmts, stmt)
	}
	c := checker{Program: &p, text: text}
	c.check(p.Stmts)
	// Those problems are about bash.
	p.Problems = nil
	return p, failure
}

// withoutBashisms rewrites what zsh refuses only once it gets there, and the
// parser at once. Every offset stays as it was.
func withoutBashisms(text string, stmts []*syntax.Stmt) string {
	masked := []byte(text)
	for _, stmt := range stmts {
		for n := range syntax.Preorder(stmt) {
			start, end := 0, 0
			switch n := n.(type) {
			case *syntax.ParamExp:
				if start, end = Extent(n, len(text)); isBashOnly(n) && end-start > len("${}") {
					copy(masked[start:end], "${"+strings.Repeat("_", end-start-len("${}"))+"}")
				}
			case *syntax.CaseItem:
				if start = int(n.OpPos.Offset()); n.Op == syntax.Resume && start < len(text) {
					copy(masked[start:], ";| ")
				}
			}
		}
	}
	return string(masked)
}

func isBashOnly(exp *syntax.ParamExp) bool {
	if exp.Exp == nil || exp.Excl {
		return exp.Excl
	}
	switch exp.Exp.Op {
	case syntax.UpperFirst, syntax.UpperAll, syntax.LowerFirst, syntax.LowerAll, syntax.OtherParamOps:
		return true
	}
	return false
}

// IsBadSubstitution reports whether an expansion that [ParseZsh] gave for text
// is one of bash's own, at which zsh stops.
func IsBadSubstitution(exp *syntax.ParamExp, text string) bool {
	if exp.Param == nil || strings.Trim(exp.Param.Value, "_") != "" {
		return false
	}
	start, end := Extent(exp.Param, len(text))
	return text[start:end] != exp.Param.Value
}
