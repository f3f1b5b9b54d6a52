package spec

import (
	"slices"
	"strings"
)

// role says what a program does with some of its arguments.
//
// Join roles with `+`, as in `reads+deletes`.
type role func(r *run, args []Arg)

// each makes a role of something that is done to one argument at a time.
func each(do func(r *run, arg Arg)) role {
	return func(r *run, args []Arg) {
		for _, arg := range args {
			do(r, arg)
		}
	}
}

// findRole returns nil for a name that is no role.
func findRole(name string) role {
	base, recursive := strings.CutSuffix(name, "-tree")
	switch kind := Role(base); kind {
	// A path; add `-tree` for everything below it. `lists` looks at names and metadata only. `input` is a file that is read,
	// and whose content an approval is bound to: a manifest, a plan, SQL.
	case Lists, Reads, Input, Writes, Deletes:
		return func(r *run, args []Arg) {
			if len(args) > 1 {
				r.Paths = slices.Grow(r.Paths, len(args))
			}
			for _, arg := range args {
				r.touch(arg, kind, recursive)
			}
		}
	}
	switch name {
	// Plain data.
	case "", "text":
		return func(*run, []Arg) {}
	// A directory that the program changes to first.
	case "dir":
		return each(func(r *run, arg Arg) { r.Dirs = append(r.Dirs, arg) })
	// Something that a build tool is pointed at. It counts as written if it lies in the home directory or in another
	// project. The operands and unlisted flags of a command that `builds` have this role by default.
	case "project":
		return each((*run).pointAt)
	// Text, or an `input` file if written as `@file`, `name=@file` or `file://file`.
	case "data":
		return each((*run).readData)
	// A host, `user@host:path` or a URL.
	case "host":
		return each((*run).addHost)
	// A host or URL that adds `network` unless it is this machine.
	case "server":
		return each((*run).reach)
	// Like `server`, but a value without a scheme is passed over.
	case "url":
		return each(func(r *run, arg Arg) {
			if strings.Contains(arg.Text, "://") || strings.HasPrefix(arg.Text, Hole) {
				r.reach(arg)
			}
		})
	// Text in which each path is written, such as `type=local,dest=out/x`.
	case "output":
		return each(func(r *run, arg Arg) { r.mayTouch(arg, true) })
	// A file or tree that is read, as `path` or `name=path`.
	case "source":
		return each((*run).readSource)
	// The name of a variable that is printed.
	case "variable":
		return each((*run).expand)
	// A jq filter, which can print the environment.
	case "filter":
		return each((*run).readFilter)
	// The name of a task. Names such as `deploy`, `publish` and `db:drop` add the effect that they suggest.
	case "task":
		return each((*run).judgeTask)
	// Names the context.
	case "kube-context", "kube-namespace", "kube-config", "cloud-profile":
		return each(func(r *run, arg Arg) { r.settings[name] = arg })
	}
	return findCodeRole(name)
}

func checkRoles(roles string) error {
	for name := range strings.SplitSeq(roles, "+") {
		if findRole(name) == nil {
			return unknownWord("role", name)
		}
	}
	return nil
}

// startsCommand reports whether the arguments from this role on are another program's.
func startsCommand(roles string) bool {
	return strings.Contains(roles, "command") || strings.Contains(roles, "shell-words") || strings.HasSuffix(roles, "script...")
}

// acts reports whether a role changes a file or runs something.
func acts(roles string) bool {
	roles, _, _ = strings.Cut(roles, ":")
	return startsCommand(roles) || slices.ContainsFunc([]string{"writes", "output", "deletes", "shell", "program", "plugin", "sink", "code", "script"},
		func(name string) bool { return strings.Contains(roles, name) })
}

func (r *run) assign(roles string, args ...Arg) {
	if len(args) > 0 {
		for name := range strings.SplitSeq(roles, "+") {
			findRole(name)(r, args)
		}
	}
}

func (r *run) assignRoles() {
	if r.meaning.Language != "" {
		r.code()
	}
	for _, f := range r.flags {
		for i, value := range f.values {
			if f.option != nil && i < len(f.option.roles) {
				r.assign(f.option.roles[i], value)
			}
		}
	}
	for entry := range strings.FieldsSeq(r.meaning.Paths) {
		roles, path, _ := strings.Cut(entry, ":")
		if name, isVariable := strings.CutPrefix(path, "$"); !isVariable {
			r.assign(roles, r.fixedPath(path))
		} else if value, _ := r.call.Machine.Getenv(name); value != "" {
			r.assign(roles, literal(value))
		}
	}
	r.assignOperands(strings.Fields(r.meaning.Operands))
}

// fixedPath resolves the ~ of a path that a spec names.
func (r *run) fixedPath(path string) Arg {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		home, set := r.call.Machine.Getenv("HOME")
		if !set {
			home = Hole
		}
		path = home + "/" + rest
	}
	return literal(path)
}

// assignOperands fills the roles before the repeated one from the left, and
// those after it from the right.
func (r *run) assignOperands(roles []string) {
	operands := r.Operands
	for i, name := range roles {
		name, repeats := strings.CutSuffix(name, "...")
		count := min(1, len(operands))
		if repeats {
			count = max(0, len(operands)-len(roles[i+1:]))
		}
		if count == 0 && r.meaning.Default != "" && (repeats || i == len(roles)-1) {
			r.assign(name, r.fixedPath(r.meaning.Default))
		}
		r.assign(name, operands[:count]...)
		// An operand that may be several words also lands in the next role.
		if !repeats && count == 1 && operands[0].Many && i+1 < len(roles) && !startsCommand(roles[i+1]) && acts(roles[i+1]) {
			r.assign(strings.TrimSuffix(roles[i+1], "..."), operands[0])
		}
		operands = operands[count:]
	}
}

// readData reads the file in a value such as @body.json or name=@photo.png.
func (r *run) readData(arg Arg) {
	text := arg.Text
	if name, value, found := strings.Cut(text, "="); found && !strings.Contains(name, "@") {
		text = value
	}
	for _, prefix := range []string{"@", "file://", "fileb://"} {
		if path, found := strings.CutPrefix(text, prefix); found {
			r.touch(arg.with(path), Input, false)
		}
	}
}

// readSource reads the file in a value such as path or key=path.
func (r *run) readSource(arg Arg) {
	_, path, named := strings.Cut(arg.Text, "=")
	if !named {
		path = arg.Text
	}
	if !strings.Contains(path, "://") {
		r.touch(arg.with(path), Reads, true)
	}
}

// addHost lists the host of a URL, of user@host:path, or of host:port.
func (r *run) addHost(arg Arg) {
	host := arg.Text
	if _, rest, found := strings.Cut(host, "://"); found {
		host = rest
	}
	if end := strings.IndexAny(host, "/?#"); end >= 0 {
		host = host[:end]
	}
	host = host[strings.LastIndex(host, "@")+1:]
	if address, bracketed := strings.CutPrefix(host, "["); bracketed {
		host, _, _ = strings.Cut(address, "]")
	} else if strings.Count(host, ":") == 1 {
		host, _, _ = strings.Cut(host, ":")
	}
	if host = strings.ToLower(strings.ReplaceAll(host, Hole, "*")); host != "" {
		r.Hosts = append(r.Hosts, host)
		r.Addresses = append(r.Addresses, Address{Text: arg.Text, Host: host})
	}
}
