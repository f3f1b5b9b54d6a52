package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// runInner follows a command that a wrapper starts.
func (in *invocation) runInner(inner spec.Inner) {
	f := in.nested()
	f.starter = in
	if inner.Remote != "" {
		f.remote = inner.Remote
	}
	fill := in.fillers(inner)
	// The wrapper may pass on any output, or run the command any number of times.
	in.printed = true
	st := in.state
	if inner.FromStdin {
		st = st.withStream(0, &stream{kind: StdinClosed})
	}
	for _, items := range fill {
		out := f.eachWay(st, func(r *run) outcome {
			r.stmt = in.stmt
			in.prepare(r, inner)
			return in.startInner(r, inner, items)
		})
		in.files = in.mergeFilesAfter(in.after(out), inner)
	}
}

func (in *invocation) mergeFilesAfter(after state, inner spec.Inner) fileTable {
	if len(in.reading.Inner) == 1 && !inner.FromStdin && len(inner.Below) == 0 && in.passesOutput() {
		return after.files
	}
	return in.mergeFiles(in.files, after.files, maxAlternatives)
}

// prepare gives a run the directory and environment that a wrapper sets up.
func (in *invocation) prepare(r *run, inner spec.Inner) {
	if inner.Remote != "" || inner.ClearEnv {
		r.state = r.withoutEnvironment()
	}
	if inner.Remote != "" {
		r.options |= unreadCode
		r.vars = r.vars.With("HOME", only(scalar(value.Of("~"), exported)))
		if r.dirs = []value.Value{value.Unknown("$PWD", value.Any)}; in.Program == "ssh" {
			r.dirs[0] = value.Of("~")
		}
	}
	if inner.Dir != nil {
		dir, _ := r.destination(in.recall(*inner.Dir), true)
		r.dirs, r.vars = []value.Value{dir}, r.vars.With("PWD", nil)
	}
	for _, name := range inner.Unset {
		r.unset(name)
	}
	for _, setting := range inner.Env {
		name, v, _ := in.recall(setting).Cut("=")
		if !syntax.ValidName(name.Text) {
			r.assigned = append(r.assigned, Variable{Name: name.String(), Value: v.String(), Known: v.Known(), Exported: true})
			continue
		}
		r.vars = r.vars.With(name.Text, only(binding{attrs: exported}))
		r.set(name.Text, v, in.at)
	}
}

func (in *invocation) startInner(r *run, inner spec.Inner, items []value.Value) outcome {
	if inner.Text != nil {
		// The settings are the wrapper's own, since the text may hold no command.
		in.Env, r.assigned = addNew(in.Env, r.assigned...), nil
		code := in.filled(r, *inner.Text, items)[0]
		at, _ := in.extentOf(*inner.Text)
		if origins := in.origins(code.Taint); len(origins) > 0 && !code.Known() && in.Code.Source == CodeNone {
			in.Code.Source, in.Code.Language, in.Code.Origins = CodeInline, shellLanguage, origins
		}
		st, _ := in.startShell(r, r.inlineScript(code, at, true), code, nil, dialectOf(in.Program))
		return either(st)
	}
	// Each wrapper in a chain has all the words after it copied once more.
	if !r.spend(len(inner.Argv)) {
		return either(r.state)
	}
	var words []word
	for _, arg := range inner.Argv {
		at, own := in.extentOf(arg)
		if !own && len(words) > 0 {
			at = words[len(words)-1].at
		}
		words = append(words, wordsAt(in.filled(r, arg, items), at)...)
	}
	if len(words) == 0 {
		return either(r.state)
	}
	c := in.wrapped(r, words)
	defer c.finish()
	return c.runProgram(words)
}

// fillers returns the lists of items with which a wrapper may fill the holes
// that it made. Each list is followed by itself.
func (in *invocation) fillers(inner spec.Inner) [][]value.Value {
	var items []value.Value
	switch {
	case len(inner.Below) > 0:
		items = in.below(inner.Below, inner.Named)
	case inner.FromStdin:
		items = in.itemsOfInput()
	}
	if len(items) < 2 {
		return [][]value.Value{items}
	}
	// How the items are shared out among commands is open, so any of them may
	// stand anywhere. Listing them all shows the ones that are known.
	some := value.Cover("…", items...)
	some.Many = true
	if len(items) > maxSequence {
		return [][]value.Value{{some}}
	}
	if slices.ContainsFunc(items, func(v value.Value) bool { return v.Many }) || !in.batches() {
		return [][]value.Value{items}
	}
	return [][]value.Value{items, {some}}
}

