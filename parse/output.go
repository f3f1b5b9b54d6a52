package parse

import (
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/value"
)

// passesOutput reports whether a wrapper prints nothing but what its inner
// command prints, once.
func (in *invocation) passesOutput() bool {
	if in.Family == "shell" {
		return true
	}
	switch in.Program {
	case "env", "sudo", "doas", "nice", "nohup", "timeout", "stdbuf", "setsid", "ionice", "busybox":
		return true
	}
	return false
}

// printOutput writes as much as is known of a program's output.
func (in *invocation) printOutput() {
	if !in.captured(1) && !in.captured(2) || in.printed && in.passesOutput() {
		return
	}
	texts := in.knownOutput()
	if texts == nil {
		in.printUnknown()
		return
	}
	in.print(texts...)
	// Error messages repeat arguments, so they can be made to say anything.
	if in.captured(2) {
		failure := value.Unknown("$("+in.Text+")", value.Any).With(in.outputTaint())
		if in.stream(1) == in.stream(2) {
			in.emit(2, value.Value{}, failure)
		} else {
			in.emit(2, failure)
		}
	}
}

// knownOutput returns the texts that the program may print, or nil.
func (in *invocation) knownOutput() []value.Value {
	own := in.Executable.Zone == ZoneWorkspace || in.Executable.Zone == ZoneTemp || in.ByPath && in.Executable.Zone != ZoneSystem
	if own || in.printed || !in.Known || len(in.reading.Unknowns) > 0 || in.hasFlag("--help", "--version") {
		return nil
	}
	if texts := in.modelledOutput(); texts != nil {
		return texts
	}
	switch prints := in.reading.Prints; {
	case prints.Exact:
		return []value.Value{asLine(fromBytes(strings.TrimSuffix(prints.Text, "\n")))}
	case prints.Word:
		return []value.Value{asLine(value.Unknown("$("+in.Text+")", value.Word))}
	case len(prints.Below) > 0:
		return []value.Value{asLine(value.Join(in.below(prints.Below, prints.Named), "\n"))}
	case prints.Filters:
		return in.someLines()
	case prints.NotFlag:
		return []value.Value{asLine(value.Unknown("$("+in.Text+")", value.Any&^value.Dash))}
	}
	return nil
}

func asLine(v value.Value) value.Value { return value.Concat(v, value.Of("\n")) }

// someLines stands for any of the input's lines, in any order.
func (in *invocation) someLines() []value.Value {
	texts, _ := in.input(0)
	lines := linesOf(texts)
	if !slices.ContainsFunc(lines, func(v value.Value) bool { return !v.Many }) {
		return texts
	}
	if len(texts) == 1 && len(lines) == 1 {
		return []value.Value{texts[0], {}}
	}
	some := value.Cover("$("+in.Text+")", lines...)
	some.Many = true
	return []value.Value{asLine(some)}
}

// modelledOutput computes the output of the small programs that scripts use
// to make paths and text.
func (in *invocation) modelledOutput() []value.Value {
	operands := make([]value.Value, len(in.reading.Operands))
	for i, arg := range in.reading.Operands {
		operands[i] = in.recall(arg)
	}
	flags := len(in.reading.Flags)
	single := len(operands) == 1 && (!operands[0].Many || !operands[0].Has(value.Wild))
	switch name := in.Program; {
	case name == "echo":
		return in.echo(in.args)
	case name == "printf" && len(in.args) > 0 && !in.args[0].MayBeFlag():
		return []value.Value{in.printf(in.args)}
	case name == "pwd":
		return []value.Value{in.pwd(in.args)}
	case name == "mktemp":
		return in.mktemp(operands)
	case name == "cat" && flags == 0:
		return in.cat(operands)
	case name == "tee":
		texts, _ := in.input(0)
		return texts
	case name == "rev" && flags == 0 && len(operands) == 0:
		return in.reversedLine()
	case name == "base64" && flags == 1 && in.hasFlag("--decode") && len(operands) == 0:
		return in.decodeBase64()
	case name == "basename" && flags == 0 && (single || len(operands) == 2 && !operands[0].Many):
		return []value.Value{asLine(basenameOf(operands, "$("+in.Text+")"))}
	case name == "dirname" && flags == 0 && single:
		return []value.Value{asLine(dirnameOf(operands[0], "$("+in.Text+")"))}
	case single && (name == "realpath" && flags == 0 || name == "readlink" && flags == 1 && in.hasFlag("--canonicalize", "-f")):
		if p := in.locate(operands[0], true); p.Known && !p.Glob && !in.isRemote() {
			return []value.Value{asLine(value.Of(p.Path))}
		}
	case name == "which" && flags == 0 && single:
		if found := in.location(operands[0]); found != "" {
			return []value.Value{asLine(value.Of(found))}
		}
	case slices.Contains([]string{"mkdir", "touch", "chmod", "rm", "sleep", "true", "false", "test"}, name) && !in.hasFlag("--verbose", "--changes"):
		return []value.Value{{}}
	}
	return nil
}

