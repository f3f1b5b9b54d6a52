package parse

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/disk"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// Scripts on disk have budgets of their own, so that a huge one is reported
// as unknown and does not fail the request.
const (
	maxScriptWork     = maxWork / 4
	maxScriptCommands = maxCommands / 2
)

// A version is one text that a script may have when it runs.
type version struct {
	code value.Value
	// file is set if the text is what lies on disk under the script's own name.
	file string
}

// versionsOf returns the texts that a script may have, and whether that is all.
func (c *command) versionsOf(script Path) (versions []version, complete bool) {
	held := c.contentOf(script.Path)
	complete = script.Known && !script.Glob && !held.edited && (c.remote == "" || len(held.texts) > 0)
	for _, text := range held.texts {
		versions = append(versions, version{code: text.With(held.taint)})
	}
	for _, name := range held.onDisk {
		read := c.disk.Read(name)
		if read.Binary || c.stat(name).Kind == disk.Directory {
			continue
		}
		// Of a file that is not read whole, the start may still show a denial.
		if complete = complete && read.Whole; read.Whole && c.spendOn(read.Text) {
			sum := sha256.Sum256([]byte(read.Text))
			c.bind(File{Path: name, Role: FileScript, SHA256: hex.EncodeToString(sum[:])})
		}
		if !read.Whole && read.Text != "" {
			c.unread++
		}
		// Bash skips the NULs in a script.
		v := version{code: value.Of(strings.ReplaceAll(read.Text, value.Mark, ""))}
		if name == script.Path {
			v.file = name
		}
		versions = append(versions, v)
	}
	if c.background {
		c.racing = mark(c.racing, c.fileKey(script.Path))
	}
	if c.forks > 0 {
		c.opened = append(c.opened, c.fileKey(script.Path))
	}
	return versions, complete
}

// scriptFor returns the script of one version.
func (c *command) scriptFor(v version, posix bool) *script {
	if v.file != "" {
		return &script{text: v.code.Text, span: c.Span, path: v.file, indirect: true, posix: posix}
	}
	s := c.inlineScript(v.code, c.at, posix)
	if i := strings.Index(c.request, v.code.Text); !s.verbatim && !s.indirect && i >= 0 && c.spendOn(c.request) {
		s.span, s.verbatim = Span{i, i + len(v.code.Text)}, true
	}
	return s
}

// onBudget calls follow, and reports false if a script on disk proved too much.
func (c *command) onBudget(s *script, follow func()) bool {
	if !s.indirect || c.src.indirect || c.err != nil {
		follow()
		return true
	}
	start, workLimit, commandLimit, unread := c.work, c.workLimit, c.commandLimit, c.unread
	c.workLimit = min(workLimit, start+maxScriptWork-c.scriptWork)
	c.commandLimit = min(commandLimit, max(c.count, maxScriptCommands))
	follow()
	c.scriptWork += c.work - start
	c.Unread = c.Unread || c.unread > unread
	c.workLimit, c.commandLimit = workLimit, commandLimit
	if _, pastLimit := errors.AsType[*LimitError](c.err); pastLimit {
		c.err = nil
		c.unknown(UnknownCode, value.Of(s.path), "the script is too long or too involved to follow to its end")
		return false
	}
	return true
}

func (c *command) unknownScript(script Path) {
	c.Code.Understood = false
	c.unknown(UnknownCode, value.Of(script.Text), "what the script will hold cannot be known; write it in one request and run it in another")
}

// runScript follows a shell script in a new shell, with args from $0 on.
func (in *invocation) runScript(script Path, args []value.Value, posix bool, options shellOptions) {
	versions, complete := in.versionsOf(script)
	in.runVersions(script, versions, args, posix, options)
	if !complete {
		in.unknownScript(script)
	}
}

func (in *invocation) runVersions(script Path, versions []version, args []value.Value, posix bool, options shellOptions) {
	// A shell reads its script as it goes, so it would run what the script adds.
	if key := in.fileKey(script.Path); !in.racing[key] {
		in.racing = mark(in.racing, key)
		defer delete(in.racing, key)
	}
	in.Code.Understood = len(versions) > 0
	files := in.files
	for i, v := range versions {
		s := in.scriptFor(v, posix)
		after, understood := in.state, false
		finished := in.onBudget(s, func() { after, understood = in.startShell(in.run, s, v.code, args, options) })
		in.Code.Understood = in.Code.Understood && understood && finished
		if i == 0 && finished {
			files = after.files
		} else if finished {
			files = in.mergeFiles(files, after.files, maxAlternatives)
		}
	}
	in.files, in.printed = files, in.Code.Understood
}

// scriptNamed picks among a pattern's matches, and seeks a bare name on PATH
// as shells do.
func (c *command) scriptNamed(name value.Value, searches bool) value.Value {
	if matches, ok := c.concreteMatches(name); ok && name.IsGlob() && len(matches) <= maxWays/2 {
		return c.oneOf(name.String(), matches)
	}
	if !searches || !name.Known() || strings.Contains(name.Text, "/") || c.isRemote() {
		return name
	}
	// For source, PATH comes first.
	if here := c.locate(name, true); (here.Exists || here.Created) && !c.Builtin {
		return name
	}
	search, _, _ := c.setting("PATH")
	for _, dir := range search.Split(":") {
		if candidate := value.Concat(dir, value.Of("/"), name); dir.Text != "" {
			if p := c.locate(candidate, true); !p.Known || (p.Exists || p.Created) && !p.IsDir && !c.disk.Read(p.Path).Binary {
				return candidate
			}
		}
	}
	return name
}