func (in *invocation) batches() bool {
	return in.Program != "xargs" || in.hasFlag("--max-args", "--max-lines", "-L", "--max-chars")
}

func (in *invocation) hasFlag(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, given := in.reading.Flags[name]
		return given
	})
}

func (in *invocation) hasOnlyFlags(names ...string) bool {
	for flag := range in.reading.Flags {
		if !slices.Contains(names, flag) {
			return false
		}
	}
	return len(in.reading.Unknowns) == 0
}

// below returns values for the paths under each directory, whose base names
// match one of named, if that is not empty.
func (in *invocation) below(dirs []spec.Arg, named []string) []value.Value {
	var items []value.Value
	for _, arg := range dirs {
		dir := in.recall(arg)
		// A walk starts with the path itself, which matters if it is a file or vital.
		p := in.locate(dir, true)
		if p.Exists && !p.IsDir || p.Glob || len(named) == 0 && (p.Zone == ZoneSystem || slices.Contains(p.Contains, ZoneHome)) {
			items = append(items, dir)
		}
		prefix := value.Concat(dir.TrimRight("/"), value.Of("/"))
		if dir.Is(".") && in.Program != "find" {
			prefix = value.Value{}
		}
		if len(named) == 0 {
			items = append(items, value.Concat(prefix, value.Unknown("…", value.Below)))
		}
		for _, name := range named {
			items = append(items, value.Concat(prefix, anyDepth(name)))
		}
	}
	for i := range items {
		items[i].Many = true
	}
	return items
}

// anyDepth stands for a file, in any directory, whose name matches a pattern.
// The tree is searched only if the pattern leaves the end of the name open.
func anyDepth(pattern string) value.Value {
	open := strings.ContainsAny(strings.TrimPrefix(pattern, "*"), "*?[")
	dirs := value.Value{Text: value.Mark + "/", Holes: []value.Hole{{Source: "**", Traits: value.Below, Deep: true, Glob: open}}}
	return value.Concat(dirs, withWildcards(value.Of(unescape(pattern, "\\.-_ ")), nil))
}

// itemsOfInput splits standard input as xargs does.
func (in *invocation) itemsOfInput() []value.Value {
	texts, taint := in.input(0)
	whole := in.hasFlag("-I", "-J", "--replace") || in.Program != "xargs"
	var items []value.Value
	for _, line := range linesOf(texts) {
		if strings.ContainsAny(line.Text, `'"\`) || !line.Many && in.hasFlag("--null", "--delimiter") || line.Has(value.Wild) {
			line = value.Unknown("…", value.Any).With(taint)
			line.Many = true
		}
		line.Text = strings.TrimLeft(strings.ReplaceAll(line.Text, "\t", " "), " ")
		if whole {
			items = append(items, line)
		} else {
			items = append(items, slices.DeleteFunc(line.Split(" "), func(v value.Value) bool { return v.Text == "" })...)
		}
	}
	return items
}

// filled returns the words that an argument of an inner command stands for.
func (in *invocation) filled(r *run, arg spec.Arg, items []value.Value) []value.Value {
	v := in.recall(arg)
	if v.Known() || arg.Index >= 0 && arg.Index < len(in.args) && len(in.args[arg.Index].Holes) > 0 {
		return []value.Value{v}
	}
	if len(items) == 0 {
		return []value.Value{v.With(in.taint)}
	}
	if arg.Many && arg.Text == value.Mark {
		return items
	}
	// One choice serves all the placeholders of a command.
	if r.item == nil {
		item := r.oneOf("…", items)
		r.item = &item
	}
	var parts []value.Value
	for i, text := range strings.Split(arg.Text, value.Mark) {
		if i > 0 {
			parts = append(parts, *r.item)
		}
		parts = append(parts, value.Of(text))
	}
	v = value.Concat(parts...)
	v.Many = arg.Many
	return []value.Value{v}
}
