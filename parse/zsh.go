package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// Text that zsh may run is followed twice, as bash and as zsh, and the facts
// list both readings. Whatever the second misses, it never loosens the first.

// inZsh reports whether the current shell is being read as zsh.
func (r *run) inZsh() bool { return r.readsAsZsh(r.state) }

func (a *analyzer) readsAsZsh(st state) bool { return a.asZsh && st.has(underZsh) }

// dialectOf returns the option for the code that a program runs, if that
// program is zsh or hands the code to the user's own shell.
func dialectOf(program string) shellOptions {
	switch strings.TrimRight(program, "-0123456789.") {
	case "zsh", "rzsh", "ssh", "su", "sudo", "runuser", "script", "tmux", "flock":
		return underZsh
	}
	return 0
}

// addZshReading follows the request once more, and lists what is new.
func (a *analyzer) addZshReading(walk func(*frame, state)) {
	z := newAnalyzer(a.ctx, a.request, a.opts)
	z.asZsh, z.disk, z.zones, z.dir = true, a.disk, a.zones, a.dir
	walk(z.start())
	if a.err = z.err; a.err != nil {
		return
	}
	// Each reading has had its own budget.
	a.work, a.count = 0, 0
	for _, c := range z.commands {
		if c != nil && !hasUnsplitSubcommand(c) {
			a.commands = append(a.commands, nil)
			a.record(len(a.commands)-1, c)
		}
	}
	for _, u := range z.unknowns {
		if !slices.ContainsFunc(a.unknowns, func(known Unknown) bool { return known.Span == u.Span }) {
			a.unknowns = append(a.unknowns, u)
		}
	}
	for _, file := range z.bound {
		a.bind(file)
	}
}

// hasUnsplitSubcommand reports whether a program only refuses its subcommand, as
// git does after args='status -s'; git $args.
func hasUnsplitSubcommand(c *Command) bool {
	return !c.Known && c.Family != "" && !c.ByPath && len(c.Args) > 0 && c.Patterns == nil && strings.Contains(c.Args[0], " ") &&
		c.Args[0][0] != '-' && len(c.Reads)+len(c.Writes)+len(c.Deletes)+len(c.Effects)+len(c.Env) == 0
}

// zshCompound follows the compound commands that only zsh has.
func (f *frame) zshCompound(cmd syntax.Command, st state) (outcome, bool) {
	switch cmd := cmd.(type) {
	case *syntax.RepeatClause:
		st = f.header(cmd.Count, st, func(r *run) outcome {
			r.arithmetic(cmd.Count)
			return succeeds(r.state)
		}).ok
		return f.repeat(cmd.Do, st, func(_ *frame, st state) outcome { return either(st) }), true
	case *syntax.TryClause:
		tried := f.join(st, f.after(f.list(cmd.Try.Stmts, st)))
		return either(f.after(f.list(cmd.Always.Stmts, tried))), true
	}
	return outcome{}, false
}

// defineInZsh defines each of a function's names, or runs it if it has none.
func (f *frame) defineInZsh(cmd *syntax.FuncDecl, st state) outcome {
	names := cmd.Names
	if cmd.Name != nil {
		names = []*syntax.Lit{cmd.Name}
	}
	if len(names) == 0 {
		return f.eachWay(st, func(r *run) outcome { return r.enter(&definition{cmd.Body, f.src}, valuesOf(r.words(cmd.Args))) })
	}
	for _, name := range names {
		if name.Value == "chpwd" || name.Value == "zsh_directory_name" || strings.HasPrefix(name.Value, "TRAP") {
			f.notFollowed(f.src.extentOf(name), "zsh calls a function of this name between other commands; use another name")
		}
		st = f.define(&syntax.FuncDecl{Name: name, Body: cmd.Body}, st).ok
	}
	return succeeds(st)
}

// overSeveralNames follows "for a b in …", in which each name may get any item.
func (r *run) overSeveralNames(cmd *syntax.ForClause, iter *syntax.WordIter, items []value.Value) outcome {
	return r.repeat(cmd.Do, r.state, func(f *frame, st state) outcome {
		return outcome{failed: st, ok: f.header(iter, st, func(r *run) outcome {
			for _, name := range iter.Names {
				item := r.oneOf("$"+name.Value, append(slices.Clip(items), value.Value{}))
				item.Many = false
				r.set(name.Value, item, f.src.extentOf(iter))
			}
			return succeeds(r.state)
		}).ok}
	})
}

// pipedFDs returns the descriptors of the pipes that a pipeline has given
// to the statement with these redirects.
func (f *frame) pipedFDs(redirects []*syntax.Redirect) []int {
	if f.stage == nil || len(redirects) == 0 || !slices.Equal(f.stage.stmt.Redirs, redirects) {
		return nil
	}
	if f.stage.fed {
		return append([]int{0}, f.stage.fds...)
	}
	return slices.Clip(f.stage.fds)
}

// multio returns what a descriptor leads to once it is redirected again: zsh
// writes to both streams, or reads one after the other.
func multio(fd int, first, second *stream) *stream {
	switch {
	case first.kind == StdinClosed || first == second:
		return second
	case second.kind == StdinClosed:
		return first
	}
	both := *first.merge(second)
	if fd == 0 {
		both.kind, both.texts = StdinPipe, append(slices.Clip(both.texts), value.Unknown("(input)", value.Any))
	}
	return &both
}

// copyInput follows a redirect without a command, for which zsh runs cat.
func (c *command) copyInput() {
	if c.stream(0).kind != StdinInherited && c.captured(1) {
		texts, _ := c.input(0)
		c.readsInput()
		c.print(texts...)
	}
}

// isNoCommand reports whether zsh is sure not to find a program, since its
// name is a variable's text that bash would have split.
func (r *run) isNoCommand(name value.Value) bool {
	if !name.Known() || name.Text != "" && !strings.ContainsAny(name.Text, defaultIFS) {
		return false
	}
	if strings.Contains(name.Text, "/") {
		file := r.locate(name, true)
		return file.Known && !file.Exists && !file.Created
	}
	return name.Text == "" || r.lookPath(name.Text).Path == ""
}
