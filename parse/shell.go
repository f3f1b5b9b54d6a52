package parse

import (
	"slices"
	"strconv"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// A shell is one shell process or subshell.
type shell struct {
	// exited joins the states in which it ends, and trapped those in which a
	// trap may run.
	exited, trapped state
	defined         []*definition
	// indirect is set when the shell was started to run a script on disk.
	indirect bool
	// dispatches is set once it runs a command whose name is unknown, which
	// could be any of its functions.
	dispatches bool
}

// A trap is code that waits for a signal or for the shell's exit.
type trap struct {
	code value.Value
	src  *script
	at   extent
}

func (s *shell) exit(f *frame, st state) {
	s.exited = f.join(s.exited, st)
	if len(st.traps) > 0 {
		s.trapped = f.join(s.trapped, st)
	}
}

func (s *shell) mayBeSignalled(f *frame, out outcome) {
	// A trap is set before the variables that it cleans up, and a signal seldom
	// falls in between. Only a command that can fail takes long enough to count.
	if len(out.failed.traps) > 0 {
		s.trapped = f.join(s.trapped, out.failed)
	}
}

// runShell follows body as all that a shell process does, and returns the
// state in which it ends.
func (f *frame) runShell(st state, body func(*frame, state) outcome) state {
	inner := *f
	sh := &shell{indirect: f.src.indirect}
	inner.shell, inner.loop = sh, nil
	if f.call != nil {
		// A return ends only this subshell.
		call := *f.call
		call.returned = outcome{}
		inner.call = &call
	}
	sh.exit(f, f.after(body(&inner, st)))
	if inner.call != nil {
		sh.exit(f, f.after(inner.call.returned))
	}
	inner.runTraps()
	inner.runUncalled()
	return sh.exited
}

func (f *frame) runTraps() {
	sh := f.shell
	for i := 0; i < len(sh.trapped.traps) && f.err == nil; i++ {
		t, st := sh.trapped.traps[i], sh.trapped
		inner := *f
		inner.src = t.src
		sh.exit(f, f.after(inner.evalText(t.code, t.at, "trap", st)))
	}
}

// runUncalled lists what functions would do that nothing was seen to call. A
// hook's host may keep its shell, and call them later.
func (f *frame) runUncalled() {
	for i := 0; i < len(f.shell.defined) && f.err == nil; i++ {
		d := f.shell.defined[i]
		if f.called[d.body] || d.src.indirect && !f.shell.dispatches {
			continue
		}
		args := value.Unknown("$@", value.Any)
		args.Many = true
		st := f.shell.exited
		st.reach = live
		r := run{frame: f, state: st}
		f.shell.exited = f.join(f.shell.exited, f.after(r.enter(d, []value.Value{args})).asDead())
	}
}

// A function lists the definitions that a name may have.
type function struct {
	definitions []*definition
	// optional is set when the name may not be defined at all.
	optional bool
	exported bool
}

type definition struct {
	body *syntax.Stmt
	src  *script
}

// merge returns fn itself if it already covers other. Either may be nil.
func (fn *function) merge(other *function) *function {
	undefined := &function{optional: true}
	if fn == nil {
		fn = undefined
	}
	if other == nil {
		other = undefined
	}
	merged := function{slices.Clip(fn.definitions), fn.optional || other.optional, fn.exported || other.exported}
	for _, d := range other.definitions {
		if !slices.ContainsFunc(merged.definitions, func(e *definition) bool { return e.body == d.body }) {
			merged.definitions = append(merged.definitions, d)
		}
	}
	if len(merged.definitions) == len(fn.definitions) && merged.optional == fn.optional && merged.exported == fn.exported {
		return fn
	}
	return &merged
}

func (f *frame) define(cmd *syntax.FuncDecl, st state) outcome {
	if cmd.Name == nil {
		return either(st)
	}
	d := &definition{cmd.Body, f.src}
	f.shell.defined = append(f.shell.defined, d)
	fn := &function{definitions: []*definition{d}, exported: st.has(allexport)}
	if old := st.funcs.Get(cmd.Name.Value); old != nil {
		fn.exported = fn.exported || old.exported
		if f.protected {
			fn = fn.merge(old) // readonly -f may have kept the old one
		}
	}
	st.funcs = st.funcs.With(cmd.Name.Value, fn)
	return succeeds(st)
}

// An activation is a function or a script that is being followed.
type activation struct {
	outer *activation
	// body identifies a function, and text a script.
	body *syntax.Stmt
	text string
	args []value.Value
	// entry is the state at the call, and forks the frame's count then.
	entry state
	forks int
	depth int
	// isProcess is set for a script in a shell of its own, which cannot return.
	isProcess bool

	locals   []string
	returned outcome
}

func (a *activation) shadowName(name string) string {
	return shadowPrefix + strconv.Itoa(a.depth) + " " + name
}

func (a *activation) inFunction() bool { return a != nil && a.body != nil }

// recursion looks for earlier activations of the same code, marks a fork
// bomb, and reports whether the call is worth following again.
func (c *command) recursion(body *syntax.Stmt, text string, args []value.Value) (earlier *activation, follow bool) {
	count := 0
	for a := c.call; a != nil; a = a.outer {
		if a.body == body && a.text == text {
			if count++; earlier == nil {
				earlier = a
			}
		}
	}
	if earlier == nil {
		return nil, true
	}
	// Code that starts itself in parallel and makes no progress never stops.
	noProgress := slices.EqualFunc(args, earlier.args, func(x, y value.Value) bool { return x.Text == y.Text })
	noProgress = noProgress && !slices.ContainsFunc(args, func(v value.Value) bool { return !v.Known() })
	if forks := c.forks - earlier.forks; forks > 0 && noProgress || forks > 1 && c.loop == nil {
		c.addEffects(spec.ForkBomb)
	}
	return earlier, count == 1
}

// callFunction follows a call. A recursive one is followed once more, with
// all that has changed since the first made unknown.
func (c *command) callFunction(d *definition, args []value.Value) outcome {
	c.Builtin, c.Known, c.Family = true, true, "function"
	c.addEffects(spec.Wraps)
	earlier, follow := c.recursion(d.body, "", args)
	if !follow {
		return either(c.state)
	}
	if earlier != nil {
		c.state, args = c.widenSince(earlier, args)
	}
	return c.enter(d, args)
}

func (r *run) widenSince(earlier *activation, args []value.Value) (state, []value.Value) {
	before := earlier.entry
	before.reach, before.streams = r.reach, r.streams
	if !slices.EqualFunc(args, earlier.args, value.Value.Equal) {
		all := value.Cover("$@", slices.Concat(args, earlier.args)...)
		all.Many = true
		args = []value.Value{all}
	}
	return r.widen(r.state, before), args
}

// enter follows a function's body.
func (r *run) enter(d *definition, args []value.Value) outcome {
	r.called = mark(r.called, d.body)
	inner := r.nested()
	call := &activation{outer: r.call, body: d.body, args: args, entry: r.state, forks: r.forks, depth: inner.depth}
	inner.src, inner.call, inner.loop = d.src, call, nil
	st, outerArgs := r.state, r.vars.Get(positionalName)
	st.vars = st.vars.With(positionalName, only(binding{values: args}))
	out := r.joinOutcomes(inner.statement(d.body, st), call.returned)
	return out.each(func(st state) state {
		st.vars = st.vars.With(positionalName, outerArgs)
		for _, name := range call.locals {
			shadow := call.shadowName(name)
			st.vars = st.vars.With(name, r.lookup(st, name).overlay(r.lookup(st, shadow))).With(shadow, nil)
		}
		// In zsh, a function's EXIT trap runs when the function returns.
		if r.inZsh() && len(st.traps) > len(call.entry.traps) {
			r.shell.trapped = r.join(r.shell.trapped, st)
		}
		return st
	})
}

// leave carries out return.
func (c *command) leave(args []value.Value) outcome {
	if c.call == nil || c.call.isProcess {
		return either(c.state)
	}
	status := maybe
	if len(args) == 1 {
		if n, known := number(args[0]); known {
			status = truthOf(n%256 == 0)
		}
	}
	c.call.returned = c.joinOutcomes(c.call.returned, status.outcome(c.state))
	return leaves(c.state)
}
