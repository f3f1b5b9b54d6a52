package parse

import (
	"strconv"

	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// substitute follows $(...) and picks one of the texts that it may print.
func (r *run) substitute(subst *syntax.CmdSubst) value.Value {
	r.substituted = true
	source := r.src.textOf(subst)
	return r.oneOf(source, r.outputOf(subst.Stmts)).TrimRight("\n").Named(source)
}

func (r *run) outputOf(stmts []*syntax.Stmt) []value.Value {
	st := r.state
	st.options &^= errexit
	texts, after := r.nested().capture(st, []int{1}, func(f *frame, st state) outcome {
		out := f.list(stmts, st)
		if len(stmts) == 1 && stmts[0].Cmd == nil && len(stmts[0].Redirs) == 1 && stmts[0].Redirs[0].Op == syntax.RdrIn {
			return f.printFile(stmts[0], st)
		}
		return out
	})
	r.files = after.files
	return texts
}

// printFile carries out $(<file).
func (f *frame) printFile(s *syntax.Stmt, st state) outcome {
	return f.eachWay(st, func(r *run) outcome {
		c := r.begin(f.src.extentOf(s))
		return c.withRedirects(s.Redirs, func() outcome {
			texts, _ := r.input(0)
			r.emit(1, texts...)
			return succeeds(r.state)
		})
	})
}

// firstSubstituted is the descriptor that bash gives a process substitution.
const firstSubstituted = 63

// substituteProcess opens a descriptor for <(...) or >(...), and returns its path.
func (r *run) substituteProcess(subst *syntax.ProcSubst) value.Value {
	fd := firstSubstituted + r.number(subst)
	r.descriptors = append(r.descriptors, fd)
	if subst.Op == syntax.CmdOut {
		key := consumerKey(fd)
		r.files = r.files.With(key, &file{contents: []value.Value{{}}})
		r.state = r.withStream(fd, &stream{kind: StdinPipe, files: []string{key}})
		r.consumers = append(r.consumers, subst)
	} else {
		outer := r.frame
		forked := *outer
		forked.forks++
		r.frame = &forked
		texts := r.outputOf(subst.Stmts)
		r.frame = outer
		r.state = r.withStream(fd, &stream{kind: StdinPipe, texts: texts})
	}
	return value.Of("/dev/fd/" + strconv.Itoa(fd))
}

func consumerKey(fd int) string { return pipePrefix + "fd" + strconv.Itoa(fd) }

// runConsumers follows each >(...) now that its input is known. With more set,
// later commands may write to it too.
func (r *run) runConsumers(st state, more bool) state {
	for _, subst := range r.consumers {
		key := consumerKey(firstSubstituted + r.number(subst))
		pipe := unknownPipe()
		if f := st.files.Get(key); f != nil {
			if pipe.taint = f.taint; !more && !f.edited {
				pipe.texts = nil
			}
			pipe.texts = append(pipe.texts, f.contents...)
		}
		job := r.nested()
		job.forks++
		st.files = job.subshell(st.withStream(0, pipe), func(f *frame, st state) outcome { return f.list(subst.Stmts, st) }).files
	}
	return st
}

// closeSubstitutions closes the descriptors of the command's own process substitutions.
func (r *run) closeSubstitutions(st state) state {
	for _, fd := range r.descriptors {
		st = st.withStream(fd, nil)
	}
	return st
}
