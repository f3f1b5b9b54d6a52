package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/internal/text/glob"
	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// A command is a Command that is being worked out.
type command struct {
	*run
	*Command
	at   extent
	slot int
	// expanded holds the sources of its arguments and heredocs, and taint those
	// of all the other data that reaches it.
	expanded, taint value.Taint
	// keepsStreams is set by exec, whose redirects outlast it.
	keepsStreams bool
	truncated    []truncation
	secretOutput
}

// begin starts a command in the current directory.
func (r *run) begin(at extent) *command {
	c := &command{run: r, at: at, slot: len(r.commands)}
	r.commands = append(r.commands, nil)
	c.tracing = r.has(xtrace) && r.stream(2).kind != StdinClosed
	c.Command = &Command{
		Text: r.src.textAt(at), Span: r.src.spanOf(at), Executable: noPath(), Dir: r.locate(value.Of("."), true),
		Wrappers: orEmpty(r.wrappers), Stdin: r.stream(0).kind, Code: Code{File: noPath(), Origins: []Origin{}},
		Indirect: r.src.indirect, Script: r.src.path, Remote: r.remote, Background: r.background,
	}
	if r.remote == "" {
		c.Remote = r.opts.Remote
	}
	c.Env, r.assigned = r.assigned, nil
	return c
}

// finish lists the command.
func (c *command) finish() {
	c.Env, c.assigned = orEmpty(addNew(c.Env, c.assigned...)), nil
	c.notePathAdditions()
	if c.withholds {
		c.Text = strings.TrimSpace("…=… " + c.Program)
	}
	if c.Dir.Zone == ZoneUnknown && c.Text != "" && len(c.Unknowns) < maxUnknowns && !c.isPlaceless() {
		c.Unknowns = append(c.Unknowns, Unknown{UnknownDirectory, c.Dir.Path, "the working directory cannot be known; cd to a named directory", c.Span})
	}
	c.settleFlows()
	c.settleLosses()
	c.Expands, c.Inputs = c.provenance.variables(c.expanded), c.origins(c.expanded.Union(c.taint))
	c.Args, c.Subcommand, c.Operands = orEmpty(c.Args), orEmpty(c.Subcommand), orEmpty(c.Operands)
	c.Reads, c.Writes, c.Deletes = orEmpty(c.Reads), orEmpty(c.Writes), orEmpty(c.Deletes)
	c.Effects, c.Hosts, c.Unknowns = orEmpty(c.Effects), orEmpty(c.Hosts), orEmpty(c.Unknowns)
	c.URLs, c.Packages, c.Refs = orEmpty(c.URLs), orEmpty(c.Packages), orEmpty(c.Refs)
	c.Network = c.networkUse()
	if c.Flags == nil {
		c.Flags = map[string][]string{}
	}
	c.record(c.slot, c.Command)
}

// isPlaceless reports whether the entry only carries a report about the text.
func (c *command) isPlaceless() bool { return c.reach == never }

func (c *command) addEffects(effects ...spec.Effect) {
	for _, effect := range effects {
		c.Effects = addNew(c.Effects, string(effect))
	}
}

func (c *command) does(effect spec.Effect) bool { return slices.Contains(c.Effects, string(effect)) }

// unknown lists a value that cannot be known.
func (c *command) unknown(kind UnknownKind, v value.Value, reason string) {
	u := Unknown{Kind: kind, Text: v.String(), Reason: reason, Span: c.Span}
	// The first of each kind is kept whatever the count, since rules turn on kinds.
	if len(c.Unknowns) < maxUnknowns || !slices.ContainsFunc(c.Unknowns, func(o Unknown) bool { return o.Kind == kind }) {
		c.Unknowns = addNew(c.Unknowns, u)
	}
}

// setArguments lists the arguments. Unknown ones count as operands unless
// something has already said that they matter more.
func (c *command) setArguments(args []value.Value) {
	c.Args = make([]string, 0, len(args))
	for _, arg := range args {
		c.addArgument(arg)
	}
	if slices.ContainsFunc(args, func(v value.Value) bool { return !v.Known() }) {
		for _, arg := range args {
			c.Patterns = append(c.Patterns, patternOf(arg))
		}
	}
}

