package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/source"
	"github.com/guardexec/guardexec/parse/internal/value"
)

const shellLanguage = "shell"

type programKey struct {
	text       string
	posix, zsh bool
}

// runText follows the frame's script in the current shell.
func (f *frame) runText(st state) outcome {
	key := programKey{f.src.text, f.src.posix, f.readsAsZsh(st)}
	f.metZsh = f.metZsh || st.has(underZsh)
	program, parsed := f.programs[key]
	if !parsed {
		if !f.spend(len(key.text) / 16) {
			return either(st)
		}
		if key.zsh {
			program = source.ParseZsh(key.text)
		} else {
			program = source.Parse(key.text, key.posix)
		}
	}
	if !parsed && f.depth > 0 {
		if f.programs == nil {
			f.programs = map[programKey]source.Program{}
		}
		f.programs[key] = program
	}
	if program.TooDeep {
		f.exceed("the command's nesting", source.MaxNesting)
	}
	for _, p := range program.Problems {
		kind := UnknownConstruct
		if p.Syntax {
			kind = UnknownSyntax
		}
		// The stand-in for an unknown part may itself be what does not parse.
		if p.Syntax && f.src.indirect && !strings.ContainsFunc(key.text, func(r rune) bool { return r >= firstPlaceholder }) {
			f.unread++
		}
		f.report(kind, extent{p.Start, min(p.End, len(key.text))}, p.Reason)
	}
	// Where "((" is not arithmetic, bash tries two subshells and the parser gives up.
	if strings.Contains(key.text, "((") && slices.ContainsFunc(program.Problems, func(p source.Problem) bool { return p.Syntax }) {
		apart := f.nested()
		apart.src = f.inlineScript(f.src.literal(strings.ReplaceAll(key.text, "((", "( (")), extent{0, len(key.text)}, key.posix)
		apart.subshell(st, func(f *frame, st state) outcome { return f.runText(st) })
	}
	out := f.list(program.Stmts, st)
	if len(program.Problems) > 0 && f.src.indirect {
		out = out.each(func(st state) state {
			r := run{frame: f, state: st}
			r.forgetVariables()
			return r.state
		})
	}
	return out
}

// inlineScript returns the script for code that stands at a place in the
// current one.
func (f *frame) inlineScript(code value.Value, at extent, posix bool) *script {
	s := &script{span: f.src.spanOf(at), path: f.src.path, indirect: f.src.indirect, posix: posix}
	s.setText(code)
	// A heredoc's body follows its command, so look a little further.
	if f.src.verbatim && code.Known() && code.Text != "" {
		const slack = 256
		window := f.request[s.span.Start:min(s.span.End+len(code.Text)+slack, len(f.request))]
		if i := strings.Index(window, code.Text); i >= 0 {
			s.span, s.verbatim = Span{s.span.Start + i, s.span.Start + i + len(code.Text)}, true
		}
	}
	return s
}

// within returns a frame for code that a program starts.
func (f *frame) within(s *script, wrappers []string, program string) *frame {
	inner := f.nested()
	inner.src, inner.wrappers = s, append(slices.Clip(wrappers), program)
	return inner
}

// evalText follows code in the current shell.
func (f *frame) evalText(code value.Value, at extent, program string, st state) outcome {
	return f.within(f.inlineScript(code, at, f.src.posix), f.wrappers, program).runText(st)
}

// vouchFor reports whether all of code can be read, and lists it as unknown if
// not. Unknown parts do no harm if they cannot be more than plain words.
func (c *command) vouchFor(code value.Value) bool {
	spoofed := strings.ContainsFunc(code.Text, func(r rune) bool { return r >= firstPlaceholder }) && !code.Known()
	if code.Has(value.Odd) || spoofed {
		c.Unknowns = slices.DeleteFunc(c.Unknowns, func(o Unknown) bool { return o.Kind == UnknownOperand && o.Text == code.String() })
		c.unknown(UnknownCode, code, "a shell runs this text, which cannot be known; write it out, or pass the value as an argument")
		return false
	}
	return true
}

// isOpaque reports whether code has nothing in it to read.
func isOpaque(code value.Value) bool {
	return code.Has(value.Odd) && strings.Trim(code.Text, value.Mark+" \n") == ""
}

