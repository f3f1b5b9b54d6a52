package spec

import "strings"

// readProject adds what depends on the project and the request rather than on
// a spec, and so applies to unknown programs too.
func (r *run) readProject() {
	r.readTasks()
	r.readOwnCommand()
	r.readDatabaseAddresses()
	r.readSkippedHooks()
	r.noteContextChanges()
}

func (r *run) assigned() []string {
	if r.call.Assigned == nil {
		return nil
	}
	return r.call.Assigned()
}

// readBuildArguments covers the build tools whose spec gives their arguments
// no role. What follows "--" is for the program that was built.
func (r *run) readBuildArguments() {
	if !r.does(Builds) || r.does(Wraps) {
		return
	}
	if r.meaning.Operands == "" {
		operands := r.Operands
		if r.dashes >= 0 {
			operands = operands[:min(r.dashes, len(operands))]
		}
		r.assign(string(Project), operands...)
	}
}

// pointAt lists an argument that could be a path out of the directory.
func (r *run) pointAt(arg Arg) {
	absolute := strings.HasPrefix(arg.Text, "/") && !strings.HasPrefix(arg.Text, "//") // not a Bazel label
	if arg.known() && (absolute || strings.Contains("/"+arg.Text+"/", "/../")) {
		r.touch(arg, Project, false)
	}
}