func (c *command) addArgument(arg value.Value) {
	c.Args, c.expanded = append(c.Args, arg.String()), c.expanded.Union(arg.Taint)
	c.trace(arg)
	if !arg.OnlyGlob() {
		c.unknown(UnknownOperand, arg, "its value is not known until the command runs")
	}
}

func patternOf(arg value.Value) string {
	if arg.Many && !arg.OnlyGlob() {
		return value.Mark + value.Mark
	}
	return arg.Render(glob.Quote, func(h value.Hole) string {
		if h.Glob {
			return h.Source
		}
		return value.Mark
	})
}

// outputTaint returns the sources of what the command prints or writes.
func (c *command) outputTaint() value.Taint {
	taint := c.carried(c.expanded.Union(c.taint))
	if c.Program == "" {
		return taint
	}
	return taint.Union(c.provenance.ofCommand(Origin{c.Program, orEmpty(slices.Clip(c.Effects)), orEmpty(slices.Clip(c.Reads))}))
}

// print writes one of texts to standard output.
func (c *command) print(texts ...value.Value) {
	if !c.captured(1) {
		return
	}
	taint := c.outputTaint()
	texts = slices.Clone(texts)
	for i := range texts {
		texts[i].Taint = c.carried(texts[i].Taint).Union(taint)
	}
	c.emit(1, texts...)
}

// printUnknown writes what cannot be known to standard output, and to
// standard error if that leads elsewhere.
func (c *command) printUnknown() {
	if !c.captured(1) && !c.captured(2) {
		return
	}
	v := value.Unknown("$("+c.Text+")", value.Any).With(c.outputTaint())
	c.emit(1, v)
	if c.stream(2) != c.stream(1) {
		c.emit(2, v)
	}
}

// readsInput notes that the command may read its standard input.
func (c *command) readsInput() { c.taint = c.taint.Union(c.inputTaint(0)) }

// withRedirects follows body with the redirects in force, and then the
// substitutions that consume its output.
func (c *command) withRedirects(redirects []*syntax.Redirect, body func() outcome) outcome {
	before := c.state
	mayFail := c.redirect(redirects)
	during := c.state
	c.Stdin = c.stream(0).kind
	c.wireNetwork()
	out := body()
	if mayFail {
		out.failed = c.join(out.failed, during)
	}
	if len(redirects) > 0 && !c.keepsStreams {
		out = out.each(func(st state) state { return st.restoreStreams(before, during) })
	}
	if len(c.consumers) > 0 {
		out = out.each(func(st state) state { return c.runConsumers(st, c.keepsStreams) })
	}
	if len(c.descriptors) > 0 {
		out = out.each(c.closeSubstitutions)
	}
	return out
}

// simple follows a statement that holds no other, except in substitutions.
func (r *run) simple(s *syntax.Stmt) outcome {
	r.stmt = s
	at := r.src.commandExtent(s)
	var words []word
	if call, ok := s.Cmd.(*syntax.CallExpr); ok {
		words = r.words(call.Args)
	}
	c := r.begin(at)
	defer c.finish()
	return c.withRedirects(s.Redirs, func() outcome {
		switch cmd := s.Cmd.(type) {
		case nil:
			if c.inZsh() {
				c.copyInput()
			}
		case *syntax.CallExpr:
			return c.callWith(cmd.Assigns, words)
		case *syntax.DeclClause:
			return c.withPrefixes(cmd.Assigns, func() outcome { return c.declareClause(cmd) })
		case *syntax.TestClause:
			c.asBuiltin("[[", spec.ReadOnly)
			return c.afterCondition(cmd.X, c.condition(cmd.X).outcome(c.state))
		case *syntax.ArithmCmd:
			c.asBuiltin("((", spec.ShellState)
			c.arithmetic(cmd.X)
		case *syntax.LetClause:
			c.asBuiltin("let", spec.ShellState)
			c.let(cmd)
		}
		return either(c.state)
	})
}

