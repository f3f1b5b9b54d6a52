package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/code"
	"github.com/guardexec/guardexec/internal/reader/javascript"
	"github.com/guardexec/guardexec/internal/reader/perl"
	"github.com/guardexec/guardexec/internal/reader/python"
	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/leak"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// A snippet is Python or JavaScript that the request itself spells out.
type snippet struct {
	*invocation
	language *code.Language
	// script is set when the request writes it to a file first. Such code runs
	// whether or not it is understood, so only what it is seen to do counts.
	script bool
	// modules lists what it loads of the project's own code.
	modules []string
	doubt   string
}

// readCode adds to the facts what an interpreter's code does. texts are what the code may be.
func (in *invocation) readCode(texts, args []value.Value) {
	if in.src.indirect || in.opts.Executable != "" || len(texts) == 0 {
		return
	}
	s := snippet{invocation: in, script: in.Code.Source == CodeFile}
	switch in.Code.Language {
	case "python":
		s.language = python.Language()
	case "javascript":
		s.language = javascript.Language()
	case "perl":
		in.readPerl(texts[0], args)
		return
	default:
		return
	}
	if !in.Known || !s.language.Accepts(in.Program, in.interpreterOptions()) || len(in.reading.Unknowns) > 0 || in.countFlags("--eval", "--print") > 1 {
		s.doubts("this interpreter or its options")
	}
	for _, text := range texts {
		s.read(text, args)
	}
	switch {
	case s.script:
	case s.doubt != "":
		in.unknown(UnknownCode, value.Of(s.doubt), "the code is not understood because of this")
	default:
		in.understood()
	}
}

// understood lets the command be judged by its paths alone, as cat or sed is.
func (in *invocation) understood() {
	in.Code.Understood = true
	in.Effects = slices.DeleteFunc(slices.Clone(in.Effects), func(effect string) bool { return effect == string(spec.Wraps) })
	if len(in.Writes) > in.redirectedWrites || len(in.Deletes) > 0 {
		in.addEffects(spec.Edits)
	} else {
		in.addEffects(spec.ReadOnly)
	}
}

// interpreterOptions spells out the flags, with their values unless those are code.
func (in *invocation) interpreterOptions() (options []string) {
	for flag, values := range in.Flags {
		if len(values) == 0 || slices.Contains([]string{"-c", "-e", "-E", "--eval", "--print"}, flag) {
			options = append(options, flag)
			continue
		}
		for _, v := range values {
			options = append(options, strings.TrimSuffix(flag+"="+v, "="))
		}
	}
	return options
}

func (in *invocation) countFlags(names ...string) (n int) {
	for _, name := range names {
		n += len(in.reading.Flags[name])
	}
	return n
}

func (in *invocation) readPerl(script value.Value, args []value.Value) {
	isPlain := func(option string) bool {
		suffix, inPlace := strings.CutPrefix(option, "-i=")
		return inPlace && slices.Contains([]string{".bak", ".orig", ".old", ".tmp", "~"}, suffix) || len(option) == 2 && strings.Contains("eEpnilwg01234567", option[1:])
	}
	// Unless it edits in place, perl runs a file name that ends in a bar.
	mayRun := func(name value.Value) bool {
		names, listed := in.concreteMatches(name)
		if name.Known() {
			names, listed = []value.Value{name}, true
		}
		return !listed || slices.ContainsFunc(names, func(v value.Value) bool {
			return strings.ContainsAny(v.Text, "|<>") || strings.TrimSpace(v.Text) != v.Text
		})
	}
	// With -n in place, each line that is not printed is lost.
	keepsLines := in.hasFlag("-p") || in.hasFlag("-n") && !in.hasFlag("-i")
	if in.Code.Source != CodeInline || !keepsLines || !script.Known() || len(in.reading.Unknowns) > 0 || !perl.OnlyEdits(script.Text) ||
		slices.ContainsFunc(in.interpreterOptions(), func(option string) bool { return !isPlain(option) }) ||
		!in.hasFlag("-i") && slices.ContainsFunc(args, mayRun) {
		return
	}
	if in.understood(); !in.hasFlag("-i") || len(args) == 0 {
		in.passOn(in.namedReads(), nil)
	}
}

func (s *snippet) doubts(what string) {
	if s.doubt == "" {
		s.doubt = what
	}
}

func (s *snippet) read(text value.Value, args []value.Value) {
	if !s.spendOn(text.Text) {
		s.doubts("its length")
		return
	}
	if isOpaque(text) {
		s.doubts("text that cannot be known")
		return
	}
	source, certain := s.sourceOf(text)
	if !certain {
		s.doubts("text from the shell that could be more code; pass it as an argument")
	}
	footprint := s.language.Read(source, s.setting(args))
	if footprint.Doubt != "" {
		s.doubts(footprint.Doubt)
	}
	before := len(s.Reads)
	s.touch(footprint.Files)
	if s.script {
		footprint.Variables = nil
	}
	s.passOn(s.Reads[before:], footprint.Variables)
	for _, start := range footprint.Starts {
		s.start(start)
	}
	// A program may have made a link where a file is then opened.
	if len(footprint.Starts) > 0 {
		s.touch(footprint.Files)
	}
	if !s.script {
		s.checkImports(footprint)
	}
}

