package parse

import (
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/leak"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// sift works out which secrets are in a program's output.
func (in *invocation) sift() {
	if in.does(spec.Wraps) || in.Program == "echo" || in.Program == "printf" {
		return
	}
	in.sifted = true
	in.noteStaging()
	if in.carries = in.listings(); in.Family == "shell" || in.Program == "git" && !in.showsFiles() {
		return
	}
	if !in.isOnlyReader() {
		for _, f := range in.flowsIn(in.inputTaint(0)) {
			f.from.escaped = f.from.escaped || in.Program != "tee"
			in.carries = append(in.carries, flow{f.from, in.filterCall().Filter()("", f.text)})
		}
		return
	}
	call := in.filterCall()
	filter := call.Filter()
	pass := func(name string, f flow) {
		in.spend(1)
		before := f.text
		if f.text = filter(name, f.text); f.text.HasValues() {
			// A program that is not understood may also repeat its input in its errors.
			f.from.escaped = f.from.escaped || f.text != before && f.text == before.Scrambled()
			in.carries = append(in.carries, f)
		} else {
			f.from.ended = true
		}
	}
	files := in.namedReads()
	if len(files) == 0 || slices.Contains(in.Operands, "-") || in.stream(0).kind != StdinInherited {
		taint := in.inputTaint(0)
		for _, f := range in.flowsIn(taint) {
			if len(in.origins(taint)) > 1 {
				f.text = f.text.Shifted()
			}
			pass("", f)
		}
	}
	if call.Silent() {
		in.concealReads(files)
		return
	}
	// A search of a pipe leaves the directory alone.
	if call.IsSearch() && in.stream(0).kind != StdinInherited && in.stream(0).kind != StdinClosed && len(in.Operands) <= 1 && !strings.Contains(call.Program, "grep") {
		return
	}
	for _, p := range files {
		for _, f := range slices.Concat(in.flowsIn(in.taintOf(p)), in.fileFlows(p, call), in.treeFlows(p, call)) {
			pass(shownName(p, f.from.name, in.Dir.Path), f)
		}
	}
}

// shownName is what a search calls a file that it found through an operand.
func shownName(operand Path, file, dir string) string {
	if rest, below := strings.CutPrefix(file, operand.Path); below && !operand.Glob {
		return strings.TrimSuffix(operand.Text, "/") + rest
	}
	return strings.TrimPrefix(file, dir+"/")
}

// isOnlyReader reports whether the program is what its name says, and does nothing but print.
func (in *invocation) isOnlyReader() bool {
	own := in.Executable.Zone == ZoneWorkspace || in.Executable.Zone == ZoneTemp || in.ByPath && in.Executable.Zone != ZoneSystem
	return in.Known && !own && in.does(spec.ReadOnly)
}

// showsFiles reports whether git prints files as they are.
func (in *invocation) showsFiles() bool {
	inRevision := slices.ContainsFunc(in.Operands, func(operand string) bool { return strings.Contains(operand, ":") })
	return in.isSubcommand("grep", "blame", "annotate") || in.isSubcommand("show", "cat-file") && inRevision || in.hasFlag("--no-index") ||
		in.showsChanges() && len(in.namedReads()) > 0
}

// showsChanges reports whether git prints the lines that differ.
func (in *invocation) showsChanges() bool {
	summary := in.hasFlag("--stat", "--shortstat", "--numstat", "--name-only", "--name-status", "--quiet", "--raw", "--summary", "--no-patch", "-s")
	return in.isSubcommand("diff", "show") && !summary || in.isSubcommand("diff", "show", "log") && in.hasFlag("--patch")
}

func (in *invocation) isSubcommand(names ...string) bool {
	return slices.Contains(names, strings.Join(in.Subcommand, " "))
}

// filterCall describes the invocation to the filters.
func (in *invocation) filterCall() leak.Call {
	call := leak.Call{Program: in.Program, Flags: in.Flags, Operands: in.Operands}
	if in.Program == "git" && in.isSubcommand("grep") {
		call.Program = leak.GitGrep
	}
	isPath := make([]bool, len(in.args))
	for _, use := range in.reading.Paths {
		if i := use.Arg.Index; 0 <= i && i < len(isPath) {
			isPath[i] = true
		}
	}
	for i, arg := range in.args {
		call.Vague = call.Vague || !arg.Known() && !isPath[i] && !isPattern(arg)
		if strings.HasPrefix(arg.Text, "-") && !strings.HasPrefix(arg.Text, "--") || arg.Is("--unrestricted") {
			call.Unrestricted += strings.Count(arg.Text, "u")
		}
	}
	for _, p := range in.namedReads() {
		call.Recursive = call.Recursive || p.Recursive && p.IsDir || !p.Known
		if !p.Glob || p.Exists {
			call.Files++
		}
	}
	return call
}

// namedReads returns the files that the arguments name, without those of redirects.
func (in *invocation) namedReads() []Path {
	files := in.Reads[in.redirectedReads:]
	if in.Program != "git" || !in.isSubcommand("grep") {
		return files
	}
	if files = slices.Clone(files); len(files) == 0 {
		files = []Path{in.Dir}
	}
	for i := range files {
		files[i].Recursive = true
	}
	return files
}

// concealReads is for a program that prints nothing of its files.
func (in *invocation) concealReads(files []Path) {
	in.Conceals = slices.Grow(in.Conceals, len(files))
	for _, p := range files {
		for _, f := range in.flowsIn(in.taintOf(p)) {
			f.from.ended = true
		}
		in.Conceals = append(in.Conceals, p.Path)
	}
	if in.stream(0).kind == StdinFile {
		in.Conceals = append(in.Conceals, in.stream(0).files...)
	}
}

// fileFlows returns what a file may hold of the files on disk, as far as call reads it.
func (c *command) fileFlows(p Path, call leak.Call) (flows []flow) {
	if c.isRemote() || !p.Known || p.IsDir || p.Zone == ZoneStream {
		return nil
	}
	held := c.contentOf(p.Path)
	isChanged := held.edited || len(held.texts) > 0
	for _, name := range held.onDisk {
		text, examined := c.examined().Printed(name, call)
		if !examined {
			flows = append(flows, flow{c.spring(SecretUnsearched, name), leak.Secret()})
			continue
		}
		// Only what can matter is followed, which spares ordinary files the work.
		if !text.HasSecret() && (!text.HasValues() || !mayHoldCredentials(p)) {
			continue
		}
		if isChanged {
			text = text.Scrambled()
		}
		flows = append(flows, flow{c.spring(SecretFile, name), text})
	}
	if len(held.onDisk) == 0 && leak.IsSecretFile(p.Path) {
		flows = append(flows, flow{c.spring(SecretFile, p.Path), leak.Unread()})
	}
	return flows
}

func mayHoldCredentials(p Path) bool {
	return p.Zone != ZoneWorkspace && p.Zone != ZoneTemp || leak.IsSecretFile(p.Path)
}

// treeFlows returns the secrets in the files that a search or find comes upon.
func (in *invocation) treeFlows(p Path, call leak.Call) (flows []flow) {
	if in.isRemote() || in.opts.Executable != "" || p.Zone == ZoneUnknown {
		return nil
	}
	root, scope := p.Path, leak.Scope{}
	switch {
	case p.IsDir && p.Recursive && call.IsSearch():
		scope = call.Scope()
	case !p.Known && in.isFedBy("find", "gfind"), !p.Known && call.IsSearch() && in.isFedBy("grep"):
		root, scope.Names = fixedPart(p.Path), []string{path.Base(p.Path)}
	default:
		return nil
	}
	for _, name := range in.examined().Below(root, in.Dir.Path, scope) {
		if text := in.examined().Text(name); text.HasSecret() {
			// The directory has no spring, so it is never taken for concealed.
			flows = append(flows, flow{in.spring(SecretFile, name), text.Shifted()})
		}
	}
	return flows
}

// isFedBy reports whether one of the programs supplies the command's arguments.
func (in *invocation) isFedBy(programs ...string) bool {
	names := slices.Clone(in.Wrappers)
	if origins := in.origins(in.expanded.Union(in.taint)); len(origins) > 0 {
		names = append(names, origins[0].Program)
	}
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(programs, name) })
}

// redirectedFlows returns the taint of files that are opened as input.
func (c *command) redirectedFlows(paths []Path) (taint value.Taint) {
	for _, p := range paths {
		taint = taint.Union(c.taintOfFlows(c.fileFlows(p, leak.Call{})))
	}
	return taint
}
