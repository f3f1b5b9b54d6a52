package spec

import (
	"slices"
	"strings"
)

// has reports whether any of the canonical flags was given to the subcommand.
func (r *run) has(names ...string) bool {
	return slices.ContainsFunc(r.flags, func(f flag) bool { return !f.outer && slices.Contains(names, f.name) })
}

// values returns the values of the canonical flags, in the order given.
func (r *run) values(names ...string) []Arg {
	var values []Arg
	for _, f := range r.flags {
		if !f.outer && slices.Contains(names, f.name) {
			values = append(values, f.values...)
		}
	}
	return values
}

// value returns the last value of the canonical flags.
func (r *run) value(names ...string) (Arg, bool) {
	values := r.values(names...)
	if len(values) == 0 {
		return Arg{}, false
	}
	return values[len(values)-1], true
}

func (r *run) does(effect Effect) bool { return slices.Contains(r.Effects, effect) }

// add gives the command more effects, after which it no longer only reads.
func (r *run) add(effects ...Effect) {
	for _, effect := range effects {
		if !r.does(effect) {
			r.drop(ReadOnly)
			r.Effects = append(r.Effects, effect)
		}
	}
}

func (r *run) drop(effect Effect) {
	r.Effects = slices.DeleteFunc(r.Effects, func(e Effect) bool { return e == effect })
}

func (r *run) setEffects(names string) {
	r.Effects = nil
	for name := range strings.FieldsSeq(names) {
		r.Effects = append(r.Effects, Effect(name))
	}
}

// touch lists a path. A lone dash is a standard stream to most programs, but
// none deletes one.
func (r *run) touch(arg Arg, role Role, recursive bool) {
	if arg.Text != "" && (arg.Text != "-" || role == Deletes) {
		r.Paths = append(r.Paths, PathUse{Arg: arg, Role: role, Recursive: recursive})
	}
}

// start lists a command that the program runs, in the setting that its flags made.
func (r *run) start(argv []Arg) {
	if len(argv) > 0 {
		inner := r.inner
		inner.Argv = argv
		r.Inner = append(r.Inner, inner)
	}
}

// startShell is start for text that a shell reads.
func (r *run) startShell(text Arg) {
	inner := r.inner
	inner.Text = &text
	r.Inner = append(r.Inner, inner)
}

func (r *run) code() *Code {
	if r.Code == nil {
		r.Code = &Code{Language: r.meaning.Language}
	}
	return r.Code
}

// inDir returns a path as the program sees it, after its changes of directory.
func (r *run) inDir(name string) string {
	for _, dir := range slices.Backward(r.Dirs) {
		if !strings.HasPrefix(name, "/") && dir.Text != "" {
			name = dir.Text + "/" + name
		}
	}
	return name
}

func (r *run) exists(name string) bool {
	if name = r.inDir(name); strings.Contains(name, Hole) {
		return false
	}
	exists, _ := r.call.Machine.Stat(name)
	return exists
}

// content returns what the program would read from a file, or from "-".
func (r *run) content(file Arg) (string, bool) {
	if file.Text == "-" || file.Text == "/dev/stdin" {
		return r.call.Machine.Stdin()
	}
	name := r.inDir(file.Text)
	if strings.Contains(name, Hole) {
		return "", false
	}
	content, known := r.call.Machine.ReadFile(name)
	return string(content), known
}

// expand notes that the program shows the value of a variable.
func (r *run) expand(name Arg) {
	if name.known() {
		r.Expands = append(r.Expands, name.Text)
	} else {
		r.add(DumpsEnvironment)
	}
}

func (r *run) subcommand() string { return strings.Join(r.Subcommand, " ") }
