package parse

import (
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/reader/code"
	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// checkImports makes sure that each module is what it was taken for, now that the code's own writes are recorded.
func (s *snippet) checkImports(footprint code.Footprint) {
	if footprint.RunsProject {
		s.addEffects(spec.Builds)
	}
	for _, module := range s.modules {
		if !s.isProject(module, footprint.Search) {
			s.doubts("the module " + module + ", which the request changes")
		}
	}
	// The interpreter has sys built in.
	imports := slices.DeleteFunc(footprint.Imports, func(module string) bool { return module == "sys" })
	if s.Code.Language != "python" || len(imports) == 0 {
		return
	}
	if s.isRemote() {
		// Another machine's directory cannot be examined, so the code may run whatever lies there.
		if !s.hasFlag("-I", "-P") {
			s.addEffects(spec.Builds)
		}
		return
	}
	// Modules import others, so a stand-in for any of them would do.
	usesPackages := slices.ContainsFunc(imports, s.language.IsPackage)
	for _, dir := range s.searchPath(footprint.Search) {
		names, complete := s.entriesOf(dir)
		if !complete {
			s.doubts("modules in " + dir.Text + ", which cannot be examined")
		}
		for _, name := range names {
			module, _, _ := strings.Cut(name, ".")
			if (s.language.IsStandard(module) || usesPackages && s.language.IsPackage(module)) && s.isPythonModule(dir.Path, name) {
				s.doubts(name + ", which would be loaded in place of the module " + module)
			}
		}
	}
}

// searchPath returns the directories in which Python seeks modules before its own.
func (s *snippet) searchPath(added []string) (dirs []Path) {
	var names []value.Value
	if !s.hasFlag("-I", "-P") {
		names = append(names, value.Of("."))
	}
	if search, _, set := s.invocation.setting("PYTHONPATH"); set && !s.hasFlag("-I", "-E") {
		if inherited, _ := s.getenv("PYTHONPATH"); search.Text == value.Mark && search.Holes[0].Inherited {
			search = value.Of(inherited)
		}
		names = append(names, search.Split(":")...)
	}
	for _, dir := range added {
		names = append(names, fromHoles(dir))
	}
	for _, name := range names {
		dirs = append(dirs, s.locate(name, true))
	}
	return dirs
}

// entriesOf lists a directory with what the request has put there, and reports whether that is all.
func (s *snippet) entriesOf(dir Path) (names []string, complete bool) {
	// Python also imports from archives.
	if !dir.Known || dir.Glob || !dir.IsDir && (dir.Exists || dir.Created && s.isChanged(dir.Path)) {
		return nil, false
	}
	if complete = true; dir.Exists {
		names, complete = s.disk.List(dir.Path)
	}
	names = slices.Clone(names)
	s.files.Each(func(name string, f *file) {
		complete = complete && (!realpath.Within(dir.Path, name) || len(f.copies) == 0)
		if rest, below := strings.CutPrefix(name, dir.Path+"/"); below && s.spend(1) {
			entry, _, _ := strings.Cut(rest, "/")
			names = append(names, entry)
			complete = complete && (!strings.ContainsAny(entry, "*?[") || !isPythonFile(entry) && !strings.HasSuffix(rest, "*"))
		}
	})
	// An archive may have brought anything.
	probe := s.contentOf(dir.Path + "/json.py")
	return names, complete && !probe.edited
}

func isPythonFile(name string) bool {
	return slices.Contains([]string{".py", ".pyc", ".so"}, path.Ext(name))
}

func (s *snippet) isPythonModule(dir, name string) bool {
	return isPythonFile(name) || !strings.Contains(name, ".") && slices.ContainsFunc([]string{"/__init__.py", "/__init__.pyc"}, func(start string) bool {
		exists, _ := s.Stat(dir + "/" + name + start)
		return exists || s.contentOf(dir+"/"+name+start).edited
	})
}

// isProject reports whether a module is code of the workspace or temp, as it was before the request.
func (s *snippet) isProject(module string, search []string) bool {
	if s.isRemote() {
		return false
	}
	if s.Code.Language == "javascript" {
		return strings.IndexAny(module, "./") == 0 && !strings.Contains(module, "node_modules") &&
			s.isOwnCode(module, "", ".js", ".ts", ".tsx", ".mjs", ".cjs")
	}
	file := strings.ReplaceAll(module, ".", "/")
	top, _, _ := strings.Cut(file, "/")
	// A project that is installed for development is often found below src.
	for _, dir := range s.searchPath(append(slices.Clip(search), "src")) {
		if !dir.Known || s.isChanged(dir.Path+"/"+top) || s.isChanged(dir.Path+"/"+top+".py") {
			return false
		}
		// A bare directory would lose to an installed package of its name.
		if s.isOwnCode(dir.Path+"/"+top, ".py", "/__init__.py") || s.isOwnCode(dir.Path+"/"+file, ".py", "/__init__.py") ||
			slices.Contains([]string{"src", "scripts", "app", "lib"}, module) && s.isOwnCode(dir.Path+"/"+top, "") {
			return true
		}
	}
	return false
}

// isOwnCode reports whether a name with one of the endings is the project's, and the request has changed none.
func (s *snippet) isOwnCode(name string, endings ...string) (found bool) {
	for _, ending := range endings {
		p := s.locate(value.Of(name+ending), true)
		if s.isChanged(p.Path) {
			return false
		}
		found = found || p.Exists && (p.Zone == ZoneWorkspace || p.Zone == ZoneTemp) && !strings.Contains(p.Path, "/site-packages/")
	}
	return found
}

// isChanged reports whether the request has written anything at or below a path.
func (s *snippet) isChanged(resolved string) bool {
	held := s.contentOf(resolved)
	changed := held.edited || len(held.texts)+len(held.taint) > 0
	s.files.Each(func(name string, f *file) {
		changed = changed || s.spend(1) && realpath.Within(name, resolved) && (f.edited || len(f.contents)+len(f.copies)+len(f.links) > 0)
	})
	return changed
}