func (c *command) setCode(from CodeSource, language string, taint value.Taint) {
	c.taint = c.taint.Union(taint)
	c.Code.Source, c.Code.Language, c.Code.Origins = from, language, c.origins(taint)
}

func (c *command) eval(args []value.Value) outcome {
	if len(args) > 0 && args[0].Is("--") {
		args = args[1:]
	}
	code := value.Join(args, " ")
	if c.printedByToolchain(code) {
		return either(c.state)
	}
	c.setCode(CodeInline, shellLanguage, code.Taint)
	out := either(c.state)
	if !isOpaque(code) {
		out = c.within(c.inlineScript(code, c.at, c.src.posix), c.Wrappers, c.Program).runText(c.state)
	}
	if c.Code.Understood = c.vouchFor(code); !c.Code.Understood {
		c.state = c.after(out)
		c.forgetVariables()
		return either(c.state)
	}
	return out
}

func (c *command) setTrap(args []value.Value) outcome {
	flags, rest := c.readOptions(args, "")
	if len(flags) > 0 || len(rest) < 2 && !slices.ContainsFunc(rest, func(v value.Value) bool { return v.Many }) || rest[0].Is("-") || rest[0].Is("") {
		return succeeds(c.state)
	}
	code := rest[0]
	c.addEffects(spec.Wraps)
	c.setCode(CodeInline, shellLanguage, code.Taint)
	c.Code.Understood = c.vouchFor(code)
	// A trap that returns to the script can change what later commands see.
	early := c.evalText(code, c.at, c.Program, c.asDead())
	for _, signal := range rest[1:] {
		if name := strings.ToUpper(signal.Text); name == "DEBUG" || name == "RETURN" || !signal.Known() {
			c.notFollowed(c.at, "this trap runs between other commands, and can change them; trap EXIT instead")
		} else if after := c.after(early); name != "EXIT" && name != "0" && !c.src.indirect && !strings.Contains(code.Text, "exit") {
			after.reach = c.reach
			c.state = c.join(c.state, after)
		}
	}
	if !isOpaque(code) && !slices.ContainsFunc(c.traps, func(t *trap) bool { return t.code.Equal(code) }) {
		c.traps = append(slices.Clip(c.traps), &trap{code, c.src, c.at})
	}
	return succeeds(c.state)
}

// runCode describes the code that an interpreter or shell is given, and
// follows it if it is shell code.
func (in *invocation) runCode(code spec.Code) {
	args := make([]value.Value, len(code.Args))
	for i, arg := range code.Args {
		args[i] = in.recall(arg)
	}
	// At the exec gate, each command that a shell starts is judged by itself.
	follows := code.Language == shellLanguage && in.opts.Executable == ""
	in.Code.Understood = code.Understood
	switch {
	case code.Inline != nil:
		text := in.recall(*code.Inline)
		in.setCode(CodeInline, code.Language, text.Taint)
		if at, _ := in.extentOf(*code.Inline); follows {
			in.runShellText([]value.Value{text}, at, args)
		}
		in.readCode([]value.Value{text}, args)
	case code.Module != "":
		in.setCode(CodeModule, code.Language, nil)
	case code.File != nil:
		in.runCodeFile(in.recall(*code.File), code.Language, follows, args)
	default:
		in.runCodeFrom(0, code.Language, follows, args)
	}
}

func (in *invocation) runCodeFile(name value.Value, language string, follows bool, args []value.Value) {
	name = in.scriptNamed(name, follows)
	file := in.locate(name, true)
	if fd, ok := descriptorIn(file.Path); ok {
		in.runCodeFrom(fd, language, follows, args)
		return
	}
	in.setCode(CodeFile, language, in.taintOf(file).Union(in.provenance.withoutVariables(name.Taint)))
	in.Code.File, in.Reads = file, append(in.Reads, file)
	in.bindPath(file, FileScript)
	if follows {
		in.runScript(file, append([]value.Value{name}, args...), in.Program != "bash", in.shellOptions())
	}
	in.readCode(in.writtenScript(file), args)
}

