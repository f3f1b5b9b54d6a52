package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// A touch is a path that the command changes.
type touch struct {
	use   spec.PathUse
	paths []Path
}

func (in *invocation) listPaths() []touch {
	var touched []touch
	in.readArgs = nil
	if len(in.reading.Paths) > maxRemembered {
		in.Reads = slices.Grow(in.Reads, len(in.reading.Paths))
	}
	for _, use := range in.reading.Paths {
		if use.Role == spec.Lists {
			continue
		}
		paths := in.pathsOf(use)
		if use.Role == spec.Writes || use.Role == spec.Deletes {
			in.weigh(use, paths)
		}
		switch use.Role {
		case spec.Writes:
			in.Writes, touched = append(in.Writes, paths...), append(touched, touch{use, paths})
		case spec.Project:
			in.Writes = append(in.Writes, slices.DeleteFunc(paths, func(p Path) bool { return !isForeignProject(p) })...)
		case spec.Deletes:
			in.Deletes, touched = append(in.Deletes, paths...), append(touched, touch{use, paths})
		default:
			in.Reads = append(in.Reads, paths...)
			in.noteReads(paths, use.Role == spec.Input)
		}
	}
	return touched
}

// isForeignProject tells someone else's files from the other things that a build
// tool's argument can be: a toolchain, a pattern such as /^Test/, a URL's path.
func isForeignProject(p Path) bool {
	switch p.Zone {
	case ZoneHome, ZoneGuard:
		return true
	case ZoneOther:
		return p.Exists
	case ZoneSystem:
		return p.IsDir && !strings.HasPrefix(p.Path, "/usr/") && !strings.HasPrefix(p.Path, "/opt/")
	default:
		return false
	}
}

func (in *invocation) noteReads(paths []Path, bind bool) {
	for _, p := range paths {
		in.taint = in.taint.Union(in.taintOf(p))
		if in.forks > 0 {
			in.opened = append(in.opened, in.fileKey(p.Path))
		}
		if bind {
			in.bindPath(p, FileInput)
		}
	}
}

func (r *run) bindPath(p Path, role FileRole) {
	if p.Known && (!p.Glob || p.Exists) && !r.isRemote() && p.Zone != ZoneStream && p.Zone != ZoneDevice {
		r.bind(File{Path: p.Path, Role: role})
	}
}

func (in *invocation) pathsOf(use spec.PathUse) []Path {
	v := in.recall(use.Arg)
	// An empty argument names nothing, whereas an empty path would be the directory.
	if v.Is("") {
		return nil
	}
	// Deleting, replacing or moving a link leaves its target alone.
	followLast := use.Role != spec.Deletes && use.LinkTo == nil && (in.reading.Edit != spec.EditMove || use.CopyOf != nil)
	var paths []Path
	if len(use.Named) == 0 {
		paths = in.paths(v, followLast)
	} else {
		for _, item := range in.below([]spec.Arg{use.Arg}, use.Named) {
			paths = append(paths, in.paths(item, followLast)...)
		}
	}
	if use.Role == spec.Deletes && v.Has(value.Empty) && !v.Has(value.Wild) {
		if emptied := v.WithoutEmpty(); emptied.Text != "" {
			paths = append(paths, in.locate(emptied, followLast))
		}
	}
	if use.Role == spec.Deletes && use.Recursive {
		paths = append(paths, in.movedTo(paths)...)
	}
	for i := range paths {
		paths[i].Recursive, paths[i].Glob = use.Recursive, paths[i].Glob || use.Wildcard
	}
	return paths
}

// movedTo returns what the request has moved to these paths, and loses with them.
func (in *invocation) movedTo(paths []Path) []Path {
	var sources []Path
	add := func(source Path) {
		if !slices.ContainsFunc(sources, func(known Path) bool { return known.Path == source.Path }) {
			sources = append(sources, source)
		}
	}
	for _, p := range paths {
		if f := in.fileAt(p.Path); f != nil {
			for _, name := range f.copies {
				if source := in.fileAt(name); source != nil && source.mayBeGone {
					add(in.locate(value.Of(name), false))
				}
			}
		}
		// In the workspace, a path's own state tells what has been moved into it.
		if p.Zone != ZoneWorkspace && !in.isRemote() {
			for _, source := range in.movedInto(p) {
				add(source)
			}
		}
	}
	return sources
}

