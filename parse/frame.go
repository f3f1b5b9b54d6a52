package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/source"
	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// A frame is all that surrounds a statement. It flows inwards only, while
// state flows from one statement to the next.
type frame struct {
	*analyzer
	src      *script
	wrappers []string
	// starter is the nearest wrapper or task runner that leads to the statement.
	starter *invocation
	// remote names the host or container that a wrapper has moved to.
	remote     string
	background bool
	// forks counts the pipelines and background jobs around the statement.
	forks int
	// tested is set where set -e does not apply, as in the condition of an if.
	tested bool
	depth  int
	// pipes counts the captures of output that are in progress.
	pipes int

	// stage is the innermost stage of a pipeline.
	stage *stage
	// upstream holds the commands of the stages before it.
	upstream []*Command

	shell *shell
	loop  *loop
	call  *activation
}

// nested returns a copy of the frame, one level deeper.
func (f *frame) nested() *frame {
	inner := *f
	if inner.depth++; inner.depth > source.MaxNesting {
		f.exceed("the command's nesting", source.MaxNesting)
	}
	return &inner
}

func (f *frame) testing() *frame {
	if f.tested {
		return f
	}
	inner := *f
	inner.tested = true
	return &inner
}

// An extent is a range of bytes in a script's text.
type extent struct{ start, end int }

// A script is a piece of shell text: the request, or code that it leads to.
type script struct {
	text string
	// holes holds the unknown parts of the text, which has a placeholder for each.
	holes []value.Hole
	taint value.Taint
	// span is where the text comes from in the request. If verbatim is set, the
	// text stands there unchanged, and spans can point inside it.
	span     Span
	verbatim bool
	// path is the file on disk that holds the text.
	path     string
	indirect bool
	// posix is set when the shell may not be bash.
	posix bool
}

func (s *script) extentOf(n syntax.Node) extent {
	start, end := source.Extent(n, len(s.text))
	return extent{start, end}
}

func (s *script) spanOf(at extent) Span {
	if s.verbatim {
		return Span{s.span.Start + at.start, s.span.Start + at.end}
	}
	return s.span
}

func (s *script) textAt(at extent) string { return s.literal(s.text[at.start:at.end]).String() }

func (s *script) textOf(n syntax.Node) string { return s.textAt(s.extentOf(n)) }

// Placeholders come from a private plane of Unicode, so the parser takes them
// for letters wherever they stand.
const (
	firstPlaceholder = 0xF0000
	maxPlaceholders  = 0xFFFD
)

// setText stores code, with a placeholder for each hole.
func (s *script) setText(code value.Value) {
	s.holes, s.taint = nil, code.Taint
	s.text = code.Render(nil, func(h value.Hole) string {
		if len(s.holes) < maxPlaceholders {
			s.holes = append(s.holes, h)
		}
		return string(rune(firstPlaceholder + len(s.holes) - 1))
	})
}

// literal returns the value of a piece of the text.
func (s *script) literal(text string) value.Value {
	if len(s.holes) == 0 {
		return value.Of(text)
	}
	var v value.Value
	v.Text = strings.Map(func(r rune) rune {
		if i := int(r) - firstPlaceholder; 0 <= i && i < len(s.holes) {
			v.Holes, v.Taint = append(v.Holes, s.holes[i]), s.taint
			return rune(value.Mark[0])
		}
		return r
	}, text)
	return v
}

// fromBytes returns the value of data from outside, which may hold NULs.
func fromBytes(data string) value.Value {
	if len(data) > value.MaxLen || strings.Contains(data, value.Mark) {
		return value.Unknown("…", value.Any)
	}
	return value.Of(data)
}

// notFollowed reports a construct whose meaning to bash is not modelled.
func (f *frame) notFollowed(at extent, reason string) {
	f.report(UnknownConstruct, at, reason)
}

// report lists text that is not understood. In the request that stops the
// whole of it; in a script on disk it is one more indirect command.
func (f *frame) report(kind UnknownKind, at extent, reason string) {
	u := Unknown{Kind: kind, Text: f.src.textAt(at), Reason: reason, Span: f.src.spanOf(at)}
	if f.src.indirect {
		r := run{frame: f, state: state{dirs: []value.Value{value.Unknown("$PWD", value.Any)}}}
		c := r.begin(at)
		u.Kind = UnknownCode
		c.Unknowns = append(c.Unknowns, u)
		c.finish()
	} else if len(f.unknowns) < maxUnknowns && !slices.Contains(f.unknowns, u) {
		f.unknowns = append(f.unknowns, u)
	}
}

// A run follows one command under one choice among the values that its
// variables and directory can have.
type run struct {
	*frame
	state
	// stmt is the statement being followed, if any.
	stmt *syntax.Stmt
	// choices holds the decisions to repeat, and then those newly made.
	choices []choice
	made    int
	// vague is set once there are too many ways; values are then merged.
	vague bool
	// unsetAs is the one decision for all unset variables: 0 if not yet made.
	unsetAs int
	// braceWords counts the words that bash would make by brace expansion.
	braceWords float64
	// assigned lists the variables that were set along the way.
	assigned []Variable
	// inArray is set while an array's elements are expanded.
	inArray bool
	// withholds is set when the command's text holds a credential.
	withholds bool
	// traced holds the values that set -x prints.
	traced []value.Value
	// substituted is set once a command substitution has run.
	substituted bool
	// consumers holds the >(...) substitutions that await the command's output.
	consumers []*syntax.ProcSubst
	// descriptors lists those that process substitutions have opened.
	descriptors []int
	// item is what a wrapper such as xargs puts in place of its placeholders.
	item *value.Value
}

type choice struct{ taken, of int }

// maxWays is how many combinations of values a command is followed with.
const maxWays = 32

// eachWay calls follow once for each combination of the choices that it
// makes, and joins the outcomes. Past maxWays, one vague run covers the rest.
func (f *frame) eachWay(st state, follow func(*run) outcome) outcome {
	var all outcome
	var choices []choice
	for way := 0; f.spend(1); way++ {
		r := &run{frame: f, state: st, choices: choices, vague: way == maxWays}
		all = f.joinOutcomes(all, follow(r))
		choices = r.choices[:r.made]
		for len(choices) > 0 && choices[len(choices)-1].taken+1 == choices[len(choices)-1].of {
			choices = choices[:len(choices)-1]
		}
		if len(choices) == 0 {
			return all
		}
		choices[len(choices)-1].taken++
	}
	return succeeds(st)
}

// choose picks one of n possibilities. It reports false in a vague run, where
// the caller must find a value that covers them all.
func (r *run) choose(n int) (int, bool) {
	if n == 1 || r.vague {
		return 0, n == 1
	}
	if r.made == len(r.choices) {
		r.choices = append(r.choices, choice{0, n})
	}
	r.made++
	return min(r.choices[r.made-1].taken, n-1), true
}

// oneOf picks one of values, which must not be empty.
func (r *run) oneOf(source string, values []value.Value) value.Value {
	if i, ok := r.choose(len(values)); ok {
		return values[i]
	}
	return value.Cover(source, values...)
}
