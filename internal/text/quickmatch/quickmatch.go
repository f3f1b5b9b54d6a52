// Package quickmatch tests many texts against one large regular expression.
//
// Package regexp follows every alternative at every byte, which for a long list
// of names takes a hundred times as long as the table of steps that is built here.
package quickmatch

import (
	"encoding/binary"
	"fmt"
	"regexp/syntax"
	"slices"
	"sync"
	"unicode/utf8"
)

// maxSteps bounds the table, which starts afresh once it is full.
const maxSteps = 16 << 10

// Matcher is safe for concurrent use.
type Matcher struct {
	program *syntax.Prog

	mutex  sync.Mutex
	first  *state
	states map[string]*state
	steps  int
}

// state is the instructions that wait for the next character.
type state struct {
	waiting []uint32
	// matched is set if the text so far holds a match, and matchesAtEnd if it does when nothing follows.
	matched, matchesAtEnd bool
	ascii                 [utf8.RuneSelf]*state
	others                map[rune]*state
}

// Compile takes the syntax of package regexp, without \b, \B and the anchors of lines.
func Compile(pattern string) (*Matcher, error) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return nil, err
	}
	for _, inst := range program.Inst {
		if inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0 {
			return nil, fmt.Errorf("%q has an anchor other than the start or end of the text", pattern)
		}
	}
	return &Matcher{program: program}, nil
}

// Match reports whether text holds a match.
func (m *Matcher) Match(text string) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.first == nil || m.steps > maxSteps {
		m.states, m.steps = map[string]*state{}, 0
		m.first = m.newState([]uint32{uint32(m.program.Start)}, syntax.EmptyBeginText)
	}
	at := m.first
	for _, r := range text {
		if at.matched {
			return true
		}
		if r < utf8.RuneSelf && at.ascii[r] != nil {
			at = at.ascii[r]
		} else {
			at = m.step(at, r)
		}
	}
	return at.matchesAtEnd
}

func (m *Matcher) step(from *state, r rune) *state {
	if next := from.others[r]; next != nil {
		return next
	}
	starts := []uint32{uint32(m.program.Start)} // a match may begin anywhere
	for _, at := range from.waiting {
		inst := &m.program.Inst[at]
		if inst.Op == syntax.InstRuneAny || inst.Op == syntax.InstRuneAnyNotNL && r != '\n' || inst.Op != syntax.InstRuneAnyNotNL && inst.MatchRune(r) {
			starts = append(starts, inst.Out)
		}
	}
	slices.Sort(starts)
	starts = slices.Compact(starts)
	var key []byte
	for _, at := range starts {
		key = binary.AppendUvarint(key, uint64(at))
	}
	next := m.states[string(key)]
	if next == nil {
		next = m.newState(starts, 0)
		m.states[string(key)] = next
	}
	if m.steps++; r < utf8.RuneSelf {
		from.ascii[r] = next
	} else if from.others == nil {
		from.others = map[rune]*state{r: next}
	} else {
		from.others[r] = next
	}
	return next
}

func (m *Matcher) newState(starts []uint32, place syntax.EmptyOp) *state {
	s := new(state)
	s.waiting, s.matched = m.reach(starts, place)
	_, s.matchesAtEnd = m.reach(starts, place|syntax.EmptyEndText)
	return s
}

// reach follows the instructions that consume nothing.
func (m *Matcher) reach(starts []uint32, place syntax.EmptyOp) (waiting []uint32, matched bool) {
	seen := make([]bool, len(m.program.Inst))
	for todo := slices.Clone(starts); len(todo) > 0; {
		at := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; seen[at] {
			continue
		}
		seen[at] = true
		switch inst := &m.program.Inst[at]; inst.Op {
		case syntax.InstMatch:
			matched = true
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^place == 0 {
				todo = append(todo, inst.Out)
			}
		case syntax.InstFail:
		default:
			waiting = append(waiting, at)
		}
	}
	return waiting, matched
}