// commandExtent leaves out the separator after a statement, and heredoc bodies.
func (s *script) commandExtent(stmt *syntax.Stmt) extent {
	at := extent{len(s.text), 0}
	if stmt.Cmd != nil {
		at = s.extentOf(stmt.Cmd)
	}
	for _, rd := range stmt.Redirs {
		at.start, at.end = min(at.start, s.extentOf(rd).start), max(at.end, s.extentOf(rd.Word).end)
	}
	at.start = min(at.start, at.end)
	return at
}

func (c *command) callWith(assigns []*syntax.Assign, words []word) outcome {
	if len(words) > 0 {
		return c.withPrefixes(assigns, func() outcome { return c.dispatch(words, true) })
	}
	for _, a := range assigns {
		c.assign(c.expandAssignment(a))
	}
	if c.substituted {
		return either(c.state)
	}
	return succeeds(c.state)
}

// withPrefixes follows body with the assignments before a command in force.
func (c *command) withPrefixes(assigns []*syntax.Assign, body func() outcome) outcome {
	if len(assigns) == 0 {
		return body()
	}
	outer := map[string]*variable{}
	for _, a := range assigns {
		if c.err != nil {
			break
		}
		expanded := c.expandAssignment(a)
		if _, seen := outer[expanded.name]; !seen {
			outer[expanded.name] = c.lookup(c.state, expanded.name)
		}
		c.addAttributes(expanded.name, exported, 0)
		c.assign(expanded)
		c.taint = c.taint.Union(c.provenance.withoutVariables(value.TaintOf(expanded.values)))
	}
	c.Env, c.assigned = addNew(c.Env, c.assigned...), nil
	during := c.vars
	return body().each(func(st state) state {
		for name, v := range outer {
			// Whether a change made inside outlasts the command depends on the shell.
			if now := st.vars.Get(name); now != nil && (now != during.Get(name) || c.src.posix && c.Builtin && c.Program != "read") {
				v = v.merge(name, now, maxAlternatives)
			}
			st.vars = st.vars.With(name, v)
		}
		return st
	})
}

// dispatch runs a function, a built-in or a program, in the shell's order.
func (c *command) dispatch(words []word, withFunctions bool) outcome {
	name := words[0]
	if name.IsGlob() {
		if matches, ok := c.concreteMatches(name.Value); ok && name.Many {
			return c.dispatch(append(wordsAt(matches, name.at), words[1:]...), withFunctions)
		}
	}
	if !name.Known() {
		return c.runProgram(words)
	}
	args := valuesOf(words[1:])
	if fn := c.funcs.Get(name.Text); fn != nil && withFunctions {
		ways := len(fn.definitions)
		if fn.optional {
			ways++
		}
		i, ok := c.choose(ways)
		if !ok {
			c.unknown(UnknownProgram, name.Value, "it may be one of several functions")
		}
		if i < len(fn.definitions) {
			c.Program = name.Text
			c.setArguments(args)
			return c.callFunction(fn.definitions[i], args)
		}
	}
	if c.inZsh() {
		if c.isNoCommand(name.Value) {
			return fails(c.state)
		}
		if out, differs := c.zshBuiltin(words, args); differs {
			return out
		}
	}
	if out, isBuiltin := c.builtin(words, args); isBuiltin {
		return out
	}
	return c.runProgram(words)
}

func wordsAt(values []value.Value, at extent) []word {
	words := make([]word, len(values))
	for i, v := range values {
		words[i] = word{v, at}
	}
	return words
}

// wrapped starts the command that c starts in turn, made of words.
func (c *command) wrapped(r *run, words []word) *command {
	at := extent{words[0].at.start, words[0].at.end}
	for _, w := range words {
		at = extent{min(at.start, w.at.start), max(at.end, w.at.end)}
	}
	inner := r.begin(at)
	if at == c.at || !strings.HasPrefix(inner.Text, words[0].Text) && len(words) > 1 && words[0].at == words[1].at {
		inner.Text = value.Join(valuesOf(words), " ").String()
	}
	inner.Wrappers = append(slices.Clip(c.Wrappers), c.Program)
	inner.Env = addNew(c.Env, inner.Env...)
	inner.taint = c.taint
	inner.wireNetwork()
	return inner
}
