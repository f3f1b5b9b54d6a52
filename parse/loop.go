package parse

import (
	"slices"

	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// A loop collects the states in which its body is left early.
type loop struct {
	outer             *loop
	broken, continued state
	// rounds is how often the body is followed, counting the loops around it.
	rounds int
}

// maxRounds bounds how often nested loops are followed value by value.
const maxRounds = 128

func (f *frame) inLoop(rounds int) *frame {
	inner := *f
	inner.loop = &loop{outer: f.loop, rounds: f.roundsWith(rounds)}
	return &inner
}

func (f *frame) roundsWith(rounds int) int {
	if f.loop != nil {
		rounds *= f.loop.rounds
	}
	return rounds
}

// round follows the body once, and returns the state for the next round.
func (f *frame) round(body []*syntax.Stmt, st state) state {
	f.loop.continued = state{}
	return f.join(f.after(f.list(body, st)), f.loop.continued)
}

// repeat follows a loop until more rounds would show nothing new. The outcome
// of cond says in which states the body runs and in which the loop ends.
func (f *frame) repeat(body []*syntax.Stmt, st state, cond func(*frame, state) outcome) outcome {
	const exactRounds, lastRound = 1, 16
	inner := f.inLoop(2)
	var ended state
	for n := 0; f.err == nil; n++ {
		entry := cond(inner, st)
		ended = f.join(ended, entry.failed)
		next := inner.round(body, entry.onSuccess())
		if n < exactRounds {
			next = f.join(st, next)
		} else {
			next = f.widen(st, next)
		}
		if next.same(st) {
			break
		}
		if st = next; n == lastRound {
			f.exceed("the number of rounds needed to follow a loop", lastRound)
		}
	}
	return either(f.join(f.join(ended, inner.loop.broken), st.asDead()))
}

func (f *frame) whileClause(cmd *syntax.WhileClause, st state) outcome {
	return f.repeat(cmd.Do, st, func(f *frame, st state) outcome {
		cond := f.testing().list(cmd.Cond, st)
		if cmd.Until {
			return cond.negated()
		}
		return cond
	})
}

func (f *frame) forClause(cmd *syntax.ForClause, st state) outcome {
	iter, overWords := cmd.Loop.(*syntax.WordIter)
	if !overWords {
		return f.countingLoop(cmd, cmd.Loop.(*syntax.CStyleLoop), st)
	}
	return f.header(iter, st, func(r *run) outcome {
		var items []value.Value
		if iter.InPos.IsValid() || iter.Lparen.IsValid() {
			items = valuesOf(r.words(iter.Items))
		} else {
			items = r.binding(positionalName).values
		}
		if iter.Name == nil {
			return r.overSeveralNames(cmd, iter, items)
		}
		if cmd.Select {
			r.set("REPLY", value.Unknown("$REPLY", value.Any), f.src.extentOf(iter))
			items = append(slices.Clip(items), value.Value{Many: true})
		}
		if len(items) == 0 {
			return f.joinOutcomes(succeeds(r.state), f.inLoop(1).list(cmd.Do, r.asDead()))
		}
		if f.roundsWith(len(items)) > maxRounds && len(items) > 1 {
			all := value.Cover("$"+iter.Name.Value, items...)
			all.Many = true
			items = []value.Value{all}
		}
		return f.forEach(cmd, iter, items, r.state)
	})
}

func (f *frame) forEach(cmd *syntax.ForClause, iter *syntax.WordIter, items []value.Value, st state) outcome {
	bind := func(item value.Value, st state) outcome {
		item.Many = false
		return f.header(iter, st, func(r *run) outcome {
			r.set(iter.Name.Value, item, f.src.extentOf(iter))
			return succeeds(r.state)
		})
	}
	if cmd.Select || slices.ContainsFunc(items, func(v value.Value) bool { return v.Many }) {
		return f.repeat(cmd.Do, st, func(_ *frame, st state) outcome {
			out := fails(st)
			for _, item := range items {
				out = f.joinOutcomes(out, bind(item, st))
			}
			return out
		})
	}
	inner := f.inLoop(len(items))
	for _, item := range items {
		st = inner.round(cmd.Do, bind(item, st).ok)
	}
	return either(f.join(st, inner.loop.broken))
}

func (f *frame) countingLoop(cmd *syntax.ForClause, head *syntax.CStyleLoop, st state) outcome {
	evaluate := func(st state, exprs ...syntax.ArithmExpr) state {
		return f.header(head, st, func(r *run) outcome {
			for _, expr := range exprs {
				r.arithmetic(expr)
			}
			return succeeds(r.state)
		}).ok
	}
	return f.repeat(cmd.Do, evaluate(st, head.Init), func(_ *frame, st state) outcome {
		return either(evaluate(f.join(st, evaluate(st, head.Post)), head.Cond))
	})
}

// jump carries out break and continue.
func (c *command) jump(args []value.Value) outcome {
	levels, exact := 1, true
	if len(args) > 0 {
		levels, exact = number(args[0])
		exact = exact && levels > 0
	}
	for l, level := c.loop, 1; l != nil; l, level = l.outer, level+1 {
		here := level == levels || level < levels && l.outer == nil
		if exact && !here {
			continue
		}
		if c.Program == "break" || !exact {
			l.broken = c.join(l.broken, c.state)
		}
		if c.Program == "continue" {
			l.continued = c.join(l.continued, c.state)
		}
	}
	if c.loop == nil || !exact || len(args) > 1 {
		return either(c.state)
	}
	return leaves(c.state)
}