func (s *snippet) setting(args []value.Value) code.Setting {
	setting := code.Setting{
		Dir: withHoles(s.dir()), Getenv: s.variableText, PrintsResult: s.hasFlag("--print"), Args: []string{code.AnyWord},
		IsProject: func(module string, search []string) bool {
			found := s.isProject(module, search)
			if found {
				s.modules = addNew(s.modules, module)
			}
			return found
		},
	}
	if s.script {
		setting.File = s.Code.File.Path
	}
	if s.Code.Language == "javascript" && s.Code.Source != CodeInline {
		setting.Args = append(setting.Args, code.AnyWord)
	}
	for _, arg := range args {
		setting.Args = append(setting.Args, withHoles(arg))
	}
	return setting
}

// variableText keeps inherited values out of the facts, except those that name everyday directories.
func (s *snippet) variableText(name string) string {
	v, attrs, set := s.invocation.setting(name)
	inherited, _ := s.getenv(name)
	if !set || attrs&exported == 0 || v.Text == inherited && !slices.Contains([]string{"HOME", "TMPDIR", "PWD"}, name) {
		return code.AnyText
	}
	return withHoles(v)
}

// withHoles writes a value as package code does.
func withHoles(v value.Value) string {
	return v.Render(func(text string) string {
		if strings.ContainsAny(text, code.Holes) {
			return code.AnyText
		}
		return text
	}, func(h value.Hole) string {
		switch {
		case h.Traits&value.Wild != 0:
			return code.AnyText
		case h.Traits&value.Slash != 0:
			return code.AnyDepth
		case h.Glob || h.Traits&value.Odd != 0:
			return code.AnyEntry
		case h.Traits&^value.Dash == value.Number:
			return code.AnyNumber
		}
		return code.AnyWord
	})
}

// fromHoles is the reverse of withHoles.
func fromHoles(text string) value.Value {
	holes := map[string]value.Hole{
		code.AnyText: {Source: "…", Traits: value.Any}, code.AnyNumber: {Source: "…"}, code.AnyWord: {Source: "…", Traits: value.Word},
		code.AnyEntry: globHole("*"), code.AnyDepth: globHole("**"),
	}
	v := value.Of(text)
	for i := range len(text) {
		if hole, isHole := holes[text[i:i+1]]; isHole {
			v.Text, v.Holes, v.Many = v.Text[:i]+value.Mark+v.Text[i+1:], append(v.Holes, hole), v.Many || hole.Glob
		}
	}
	return v
}

// sourceOf returns code with its holes, and whether they are certain to add no syntax.
func (s *snippet) sourceOf(text value.Value) (string, bool) {
	source := withHoles(text)
	if text.Known() {
		return source, source == text.Text
	}
	certain := !text.Many && !strings.ContainsAny(text.Text, code.Holes[1:]) && !strings.Contains(source, code.AnyText)
	// An empty value would join what stands around it.
	joined := strings.ReplaceAll(text.Text, value.Mark, "")
	for _, syntax := range []string{`'''`, `"""`, "${", "coding"} {
		certain = certain && strings.Count(joined, syntax) == strings.Count(text.Text, syntax)
	}
	for at, i := 0, 0; certain && i < len(text.Holes); i, at = i+1, at+1 {
		if at += strings.Index(text.Text[at:], value.Mark); text.Holes[i].Traits&value.Odd != 0 {
			from, length := strings.LastIndexAny(text.Text[:at], "'\"` \n")+1, strings.IndexAny(text.Text[at:]+"\n", "'\"` \n")
			certain = s.matchesPlainNames(text.Slice(from, at+length))
		}
	}
	return source, certain
}

// matchesPlainNames reports whether a word in code is a variable's wildcard, and no name that it matches could end a string.
func (s *snippet) matchesPlainNames(word value.Value) bool {
	isWhole := false
	s.vars.Each(func(_ string, v *variable) {
		for _, b := range v.bindings {
			isWhole = isWhole || slices.ContainsFunc(b.values, func(held value.Value) bool { return held.Text == word.Text && slices.Equal(held.Holes, word.Holes) })
		}
	})
	if !isWhole || !word.OnlyGlob() || isWalked(word) || s.isRemote() {
		return false
	}
	names, complete := s.matches(word)
	return complete && !strings.ContainsAny(strings.Join(names, ""), "'\"`\\{}$\n\r\u2028\u2029")
}