// location returns the path at which PATH has a program, or "".
func (r *run) location(name value.Value) string {
	if !name.Known() || strings.Contains(name.Text, "/") {
		return ""
	}
	return r.lookPath(name.Text).Text
}

// printLocation prints what command -v would, and reports false if it cannot.
func (c *command) printLocation(names []value.Value) bool {
	if len(names) != 1 || !c.captured(1) || builtinEffect(names[0].Text) != "" || c.funcs.Get(names[0].Text) != nil {
		return false
	}
	found := c.location(names[0])
	if found != "" {
		c.print(asLine(value.Of(found)))
	}
	return found != ""
}

// cat gives the text of standard input or of files that the request wrote.
// Files on disk stay unknown, since the facts are logged.
func (in *invocation) cat(operands []value.Value) []value.Value {
	if len(operands) == 0 || len(operands) == 1 && operands[0].Is("-") {
		texts, _ := in.input(0)
		return texts
	}
	if len(operands) > 1 || !operands[0].Known() {
		return nil
	}
	if held := in.contentOf(in.locate(operands[0], true).Path); len(held.onDisk) == 0 {
		return in.textsOf(held, "$("+in.Text+")")
	}
	return nil
}

func (in *invocation) reversedLine() []value.Value {
	texts, _ := in.input(0)
	text, known := onlyText(texts)
	line := []rune(strings.TrimSuffix(text, "\n"))
	if !known || slices.Contains(line, '\n') {
		return nil
	}
	slices.Reverse(line)
	return []value.Value{value.Of(string(line) + text[len(strings.TrimSuffix(text, "\n")):])}
}

func (in *invocation) decodeBase64() []value.Value {
	text, known := in.Stdin()
	data, err := base64.StdEncoding.DecodeString(text)
	if !known || err != nil || in.stream(0).kind == StdinFile || len(in.provenance.variables(in.taint)) > 0 {
		return nil
	}
	return []value.Value{fromBytes(string(data))}
}

func basenameOf(operands []value.Value, source string) value.Value {
	name := operands[0].TrimRight("/")
	if name.Text == "" {
		return operands[0]
	}
	name = baseName(name, source)
	if len(operands) > 1 && operands[1].Known() && name.Text != operands[1].Text {
		name.Text = strings.TrimSuffix(name.Text, operands[1].Text)
	} else if len(operands) > 1 {
		name = likeIt(name, 0, source)
	}
	return name
}

func dirnameOf(v value.Value, source string) value.Value {
	trimmed := v.TrimRight("/")
	i := strings.LastIndexByte(trimmed.Text, '/')
	switch last := trimmed.From(i + 1); {
	case last.Has(value.Wild):
		return v.Blur(source)
	case last.Has(value.Slash):
		return value.Concat(trimmed.Slice(0, i+1), likeIt(last, 0, source))
	case strings.HasPrefix(v.Text, "/") && strings.Trim(trimmed.Text[:i+1], "/") == "":
		return value.Of("/")
	case i < 0:
		return value.Of(".")
	}
	return trimmed.Slice(0, i).TrimRight("/")
}

// mktemp makes up the name that mktemp will print, and records the new file.
func (in *invocation) mktemp(operands []value.Value) []value.Value {
	name, dir := value.Of("tmp.XXXXXXXXXX"), value.Of("/tmp")
	if tmpdir, attrs, set := in.setting("TMPDIR"); set && attrs&exported != 0 && tmpdir.Text != "" {
		dir = tmpdir.TrimRight("/")
	}
	inDir := len(operands) == 0 || in.hasFlag("-t", "-p", "--tmpdir")
	for _, arg := range slices.Concat(in.reading.Flags["-p"], in.reading.Flags["--tmpdir"]) {
		if arg.Text != "" {
			dir = in.recall(arg)
		}
	}
	if len(operands) > 0 {
		name = operands[0]
	}
	// Without enough X's it fails, and prints nothing.
	if len(operands) > 1 || !strings.Contains(path.Base(name.Text), "XXX") && !in.hasFlag("-t") {
		return nil
	}
	if inDir {
		name = value.Concat(dir, value.Of("/"), name)
	}
	if n := in.number(in.stmt); n > 0 {
		name = value.Concat(name, value.Of(fmt.Sprint(n)))
	}
	for _, suffix := range in.reading.Flags["--suffix"] {
		name = value.Concat(name, in.recall(suffix))
	}
	p := in.locate(name, true)
	if parent := in.locate(dirnameOf(name, "…"), true); p.Known && !parent.IsDir && !in.isRemote() {
		return []value.Value{asLine(name), {}}
	}
	if in.hasFlag("--directory") && !in.hasFlag("--dry-run") && p.Known {
		in.madeDirectory(p.Path, false)
	} else if p.Known {
		in.written(p, func(*file) {})
	}
	return []value.Value{asLine(name)}
}
