package parse

import (
	"slices"
	"strconv"

	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// list follows statements one after the other.
func (f *frame) list(stmts []*syntax.Stmt, st state) outcome {
	out := succeeds(st)
	for _, s := range stmts {
		out = f.statement(s, f.after(out))
	}
	return out
}

func (f *frame) statement(s *syntax.Stmt, st state) outcome {
	if !f.spend(1) || st.reach == dead && f.src.indirect {
		return succeeds(st)
	}
	switch {
	case s.Background || s.Disown:
		return f.inBackground(st, func(f *frame, st state) outcome { return f.redirected(s, st) })
	case s.Negated:
		return f.testing().redirected(s, st).negated()
	}
	return f.redirected(s, st)
}

// redirected follows a statement's command, with its redirects in force.
func (f *frame) redirected(s *syntax.Stmt, st state) outcome {
	switch s.Cmd.(type) {
	case nil, *syntax.CallExpr, *syntax.DeclClause, *syntax.LetClause, *syntax.TestClause, *syntax.ArithmCmd:
		return f.checkStatus(f.eachWay(st, func(r *run) outcome { return r.simple(s) }))
	}
	if len(s.Redirs) == 0 {
		return f.compound(s.Cmd, st)
	}
	return f.eachWay(st, func(r *run) outcome {
		at := extent{f.src.extentOf(s.Redirs[0]).start, f.src.extentOf(s.Redirs[len(s.Redirs)-1].Word).end}
		c := r.begin(at)
		defer c.finish()
		return c.withRedirects(s.Redirs, func() outcome { return f.compound(s.Cmd, r.state) })
	})
}

// checkStatus applies set -e, and shows the states to the shell's traps.
func (f *frame) checkStatus(out outcome) outcome {
	f.shell.mayBeSignalled(f, out)
	if f.tested || out.failed.reach == never || !out.failed.has(errexit) {
		return out
	}
	f.shell.exit(f, out.failed)
	return succeeds(out.onSuccess())
}

func (f *frame) compound(cmd syntax.Command, st state) outcome {
	switch cmd := cmd.(type) {
	case *syntax.Block:
		return f.list(cmd.Stmts, st)
	case *syntax.Subshell:
		return f.checkStatus(either(f.subshell(st, func(f *frame, st state) outcome { return f.list(cmd.Stmts, st) })))
	case *syntax.BinaryCmd:
		return f.binary(cmd, st)
	case *syntax.IfClause:
		return f.ifClause(cmd, st)
	case *syntax.CaseClause:
		return f.caseClause(cmd, st)
	case *syntax.WhileClause:
		return f.whileClause(cmd, st)
	case *syntax.ForClause:
		return f.forClause(cmd, st)
	case *syntax.FuncDecl:
		if f.readsAsZsh(st) {
			return f.defineInZsh(cmd, st)
		}
		return f.define(cmd, st)
	case *syntax.TimeClause:
		if cmd.Stmt == nil {
			return succeeds(st)
		}
		return f.statement(withoutDashes(cmd.Stmt), st)
	case *syntax.CoprocClause:
		f.notFollowed(f.src.extentOf(cmd), "what flows through a coprocess is not followed; use a pipeline")
		return f.inBackground(st.withStream(0, unknownPipe()), func(f *frame, st state) outcome { return f.statement(cmd.Stmt, st) }).
			each(func(after state) state { after.streams = st.streams; return after })
	}
	if out, followed := f.zshCompound(cmd, st); followed {
		return out
	}
	f.notFollowed(f.src.extentOf(cmd), "this kind of command is not followed; write it more plainly")
	return either(st)
}

// withoutDashes drops the -- that may follow time, which the parser takes for a command.
func withoutDashes(s *syntax.Stmt) *syntax.Stmt {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 || len(call.Args) < 2 || call.Args[0].Lit() != "--" {
		return s
	}
	timed := *s
	timed.Cmd = &syntax.CallExpr{Args: call.Args[1:]}
	return &timed
}

func unknownPipe() *stream {
	return &stream{kind: StdinPipe, texts: []value.Value{value.Unknown("(input)", value.Any)}}
}

func (f *frame) binary(cmd *syntax.BinaryCmd, st state) outcome {
	switch cmd.Op {
	case syntax.AndStmt:
		return f.chain(cmd, st, func(o outcome) outcome { return o })
	case syntax.OrStmt:
		return f.chain(cmd, st, outcome.negated)
	}
	return f.checkStatus(either(f.pipeline(cmd, st)))
}

// chain follows a run of && or of ||. Seen through orient, it goes on while
// its commands succeed.
func (f *frame) chain(cmd *syntax.BinaryCmd, st state, orient func(outcome) outcome) outcome {
	links := []*syntax.Stmt{cmd.Y}
	for {
		inner, ok := cmd.X.Cmd.(*syntax.BinaryCmd)
		if !ok || inner.Op != cmd.Op || cmd.X.Negated || len(cmd.X.Redirs) > 0 {
			break
		}
		links, cmd = append(links, inner.Y), inner
	}
	out := orient(f.testing().statement(cmd.X, st))
	stops := []state{out.failed}
	for i, link := range slices.Backward(links) {
		inner := f
		if i > 0 {
			inner = f.testing()
		}
		out = orient(inner.statement(link, out.onSuccess()))
		stops = append(stops, out.failed)
	}
	return orient(outcome{out.ok, f.joinAll(stops)})
}

// joinAll joins neighbours first. They differ little, whereas joining each
// state to all before it takes quadratic time.
func (a *analyzer) joinAll(states []state) state {
	if len(states) == 1 {
		return states[0]
	}
	half := (len(states) + 1) / 2
	return a.join(a.joinAll(states[:half]), a.joinAll(states[half:]))
}

func (f *frame) ifClause(cmd *syntax.IfClause, st state) outcome {
	var out outcome
	for ; cmd != nil; cmd = cmd.Else {
		if !cmd.ThenPos.IsValid() {
			return f.joinOutcomes(out, f.list(cmd.Then, st))
		}
		cond := f.testing().list(cmd.Cond, st)
		out = f.joinOutcomes(out, f.list(cmd.Then, cond.onSuccess()))
		st = cond.onFailure()
	}
	return f.joinOutcomes(out, succeeds(st))
}

func (f *frame) caseClause(cmd *syntax.CaseClause, st state) outcome {
	// entries holds the state in which each item's patterns match.
	entries := make([]state, len(cmd.Items))
	unmatched := f.header(cmd.Word, st, func(r *run) outcome {
		subject := r.text(cmd.Word)
		for i, item := range cmd.Items {
			matches := no
			for _, pattern := range item.Patterns {
				matches = matches.or(matchPattern(subject, r.pattern(pattern)))
			}
			cond := matches.outcome(r.state)
			entries[i] = f.join(entries[i], cond.onSuccess())
			if item.Op == syntax.Break {
				r.state = cond.onFailure()
			}
		}
		return succeeds(r.state)
	})
	out := unmatched
	var carried state
	for i, item := range cmd.Items {
		entry := f.join(entries[i], carried)
		if entry.reach == never {
			continue
		}
		result := f.list(item.Stmts, entry)
		out = f.joinOutcomes(out, result)
		if item.Op != syntax.Break {
			carried = f.join(carried, f.after(result))
		}
	}
	return out
}

// header follows the words at the head of a compound command. They are listed
// as a command only if they assign something that matters.
func (f *frame) header(n syntax.Node, st state, follow func(*run) outcome) outcome {
	return f.eachWay(st, func(r *run) outcome {
		out := follow(r)
		if slices.ContainsFunc(r.assigned, func(v Variable) bool { return v.Exported }) {
			r.begin(f.src.extentOf(n)).finish()
		}
		if len(r.consumers) > 0 {
			out = out.each(func(st state) state { return r.runConsumers(st, true) })
		}
		return out
	})
}

// subshell follows body in a copy of the shell, of which only the changes to
// files remain.
func (f *frame) subshell(st state, body func(*frame, state) outcome) state {
	inner := st
	inner.traps = nil
	st.files = f.runShell(inner, body).files
	return st
}

func (f *frame) inBackground(st state, body func(*frame, state) outcome) outcome {
	job := *f
	job.background, job.forks = true, f.forks+1
	// The job may or may not have done its work by the time the next command runs.
	return succeeds(f.join(st, job.subshell(st, body)))
}

// capture follows body in a subshell and returns what it may write to the
// descriptors, which share one pipe.
func (f *frame) capture(st state, fds []int, body func(*frame, state) outcome) ([]value.Value, state) {
	inner := *f
	inner.pipes++
	key := pipePrefix + strconv.Itoa(inner.pipes)
	pipe := &stream{kind: StdinPipe, files: []string{key}}
	piped := st
	piped.files = piped.files.With(key, &file{contents: []value.Value{{}}})
	for _, fd := range fds {
		piped = piped.withStream(fd, pipe)
	}
	st.files = inner.subshell(piped, body).files
	texts := st.files.Get(key).contents
	st.files = st.files.With(key, nil)
	return texts, st
}

type stage struct {
	stmt *syntax.Stmt
	// fds lists the descriptors that feed the next stage.
	fds []int
	// fed is set for all but the first.
	fed bool
}

func stagesOf(cmd *syntax.BinaryCmd, stages []stage) []stage {
	add := func(s *syntax.Stmt) {
		inner, ok := s.Cmd.(*syntax.BinaryCmd)
		if ok && (inner.Op == syntax.Pipe || inner.Op == syntax.PipeAll) && len(s.Redirs) == 0 && !s.Negated {
			stages = stagesOf(inner, stages)
		} else {
			stages = append(stages, stage{stmt: s, fed: len(stages) > 0})
		}
	}
	add(cmd.X)
	if stages[len(stages)-1].fds = []int{1}; cmd.Op == syntax.PipeAll {
		stages[len(stages)-1].fds = []int{1, 2}
	}
	add(cmd.Y)
	return stages
}

func (f *frame) pipeline(cmd *syntax.BinaryCmd, st state) state {
	inner := *f
	inner.forks++
	stages, firstOpened := stagesOf(cmd, nil), len(f.opened)
	after := inner.runStages(stages, st)
	// The stages run at once, so one may read what a later one writes, as
	// through a FIFO. A second pass carries that data round.
	for _, key := range f.opened[firstOpened:] {
		if made := after.files.Get(key); made != st.files.Get(key) {
			st.files = st.files.With(key, made)
			return f.join(after, inner.runStages(stages, st))
		}
	}
	return after
}

func (f *frame) runStages(stages []stage, st state) state {
	outer, first := st.streams, len(f.history().steps)
	for _, s := range stages {
		upstream := slices.Clip(f.history().steps[first:])
		body := func(f *frame, st state) outcome {
			inner := *f
			inner.stage, inner.upstream = &s, upstream
			return inner.statement(s.stmt, st)
		}
		if s.fds == nil && f.readsAsZsh(st) {
			// zsh runs the last stage itself.
			st = f.after(body(f, st))
			break
		}
		if s.fds == nil {
			st = f.subshell(st, body)
			break
		}
		texts, after := f.capture(st, s.fds, body)
		st = after.withStream(0, &stream{kind: StdinPipe, texts: texts})
	}
	st.streams = outer
	return st
}