func (c *command) sourceFile(args []value.Value) outcome {
	if len(args) > 0 && args[0].Is("--") {
		args = args[1:]
	}
	if len(args) == 0 {
		return fails(c.state)
	}
	name := c.scriptNamed(args[0], true)
	file := c.locate(name, true)
	if c.setsUpToolchain(file) {
		c.Reads = append(c.Reads, file)
		c.bindPath(file, FileScript)
		return either(c.state)
	}
	c.setCode(CodeFile, shellLanguage, c.taintOf(file).Union(c.provenance.withoutVariables(name.Taint)))
	if _, isStream := descriptorIn(file.Path); isStream {
		c.Code.Source = CodeStdin
	} else {
		c.Code.File, c.Reads = file, append(c.Reads, file)
		c.bindPath(file, FileScript)
	}
	versions, complete := c.versionsOf(file)
	c.Code.Understood = len(versions) > 0
	var out outcome
	for _, v := range versions {
		s := c.scriptFor(v, c.src.posix)
		known := c.vouchFor(v.code)
		finished := c.onBudget(s, func() { out = c.joinOutcomes(out, c.sourceText(s, v.code, name, args[1:])) })
		c.Code.Understood = c.Code.Understood && known && finished
	}
	if !complete {
		c.unknownScript(file)
	}
	switch {
	case len(versions) == 0 && (complete || c.remote != ""):
		// A file that is not there yet, or is on another machine, may set anything.
		c.options |= unreadCode
		return either(c.state)
	case !c.Code.Understood:
		c.state = c.join(c.state, c.after(out))
		c.forgetVariables()
		return either(c.state)
	}
	return either(c.join(c.after(out), c.asDead()))
}

func (c *command) sourceText(s *script, code, name value.Value, args []value.Value) outcome {
	if _, follow := c.recursion(nil, s.text, args); !follow || isOpaque(code) {
		return either(c.state)
	}
	f := c.within(s, c.Wrappers, c.Program)
	f.call = &activation{outer: c.call, text: s.text, args: args, forks: c.forks, depth: f.depth}
	st := c.state
	st.vars = st.vars.With("BASH_SOURCE", only(scalar(name, 0)))
	if len(args) > 0 {
		st.vars = st.vars.With(positionalName, only(binding{values: args}))
	}
	return c.joinOutcomes(f.runText(st), f.call.returned).each(func(st state) state {
		st.vars = st.vars.With("BASH_SOURCE", c.vars.Get("BASH_SOURCE"))
		if len(args) > 0 {
			st.vars = st.vars.With(positionalName, c.vars.Get(positionalName))
		}
		return st
	})
}

// runAsFile looks inside a program that is not part of the system: it may be
// a shell script, or another program under a new name.
func (in *invocation) runAsFile() {
	file := in.Executable
	if file.Path == "" || file.Zone == ZoneUnknown {
		return
	}
	made := in.fileAt(file.Path)
	if !in.isRemote() && file.Known && (file.Zone != ZoneSystem || made != nil || in.disk.CanWrite(file.Path)) {
		in.bindPath(file, FileExecutable)
	}
	if in.opts.Executable != "" {
		if in.ByPath && file.Zone != ZoneSystem && in.Code.Source == CodeNone {
			in.Code.Source, in.Code.File = CodeFile, file
		}
		return
	}
	held := in.contentOf(file.Path)
	if in.runRenamed(held) || made == nil && file.Zone == ZoneSystem {
		return
	}
	local := in.ByPath || made != nil || file.Zone == ZoneWorkspace || file.Zone == ZoneTemp
	if !local && in.Known {
		return
	}
	// A launcher such as bin/rails is not the code that its arguments make it run.
	launches := in.does(spec.RunsCode) && len(held.taint) == 0
	if local && (in.Code.Source == CodeNone && !launches || len(held.taint) > 0 && in.Code.Source == CodeFile) {
		in.setCode(CodeFile, "", held.taint)
		in.Code.File = file
	}
	in.runByShebang(file, held)
}

// runRenamed follows a link to, or a copy of, one of the system's programs
// under its real name.
func (in *invocation) runRenamed(held content) bool {
	for _, name := range held.onDisk {
		zone, _ := in.zoneMap().zoneOf(name)
		own := in.locate(value.Of(in.Executable.Text), false)
		if zone != ZoneSystem || path.Base(name) == in.Program || own.Zone != ZoneWorkspace && own.Zone != ZoneTemp ||
			in.Known && !own.Created && name == in.Executable.Path {
			continue
		}
		words := append([]word{{value.Of(name), in.words[0].at}}, in.words[1:]...)
		in.runWords(words)
		return name == in.Executable.Path
	}
	return false
}

func (in *invocation) runWords(words []word) {
	out := in.nested().eachWay(in.state, func(r *run) outcome {
		c := in.wrapped(r, words)
		defer c.finish()
		return c.runProgram(words)
	})
	in.files = in.after(out).files
}
