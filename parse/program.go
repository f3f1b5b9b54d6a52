package parse

import (
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/disk"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// bashPath is where bash seeks programs once the text has unset PATH.
const bashPath = "/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin"

// runProgram follows a command that is not the shell's own.
func (c *command) runProgram(words []word) outcome {
	name := words[0].Value
	if name.IsGlob() && name.OnlyGlob() {
		if matches, ok := c.concreteMatches(name); ok && (name.Many || len(matches) <= maxAlternatives) {
			if !name.Many {
				matches = []value.Value{c.oneOf(name.String(), matches)}
			}
			words = append(wordsAt(matches, words[0].at), words[1:]...)
			name = words[0].Value
		}
	}
	c.taint = c.taint.Union(name.Taint)
	if origins := c.origins(name.Taint); len(origins) > 0 && !name.Known() {
		c.Code.Source, c.Code.Origins = CodeInline, origins
	}
	c.ByPath = strings.Contains(name.Text, "/")
	if base := name.From(strings.LastIndexByte(name.Text, '/') + 1); base.Known() {
		c.Program = base.Text
	}
	if !name.Known() || c.Program == "" {
		c.unknown(UnknownProgram, name, "the name of the program cannot be known; write it out")
		if c.shell != nil {
			c.shell.dispatches = true
		}
	}
	if c.ByPath {
		c.Executable = c.locate(name, true)
	} else if c.Program != "" {
		c.Executable = c.lookPath(c.Program)
	}
	return c.runNamed(words)
}

// runExecutable follows a program whose file the caller has already found.
func (c *command) runExecutable(file string, words []word) outcome {
	c.Program, c.Executable = path.Base(file), c.locate(value.Of(file), true)
	c.ByPath = strings.Contains(words[0].Text, "/")
	return c.runNamed(words)
}

// lookPath finds the file that a name on PATH stands for.
func (r *run) lookPath(name string) Path {
	if r.isRemote() {
		return noPath()
	}
	search, _, set := r.setting("PATH")
	if !set {
		search = value.Of(bashPath)
	}
	if !search.Known() {
		return noPath()
	}
	for dir := range strings.SplitSeq(search.Text, ":") {
		if dir == "~" || strings.HasPrefix(dir, "~/") {
			dir = r.opts.Home + dir[1:] // bash expands it as it searches
		}
		file := path.Join(dir, name)
		// Most directories lack the name, which one call shows.
		if !r.spend(1) || r.files.Empty() && path.IsAbs(dir) && r.disk.Stat(file).Kind == disk.Missing {
			continue
		}
		p := r.locate(value.Of(file), true)
		if made := r.fileAt(p.Path); r.stat(p.Path).Executable || made != nil && made.created && !p.IsDir {
			return p
		}
	}
	return noPath()
}

func (c *command) runNamed(words []word) outcome {
	args := valuesOf(words[1:])
	c.setArguments(args)
	c.readsInput()
	if c.Program == "" {
		c.printUnknown()
		return either(c.state)
	}
	call := c.newInvocation(words)
	call.apply(c.specs.Read(spec.Call{Program: c.Program, Args: call.specArgs(), Machine: call, Assigned: call.exportedByText}))
	call.runAsFile()
	call.runWithFlagMatches()
	c.consumeInput(0)
	return either(c.state)
}

// runWithFlagMatches reads the command once more if a wildcard matches a file
// whose name the program would take for an option.
func (in *invocation) runWithFlagMatches() {
	mayBeFlag := func(v value.Value) bool {
		return v.Many && v.IsGlob() && (v.Text[0] == value.Mark[0] || v.Text[0] == '-')
	}
	if !slices.ContainsFunc(in.args, mayBeFlag) || len(in.reading.Inner) > 0 {
		return
	}
	words, found := []word{in.words[0]}, false
	for _, w := range in.words[1:] {
		if matches, _ := in.concreteMatches(w.Value); mayBeFlag(w.Value) && len(matches) > 0 {
			found = found || slices.ContainsFunc(matches, func(m value.Value) bool { return m.MayBeFlag() && m.Text != w.String() })
			words = append(words, wordsAt(matches, w.at)...)
		} else {
			words = append(words, w)
		}
	}
	if found {
		again := in.begin(in.at)
		defer again.finish()
		again.Wrappers, again.Env = in.Wrappers, in.Env
		again.runProgram(words)
	}
}

// apply turns a spec's reading into facts, and follows what the program starts.
func (in *invocation) apply(reading spec.Reading) {
	in.reading = reading
	in.Known, in.Family, in.Subcommand = reading.Known, reading.Family, reading.Subcommand
	in.Operands = in.shown(reading.Operands)
	in.Flags = make(map[string][]string, len(reading.Flags))
	for flag, values := range reading.Flags {
		in.Flags[strings.ReplaceAll(flag, value.Mark, "*")] = in.shown(values)
	}
	in.addEffects(reading.Effects...)
	in.Hosts = addNew(in.Hosts, reading.Hosts...)
	in.Context = Context(reading.Context)
	if reading.Unsettled && !in.isRemote() {
		in.Unsettled, in.ContextFiles = true, reading.ContextFiles
	}
	in.inheritContext()
	in.describeReach()
	for _, u := range reading.Unknowns {
		v := in.recall(u.Arg)
		in.Unknowns = slices.DeleteFunc(in.Unknowns, func(o Unknown) bool { return o.Kind == UnknownOperand && o.Text == v.String() })
		in.unknown(UnknownKind(u.Kind), v, u.Reason)
	}
	for _, name := range reading.Expands {
		in.expanded = in.expanded.Union(in.provenance.ofVariable(name))
		for _, b := range in.lookup(in.state, name).bindings {
			in.expanded = in.expanded.Union(value.TaintOf(b.values))
		}
	}
	outerDirs := []value.Value{in.dir()}
	for _, dir := range reading.Dirs {
		in.dirs = []value.Value{in.absolute(in.recall(dir))}
		in.Dir = in.locate(value.Of("."), true)
	}
	in.redirectedReads, in.redirectedWrites = len(in.Reads), len(in.Writes)
	touched := in.listPaths()
	in.weighGit()
	in.sift()
	in.listTrackedReads()
	if reading.Code != nil {
		in.runCode(*reading.Code)
	}
	for _, inner := range reading.Inner {
		in.runInner(inner)
	}
	in.runTasks()
	in.printOutput()
	in.changeFiles(touched)
	in.dirs = outerDirs
}
