package spec

import (
	"path"
	"strings"
)

// transfer is one source of cp, mv or ln, and the name that it gets.
type transfer struct{ from, to Arg }

// transfers pairs each source with its destination, which lies inside the
// target if that is a directory.
func (r *run) transfers() []transfer {
	sources := r.Operands
	target, inside := r.value("--target-directory")
	if !inside {
		if len(sources) == 0 {
			return nil
		}
		if len(sources) == 1 {
			return r.loneTransfer(sources[0])
		}
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
		inside = !r.has("--no-target-directory") && (len(sources) > 1 || r.isDirectory(target))
	}
	pairs := make([]transfer, len(sources))
	for i, source := range sources {
		pairs[i] = transfer{source, target}
		if inside {
			pairs[i].to = entryOf(target, source, r.has("--parents", "--relative-names"))
		}
	}
	return pairs
}

func (r *run) loneTransfer(source Arg) []transfer {
	if source.Many {
		return []transfer{{source, source}}
	}
	return []transfer{{source, entryOf(literal("."), source, false)}}
}

func (r *run) isDirectory(arg Arg) bool {
	if strings.HasSuffix(arg.Text, "/") {
		return true
	}
	if !arg.known() {
		return false
	}
	_, isDir := r.call.Machine.Stat(arg.Text)
	return isDir
}

// entryOf returns the path that a source gets inside a directory.
func entryOf(dir, source Arg, wholePath bool) Arg {
	name := source.Text
	if !wholePath {
		name = path.Base(name)
	}
	if name == "." || name == ".." || name == "/" || strings.Contains(name, Hole) && dir.known() && !wholePath {
		return dir
	}
	return dir.with(strings.TrimSuffix(dir.Text, "/") + "/" + name)
}

func readCopy(r *run) {
	if r.has("--symbolic-link", "--link") {
		readLink(r)
		return
	}
	if mode, given := r.value("--mode"); given && isRiskyMode(mode.Text, false) || r.has("--owner", "--group") {
		r.add(ChangesPermissions)
	}
	recursive := r.has("--recursive", "--archive")
	for _, t := range r.transfers() {
		r.touch(t.from, Reads, recursive)
		r.Paths = append(r.Paths, PathUse{Arg: t.to, Role: Writes, Recursive: recursive, CopyOf: &t.from})
	}
}

// readMove lists the source as written, not deleted: its content lives on.
func readMove(r *run) {
	for _, t := range r.transfers() {
		if t.to.Text == "/dev/null" {
			r.touch(t.from, Deletes, true)
		}
		tree := r.isDirectory(t.from)
		r.touch(t.from, Reads, tree)
		r.touch(t.from, Writes, tree)
		r.Paths = append(r.Paths, PathUse{Arg: t.to, Role: Writes, Recursive: tree, CopyOf: &t.from})
	}
}

func readLink(r *run) {
	symbolic := r.has("--symbolic", "--symbolic-link")
	for _, t := range r.transfers() {
		use := PathUse{Arg: t.to, Role: Writes}
		if target := t.from; symbolic {
			if abs, known := r.call.Machine.Abs(target.Text); known && r.has("--relative") {
				target.Text = abs
			}
			use.LinkTo = &target
		} else {
			// Whoever holds a hard link can read and change the original.
			r.touch(target, Reads, false)
			r.touch(target, Writes, false)
			use.CopyOf = &target
		}
		r.Paths = append(r.Paths, use)
	}
}

func readDd(r *run) {
	for _, arg := range r.Operands {
		switch key, value, _ := strings.Cut(arg.Text, "="); {
		case key == "if":
			r.touch(arg.with(value), Reads, false)
		case key == "of":
			r.touch(arg.with(value), Writes, false)
		case strings.Contains(key, Hole):
			r.unknown("argument", arg, "it could name the file to write")
		}
		if arg.Many && !arg.NotFlag {
			r.unknown("argument", arg, "it could name the file to write")
		}
	}
}

// readMktemp lists the file that mktemp makes in a directory given by a flag.
func readMktemp(r *run) {
	if dir, given := r.value("-p", "--tmpdir"); given {
		template := literal("tmp.XXXXXXXXXX")
		if len(r.Operands) > 0 {
			template = r.Operands[0]
		}
		r.touch(entryOf(dir, template, true), Writes, false)
	}
}
