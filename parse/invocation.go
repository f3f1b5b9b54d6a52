package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// An invocation is a command that a spec reads. It is the spec's Host.
type invocation struct {
	*command
	words   []word
	args    []value.Value
	reading spec.Reading
	// printed is set once something that it started has written its output.
	printed bool
	// readArgs holds the arguments that name a file to read, once readsToo needs them.
	readArgs map[spec.Arg]bool
}

func (c *command) newInvocation(words []word) *invocation {
	return &invocation{command: c, words: words, args: valuesOf(words[1:])}
}

// isPattern reports whether the shell is about to expand the argument. Specs
// see such a pattern as the text of one operand.
func isPattern(v value.Value) bool { return v.Many && !v.Known() && v.OnlyGlob() && !isWalked(v) }

func (in *invocation) specArgs() []spec.Arg {
	args := make([]spec.Arg, len(in.args))
	for i, v := range in.args {
		args[i] = spec.Arg{Text: v.Text, Index: i}
		if isPattern(v) {
			args[i].Text = v.String()
		} else if !v.Known() {
			args[i].Many, args[i].NotFlag = v.Many, !v.MayBeFlag() && (!v.Many || !v.Has(value.Dash))
			args[i].Word = !v.Has(value.Odd | value.Slash)
		}
	}
	return args
}

// recall returns the value behind an argument that a spec hands back, which
// may be a part of one that it was given, or pieced together from several.
func (in *invocation) recall(arg spec.Arg) value.Value {
	var from value.Value
	given := 0 <= arg.Index && arg.Index < len(in.args)
	if given {
		from = in.args[arg.Index]
	}
	holes := strings.Count(arg.Text, value.Mark)
	switch {
	case given && (arg.Text == from.Text || isPattern(from) && arg.Text == from.String()):
		return from
	case holes > 0 && strings.Contains(from.Text, arg.Text):
		i := strings.LastIndex(from.Text, arg.Text)
		return from.Slice(i, i+len(arg.Text))
	}
	v := value.Value{Text: arg.Text, Taint: from.Taint, Many: arg.Many && holes > 0}
	if holes > 0 {
		v.Holes, v.Taint = in.holesFor(arg, from, holes), value.TaintOf(in.args)
	}
	// A wildcard that the spec put there itself, as for find -name, is one too.
	if strings.ContainsAny(v.Text, "*?[") && !strings.Contains(from.Text, v.Text) && in.mayHoldPattern(arg) {
		return withWildcards(v, nil)
	}
	return v
}

func (in *invocation) mayHoldPattern(arg spec.Arg) bool {
	isPath := func(use spec.PathUse) bool { return use.Arg == arg }
	isBelow := func(inner spec.Inner) bool { return slices.Contains(inner.Below, arg) }
	return slices.ContainsFunc(in.args, func(v value.Value) bool {
		return isPattern(v) && (strings.Contains(v.String(), arg.Text) || strings.HasSuffix(arg.Text, baseName(v, "*").String()))
	}) || slices.ContainsFunc(in.reading.Paths, isPath) || slices.ContainsFunc(in.reading.Inner, isBelow) ||
		slices.Contains(in.reading.Prints.Below, arg)
}

func (in *invocation) holesFor(arg spec.Arg, from value.Value, n int) []value.Hole {
	if len(from.Holes) == n && !isPattern(from) {
		return from.Holes
	}
	var all []value.Hole
	for _, v := range in.args {
		if !isPattern(v) {
			all = append(all, v.Holes...)
		}
	}
	if len(all) == n && arg.Index >= 0 {
		return all
	}
	hole := value.Hole{Source: "…", Traits: value.Any}
	if arg.NotFlag {
		hole.Traits &^= value.Dash
	}
	return slices.Repeat([]value.Hole{hole}, n)
}

func (in *invocation) shown(args []spec.Arg) []string {
	texts := make([]string, len(args))
	for i, arg := range args {
		if texts[i] = arg.Text; strings.Contains(arg.Text, value.Mark) {
			texts[i] = in.recall(arg).String()
		}
	}
	return texts
}

// extentOf returns the text that an argument comes from.
func (in *invocation) extentOf(arg spec.Arg) (extent, bool) {
	if 0 <= arg.Index && arg.Index < len(in.args) {
		return in.words[arg.Index+1].at, true
	}
	return in.at, false
}

// Getenv implements spec.Machine.
func (in *invocation) Getenv(name string) (string, bool) {
	v, attrs, set := in.setting(name)
	if !set || attrs&exported == 0 && v.Known() {
		return "", false
	}
	return v.Text, true
}

// Abs implements spec.Machine.
func (in *invocation) Abs(name string) (string, bool) {
	if in.isRemote() || strings.Contains(name, value.Mark) {
		return "", false
	}
	return in.resolve(name, true)
}

// Stat implements spec.Machine.
func (in *invocation) Stat(name string) (exists, isDir bool) {
	if strings.Contains(name, value.Mark) || name == "" {
		return false, false
	}
	p := in.locate(value.Of(name), true)
	return p.Exists || p.Created, p.IsDir
}

// ReadFile implements spec.Machine.
func (in *invocation) ReadFile(name string) ([]byte, bool) {
	resolved, known := in.Abs(name)
	if !known || in.outdated[resolved] {
		return nil, false
	}
	text, known := onlyText(in.textsOf(in.contentOf(resolved), name))
	return []byte(text), known
}

// Versions implements spec.Machine.
func (in *invocation) Versions(name string) (texts []string, all bool) {
	resolved, known := in.Abs(name)
	if !known || in.outdated[resolved] {
		return nil, false
	}
	content := in.contentOf(resolved)
	if len(content.texts)+len(content.onDisk) == 0 && !content.edited {
		return nil, true
	}
	all = true
	for _, text := range in.textsOf(content, name) {
		if all = all && text.Known(); text.Known() {
			texts = addNew(texts, text.Text)
		}
	}
	return texts, all
}

// Stdin implements spec.Machine.
func (in *invocation) Stdin() (string, bool) {
	if s := in.stream(0); s.kind == StdinFile && len(s.files) == 1 && s.reader == nil && !in.isRemote() {
		return onlyText(in.textsOf(in.contentOf(s.files[0]), "…"))
	}
	texts, _ := in.input(0)
	return onlyText(texts)
}

func onlyText(texts []value.Value) (string, bool) {
	if len(texts) != 1 || !texts[0].Known() {
		return "", false
	}
	return texts[0].Text, true
}