// runCodeFrom handles code that is read from a descriptor.
func (in *invocation) runCodeFrom(fd int, language string, follows bool, args []value.Value) {
	s := in.stream(fd)
	texts, taint := in.input(fd)
	switch s.kind {
	case StdinInherited:
		in.setCode(CodeInteractive, language, nil)
		return
	case StdinNetwork:
		in.addEffects(spec.RemoteShell)
	}
	in.setCode(CodeStdin, language, taint)
	if !follows {
		in.readCode(texts, args)
		return
	}
	args = append([]value.Value{value.Of(in.Program)}, args...)
	if fd == 0 {
		// Its commands read from the rest of the script.
		outer := in.streams
		in.state = in.withStream(0, unknownPipe())
		defer func() { in.streams = outer }()
	}
	if s.kind == StdinFile && len(s.files) == 1 && s.reader == nil && !in.isRemote() && !in.fifos[s.files[0]] {
		in.Code.Source, in.Code.File = CodeFile, in.locate(value.Of(s.files[0]), true)
		in.bindPath(in.Code.File, FileScript)
		in.runScript(in.Code.File, args, in.Program != "bash", in.shellOptions())
		return
	}
	in.runShellText(texts, in.at, args)
}

// shellOptions returns the options that a shell's own flags set.
func (in *invocation) shellOptions() shellOptions {
	outer := in.options
	in.options = dialectOf(in.Program)
	for _, letter := range "aeuCP" {
		if in.hasFlag("-"+string(letter)) && !in.hasFlag("+"+string(letter), "+o") {
			in.setOption(optionNamed(letter), true)
		}
	}
	in.setOption("xtrace", in.hasFlag("-x"))
	if in.hasFlag("+B") {
		in.setOption("braceexpand", false)
	}
	for _, name := range in.reading.Flags["-o"] {
		if name.Text != "errexit" && name.Text != "nounset" || !in.hasFlag("+o", "+e", "+u") {
			in.setOption(name.Text, true)
		}
	}
	for _, name := range in.reading.Flags["-O"] {
		in.setShopt(name.Text, true)
	}
	options := in.options
	in.options = outer
	return options
}

// runShellText follows each text that a new shell may be given.
func (in *invocation) runShellText(texts []value.Value, at extent, args []value.Value) {
	in.Code.Understood, in.printed = true, true
	var after state
	for _, text := range texts {
		st, understood := in.startShell(in.run, in.inlineScript(text, at, in.Program != "bash"), text, args, in.shellOptions())
		after, in.Code.Understood = in.join(after, st), in.Code.Understood && understood
	}
	in.files = after.files
	if !in.Code.Understood {
		in.printUnknown()
	}
}

// startShell follows a script in a new shell that r starts, with args from $0
// on. It returns r's state afterwards, and whether all of the code was known.
func (c *command) startShell(r *run, s *script, code value.Value, args []value.Value, options shellOptions) (state, bool) {
	after, understood := r.state, c.vouchFor(code)
	earlier, follow := c.recursion(nil, s.text, args)
	if isOpaque(code) || !follow {
		return after, understood
	}
	child := r.forChild(r.state)
	if earlier != nil && len(args) > 0 {
		_, rest := r.widenSince(&activation{entry: r.state, args: earlier.args[min(1, len(earlier.args)):]}, args[1:])
		args = append(args[:1:1], rest...)
	}
	child.options |= options
	// If the first word vanishes, the next is $0.
	for len(args) > 1 && args[0].Many && !args[0].IsGlob() {
		if i, _ := r.choose(2); i == 0 {
			break
		}
		args = args[1:]
	}
	if len(args) > 0 {
		rest := args[1:]
		if args[0].Many {
			more := value.Cover("$@", args[0])
			if args[0].Has(value.Wild) {
				more = more.Blur("$@") // the words after the first lack its start
			}
			more.Many = true
			rest = append([]value.Value{more}, rest...)
		}
		child.vars = child.vars.With(zeroName, only(scalar(args[0], 0))).With(positionalName, only(binding{values: rest}))
		if s.path != "" || c.Code.Source == CodeFile {
			child.vars = child.vars.With("BASH_SOURCE", only(scalar(args[0], 0)))
		}
	}
	f := r.within(s, c.Wrappers, c.Program)
	f.tested = false
	f.call = &activation{outer: r.call, text: s.text, args: args, forks: r.forks, depth: f.depth, isProcess: true}
	after.files = f.runShell(child, func(f *frame, st state) outcome { return f.runText(st) }).files
	return after, understood
}