// changeFiles records what later commands will find.
func (in *invocation) changeFiles(touched []touch) {
	if in.opts.Executable != "" && len(touched) > maxRemembered {
		return // the gate judges each later command on the files as they then are
	}
	for _, name := range in.reading.Outdates {
		if resolved, known := in.Abs(name); known {
			in.outdated = mark(in.outdated, resolved)
		}
	}
	for _, t := range touched {
		for _, p := range t.paths[:min(len(t.paths), maxRemembered)] {
			switch {
			case t.use.Role == spec.Deletes:
				in.removed(p)
			case t.use.LinkTo != nil:
				in.written(p, in.linking(in.recall(*t.use.LinkTo)))
			case t.use.CopyOf != nil:
				in.written(p, in.copying(in.recall(*t.use.CopyOf), p))
			default:
				in.edited(p)
			}
		}
	}
}

// maxRemembered bounds the matches of one pattern whose changes are tracked
// one by one. The pattern's directory stands for the rest.
const maxRemembered = 64

func (in *invocation) edited(p Path) {
	switch in.reading.Edit {
	case spec.EditDirectory:
		if p.Known && !p.Glob && in.hasOnlyFlags("--parents", "--verbose") {
			in.madeDirectory(p.Path, in.hasFlag("--parents"))
			return
		}
		in.written(p, func(*file) {})
	case spec.EditMove:
		in.removed(p)
	case spec.EditPermissions:
		in.protected = true
		if p.IsDir {
			in.removed(p) // as good as gone to cd
		}
	case spec.EditPipe:
		in.fifos = mark(in.fifos, in.fileKey(p.Path))
		in.written(p, func(f *file) { f.edited = true })
	case spec.EditCreate:
		in.written(p, func(*file) {})
	case spec.EditInput:
		texts, _ := in.input(0)
		if fd, ok := descriptorIn(p.Path); ok {
			in.emit(fd, texts...)
		} else if p.Zone != ZoneStream {
			in.written(p, in.opening(p, in.hasFlag("--append")))
			in.appendTo(in.fileKey(p.Path), texts, false)
		}
	default:
		taint, relays := in.outputTaint(), !in.does(spec.Builds) && (len(in.taint) > 0 || in.stream(0).kind == StdinHeredoc)
		if fd, ok := descriptorIn(p.Path); ok {
			in.emit(fd, value.Unknown("$("+in.Text+")", value.Any).With(taint))
		}
		in.written(p, func(f *file) {
			f.edited, f.tree, f.taint = true, f.tree || p.Recursive || p.IsDir || !p.Exists, f.taint.Union(taint)
			f.relayed = f.relayed || relays
		})
	}
}

func (in *invocation) linking(target value.Value) func(*file) {
	target.Many = false
	return func(f *file) {
		f.links = mergeValues("…", f.links, []value.Value{target}, maxAlternatives)
	}
}

// copying returns what becomes of a file that gets the content of source.
func (in *invocation) copying(source value.Value, to Path) func(*file) {
	from := in.locate(source, true)
	held, taint := in.contentOf(from.Path), in.outputTaint()
	// A link that is moved, or copied as such, is a link in its new place.
	var links []value.Value
	if own := in.locate(source, false); own.Path != from.Path && (in.Program != "cp" || len(in.Flags) > 0) {
		links = append(links, value.Of(from.Path))
		if target, isLink := in.linkAt(own.Path); isLink {
			links = append(links, target)
		}
	}
	if from.Created && to.Recursive {
		held.onDisk = addNew(held.onDisk, from.Path)
	}
	return func(f *file) {
		f.contents = mergeValues("…", f.contents, held.texts, maxAlternatives)
		f.links = mergeValues("…", f.links, links, maxAlternatives)
		f.copies, f.taint = addNew(f.copies, held.onDisk...), f.taint.Union(taint).Union(held.taint)
		f.edited = f.edited || held.edited || !from.Known || from.Glob || len(held.texts)+len(held.onDisk) == 0
		f.tree, f.relayed = f.tree || to.Recursive, f.relayed || held.relayed
	}
}
