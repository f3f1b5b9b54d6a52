package spec

import (
	"slices"
	"strings"
)

// role says what a program does with some of its arguments.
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
	case Lists, Reads, Input, Writes, Deletes:
		return each(func(r *run, arg Arg) { r.touch(arg, kind, recursive) })
	}
	switch name {
	case "", "text":
		return func(*run, []Arg) {}
	case "dir":
		return each(func(r *run, arg Arg) { r.Dirs = append(r.Dirs, arg) })
	case "data":
		return each((*run).readData)
	case "host":
		return each((*run).addHost)
	case "variable":
		return each((*run).expand)
	case "filter":
		return each((*run).readFilter)
	case "task":
		return each((*run).judgeTask)
	case "kube-context", "kube-namespace", "kube-config", "cloud-profile":
		return each(func(r *run, arg Arg) { r.settings[name] = arg })
	}
	return findCodeRole(name)
}

// findCodeRole knows the roles of arguments that become commands or code.
func findCodeRole(name string) role {
	switch name {
	case "command":
		return (*run).start
	case "env-command":
		return (*run).startWithEnv
	case "package-command":
		return (*run).startPackage
	case "shell-words":
		return func(r *run, args []Arg) { r.startShell(joinArgs(args, " ")) }
	case "shell":
		return each((*run).startShell)
	case "program":
		return each((*run).startProgram)
	case "plugin":
		return each(func(r *run, _ Arg) { r.add(RunsCode) })
	case "cwd":
		return each(func(r *run, arg Arg) { r.inner.Dir = &arg })
	case "env":
		return each((*run).setEnv)
	case "unset":
		return each(func(r *run, arg Arg) { r.inner.Unset = append(r.inner.Unset, arg.Text) })
	case "remote":
		return each(func(r *run, arg Arg) { r.inner.Remote = strings.ReplaceAll(arg.Text, Hole, "*") })
	case "code":
		return each((*run).addInlineCode)
	case "script":
		return (*run).runScript
	}
	return nil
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
	return startsCommand(roles) || slices.ContainsFunc([]string{"writes", "deletes", "shell", "program", "plugin", "code", "script"},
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
		r.assign(roles, r.fixedPath(path))
	}
	r.assignOperands(strings.Fields(r.meaning.Operands))
}

// fixedPath resolves the ~ of a path that a spec names.
func (r *run) fixedPath(path string) Arg {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		home, set := r.call.Host.Getenv("HOME")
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
	}
}

func (r *run) setEnv(arg Arg) {
	if isAssignment(arg.Text) {
		r.inner.Env = append(r.inner.Env, arg)
	} else if !arg.known() {
		r.unknown("argument", arg, "it names a variable to set")
	}
}

func (r *run) startWithEnv(args []Arg) {
	for len(args) > 0 && isAssignment(args[0].Text) {
		if args[0].Many && !args[0].NotFlag {
			r.unknown("argument", args[0], "it could be several words, and so decide what runs")
		}
		r.setEnv(args[0])
		args = args[1:]
	}
	r.start(args)
}

// startProgram runs a command line to which the program appends arguments.
func (r *run) startProgram(arg Arg) {
	if arg.Text == "" {
		return
	}
	if argv, closed := splitArg(arg); closed && !strings.ContainsAny(arg.Text, "|&;<>()$`\n*?~=") {
		r.start(append(argv, unknownArgs()))
	} else {
		r.startShell(arg.with(arg.Text + ` "$@"`))
	}
}

// startPackage runs the program of a package, as npx does. A package that is
// named with its version or source is fetched first.
func (r *run) startPackage(args []Arg) {
	name := args[0].Text
	if end := strings.IndexAny(name[min(1, len(name)):], "@=<>["); end >= 0 {
		name = name[:end+1]
		r.add(AddsPackages)
	}
	if strings.Contains(name, ":") || strings.Contains(name, "/") && !strings.HasPrefix(name, ".") && !strings.HasPrefix(name, "/") {
		name = r.packageProgram(name)
	}
	r.start(append([]Arg{args[0].with(name)}, args[1:]...))
}

// packageProgram returns the program of a scoped package. Anyone can publish
// @someone/prettier, so only the scopes of known tools count.
func (r *run) packageProgram(name string) string {
	switch name {
	case "@biomejs/biome":
		return "biome"
	case "@playwright/test":
		return "playwright"
	case "@angular/cli":
		return "ng"
	case "@nestjs/cli":
		return "nest"
	case "@typescript/native-preview":
		return "tsgo"
	}
	r.add(AddsPackages)
	return strings.NewReplacer("/", "-", "@", "").Replace(name)
}

func (r *run) addInlineCode(arg Arg) {
	code := r.code()
	if code.Inline != nil {
		arg = joinArgs([]Arg{*code.Inline, arg}, "\n")
	}
	code.Inline = &arg
}

// runScript takes a script and its arguments, unless a flag gave the code.
func (r *run) runScript(args []Arg) {
	code := r.code()
	if code.Inline == nil && code.File == nil && code.Module == "" {
		if args[0].Text != "-" {
			code.File = &args[0]
		}
		args = args[1:]
	}
	code.Args = append(code.Args, args...)
}
