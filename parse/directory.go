package parse

import (
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/parse/internal/value"
)

func (c *command) cd(args []value.Value) outcome {
	flags, operands := c.readOptions(args, "")
	if len(operands) == 0 {
		operands = []value.Value{c.get("HOME")}
	} else if operands[0].Is("-") {
		operands = []value.Value{c.get("OLDPWD")}
		c.print(value.Concat(operands[0], value.Of("\n")))
	}
	out := c.changeDirectory(operands[0], flags.has('P'))
	// Bash refuses a second operand and an unknown option; other shells may not.
	if len(operands) > 1 || len(flags) > 1 || len(flags) == 1 && !flags.has('P') && !flags.has('L') {
		out.failed = c.join(out.failed, c.state)
	}
	return out
}

// changeDirectory leaves c.state as it was, which is the state on failure.
func (c *command) changeDirectory(target value.Value, physical bool) outcome {
	if target.Is("") {
		return either(c.state)
	}
	if target.IsGlob() {
		if matches, ok := c.concreteMatches(target); ok && len(matches) < maxWays {
			out := c.changeDirectory(c.oneOf(target.String(), matches), physical)
			if target.Many && len(matches) > 1 {
				out.failed = c.state
			}
			return out
		}
	}
	// With no word left, cd goes home.
	if target.Many && target.MayBeEmpty() && !target.Has(value.Wild) {
		target = c.oneOf(target.String(), []value.Value{target, c.get("HOME")})
	}
	if cdpath, _, set := c.setting("CDPATH"); set && !cdpath.Is("") && !strings.HasPrefix(target.Text, "/") &&
		!realpath.Within(target.Text, ".") && !realpath.Within(target.Text, "..") {
		target = c.searchCDPATH(cdpath, target)
	}
	dir, certain := c.destination(target, physical)
	before, from := c.state, c.dir()
	c.update("OLDPWD", func(b binding) binding { return scalar(from, b.attrs&exported) })
	c.dirs = []value.Value{dir}
	// The shell would have resolved the dots that are left.
	if !dir.Known() && strings.Contains(dir.Text, "/..") {
		dir = dir.Blur("$PWD")
	}
	c.vars = c.vars.With("PWD", only(scalar(dir, exported)))
	moved := c.state
	if c.state = before; certain {
		return succeeds(moved)
	}
	return outcome{moved, before}
}

func (c *command) searchCDPATH(cdpath, target value.Value) value.Value {
	places := []value.Value{target}
	for _, dir := range cdpath.Split(":") {
		place := value.Concat(dir, value.Of("/"), target)
		if p := c.locate(place, true); dir.Text != "" && (p.Exists || p.Created || !p.Known) {
			places = append(places, place)
		}
	}
	return c.oneOf(target.String(), places)
}

// destination returns the directory that cd would record, and whether it is
// sure to get there.
func (r *run) destination(target value.Value, physical bool) (value.Value, bool) {
	dir := r.absolute(target)
	dir.Many, dir.Taint = false, nil
	if r.isRemote() && realpath.Within(dir.Text, unknownHome) {
		dir = dir.From(1)
	}
	if !dir.Known() {
		return logical(dir), false
	}
	literal, known := r.resolve(dir.Text, true)
	if !known {
		return dir, false
	}
	certain := r.isDirectory(literal)
	for i, name := range strings.Split(dir.Text, "/") {
		if name == ".." && certain {
			through, _ := r.resolve("/"+strings.Join(strings.SplitN(dir.Text, "/", i+1)[:i], "/"), true)
			certain = r.isDirectory(through) && r.spend(i)
		}
	}
	if physical {
		return value.Of(literal), certain
	}
	// Bash drops each ".." with the name before it, and only if that fails
	// follows the path as the kernel would.
	tidied := path.Clean(dir.Text)
	if tidied == dir.Text {
		return dir, certain
	}
	if resolved, _ := r.resolve(tidied, true); resolved != literal && !r.isDirectory(resolved) {
		return r.oneOf(target.String(), []value.Value{value.Of(tidied), value.Of(literal)}), false
	}
	return value.Of(tidied), certain
}

// logical drops each ".." together with a name before it that is one component.
func logical(dir value.Value) value.Value {
	var names []value.Value
	for _, name := range dir.Split("/") {
		last := len(names) - 1
		switch {
		case last >= 0 && (name.Is(".") || name.Is("")):
		case name.Is("..") && last > 0 && !names[last].Has(value.Slash) && !names[last].MayBeEmpty() && !names[last].Is(".."):
			names = names[:last]
		default:
			names = append(names, name)
		}
	}
	if len(names) == 1 && names[0].Is("") {
		return value.Of("/")
	}
	return value.Join(names, "/")
}

func (c *command) pushd(args []value.Value) outcome {
	if len(args) != 1 || args[0].MayBeFlag() && args[0].Known() || strings.HasPrefix(args[0].Text, "+") {
		return c.rotateDirectories(args)
	}
	stack := c.binding(dirStackName)
	stack.values = append([]value.Value{c.dir()}, stack.values...)
	c.printUnknown()
	out := c.changeDirectory(args[0], false)
	out.ok.vars = out.ok.vars.With(dirStackName, only(stack))
	return out
}

func (c *command) popd(args []value.Value) outcome {
	stack := c.binding(dirStackName)
	if len(args) > 0 || !stack.countable() {
		return c.rotateDirectories(args)
	}
	if len(stack.values) == 0 {
		return fails(c.state)
	}
	c.printUnknown()
	out := c.changeDirectory(stack.values[0], false)
	// "dirs -c" may have emptied the stack, which is not tracked.
	if c.protected {
		out.failed = c.state
	}
	out.ok.vars = out.ok.vars.With(dirStackName, only(binding{values: stack.values[1:]}))
	return out
}

// rotateDirectories covers the rarer uses of pushd and popd, after which the
// shell may be in any directory of the stack.
func (c *command) rotateDirectories(args []value.Value) outcome {
	dirs := slices.Concat(c.dirs, c.binding(dirStackName).values)
	for _, arg := range args {
		if arg.Is("-") {
			arg = c.get("OLDPWD")
		}
		if !arg.Known() || !arg.MayBeFlag() && !strings.HasPrefix(arg.Text, "+") {
			dir, _ := c.destination(arg, false)
			dirs = append(dirs, dir)
		}
	}
	c.printUnknown()
	c.dirs = mergeValues("$PWD", nil, dirs, maxAlternatives)
	c.vars = c.vars.With(dirStackName, only(binding{c.dirs, unordered})).With("PWD", nil).
		With("OLDPWD", only(scalar(value.Cover("$OLDPWD", append(dirs, c.get("OLDPWD"))...), 0)))
	return either(c.state)
}

func (c *command) pwd(args []value.Value) value.Value {
	dir := c.dir()
	if (!c.Builtin || slices.ContainsFunc(args, func(v value.Value) bool { return v.Is("-P") })) && c.Dir.Known && !c.Dir.Glob {
		dir = value.Of(c.Dir.Path)
	}
	return value.Concat(dir, value.Of("\n"))
}