// touch lists the files, and records what later commands will find.
func (s *snippet) touch(files []code.File) {
	outer := s.globbing
	s.globbing |= dotglob | globstar
	defer func() { s.globbing = outer }()
	var written, deleted []Path
	for _, f := range files {
		if f.Path == "" {
			continue
		}
		paths := s.paths(fromHoles(f.Path), f.Use == code.Read || f.Use == code.Write)
		if s.script || s.doubt != "" {
			paths = slices.DeleteFunc(paths, func(p Path) bool { return p.Zone == ZoneUnknown })
		}
		for i := range paths {
			paths[i].Recursive = f.Use == code.DeleteTree
		}
		switch f.Use {
		case code.Read:
			s.Reads = addPaths(s.Reads, paths)
			s.noteReads(paths, false)
		case code.Write:
			// Code that also reads the file is taken to edit it.
			if !slices.Contains(files, code.File{Path: f.Path, Use: code.Read}) {
				s.weighReplacement(paths)
			}
			s.Writes, written = addPaths(s.Writes, paths), append(written, paths[:min(len(paths), maxRemembered)]...)
		case code.Delete, code.DeleteTree:
			s.weigh(spec.PathUse{Arg: spec.Arg{Text: f.Path, Index: -1}, Role: spec.Deletes, Recursive: f.Use == code.DeleteTree}, paths)
			s.Deletes, deleted = addPaths(s.Deletes, paths), append(deleted, paths[:min(len(paths), maxRemembered)]...)
		}
	}
	for _, p := range written {
		s.edited(p)
	}
	for _, p := range deleted {
		s.removed(p)
	}
}

func (s *snippet) weighReplacement(paths []Path) {
	for i, p := range paths {
		if p.Known && s.isExamined(p) && p.Zone == ZoneWorkspace && !p.IsDir {
			held := s.held(p, false)
			paths[i].State = held.settled()
			s.replace(p, held)
		}
	}
}

func addPaths(list, more []Path) []Path {
	listed := len(list)
	for _, p := range more {
		if !slices.ContainsFunc(list[:listed], func(o Path) bool { return o.Path == p.Path && o.Zone == p.Zone && o.Recursive == p.Recursive }) {
			list = append(list, p)
		}
	}
	return list
}

// passOn takes it that the code prints, in any form, all that it is given or reads.
func (in *invocation) passOn(files []Path, variables []string) {
	for _, name := range variables {
		in.expanded = in.expanded.Union(in.provenance.ofVariable(name))
		for _, b := range in.lookup(in.state, name).bindings {
			in.expanded = in.expanded.Union(value.TaintOf(b.values))
		}
	}
	flows := in.flowsIn(in.inputTaint(0).Union(in.expanded))
	for _, p := range files {
		flows = slices.Concat(flows, in.flowsIn(in.taintOf(p)), in.fileFlows(p, leak.Call{}))
	}
	if in.Code.Source != CodeFile {
		in.expanded = in.expanded.Union(in.provenance.ofVariables(in.taint))
		flows = append(flows, in.variableFlows(in.provenance.variables(in.expanded))...)
	}
	in.sifted = true
	for _, f := range flows {
		f.from.escaped = true
		in.carries = append(in.carries, flow{f.from, f.text.Scrambled()})
	}
}

// ofVariables keeps only the variables in a taint.
func (p *provenance) ofVariables(taint value.Taint) value.Taint {
	return slices.DeleteFunc(slices.Clone(taint), func(id int32) bool { return p.sources[id].variable == "" })
}

// start follows a program that the code starts. In code that is not understood,
// it is indirect: what it is seen to do counts, and being unknown does not.
func (s *snippet) start(start code.Start) {
	f, lenient, unknowns := s.nested(), s.script || s.doubt != "", s.Unknowns
	if lenient {
		src := *f.src
		src.indirect, f.src = true, &src
		start.Shell = strings.NewReplacer(code.AnyText, code.AnyWord, code.AnyEntry, code.AnyWord, code.AnyDepth, code.AnyWord).Replace(start.Shell)
	}
	out := f.eachWay(s.withStream(0, unknownPipe()), func(r *run) outcome {
		if r.stmt = s.stmt; start.Dir != "" {
			dir, _ := r.destination(fromHoles(start.Dir), true)
			r.dirs, r.vars = []value.Value{dir}, r.vars.With("PWD", nil)
		}
		if start.Argv == nil {
			text := fromHoles(start.Shell)
			st, understood := s.startShell(r, r.inlineScript(text, s.at, true), text, nil, dialectOf("sh"))
			if !understood {
				s.doubts("shell text that cannot be known")
			}
			return either(st)
		}
		var words []word
		for _, arg := range start.Argv {
			words = append(words, word{fromHoles(arg), s.at})
		}
		c := s.wrapped(r, words)
		defer c.finish()
		return c.runProgram(words)
	})
	if s.files = s.mergeFiles(s.files, s.after(out).files, maxAlternatives); lenient {
		s.Unknowns = unknowns
	}
}

// writtenScript returns the texts that the request has put into a script.
func (in *invocation) writtenScript(file Path) []value.Value {
	if in.files.Empty() || !file.Known {
		return nil
	}
	return in.contentOf(file.Path).texts
}
