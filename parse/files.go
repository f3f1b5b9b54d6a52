package parse

import (
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/text/glob"
	"github.com/guardexec/guardexec/parse/internal/disk"
	"github.com/guardexec/guardexec/parse/internal/table"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// A file is what the request may have done to a path so far. Pipes are files
// too, under names that start with pipePrefix.
type file struct {
	// contents lists the texts that the request may have put there.
	contents []value.Value
	// copies lists the files on disk whose content it may have been given.
	copies []string
	links  []value.Value
	taint  value.Taint
	// original is set when what is on disk may still be there.
	original bool
	// edited is set when a program has changed the content in an unknown way.
	edited bool
	// tree is set when the same goes for everything below the path.
	tree bool
	// relayed is set when the change may carry text from earlier commands, as
	// dd and tar can, unlike a compiler.
	relayed   bool
	created   bool
	mayBeGone bool
	// isDir is set when the path is certain to be a directory.
	isDir bool
	// seenMissing is set where a test has shown that the file is not there.
	seenMissing bool
}

type fileTable = table.Table[file]

const pipePrefix = "|"

func untouched() *file { return &file{original: true} }

// merge returns f itself if it already covers g.
func (f *file) merge(g *file, keep int) *file {
	merged := file{
		contents: mergeValues("…", f.contents, g.contents, keep),
		links:    mergeValues("…", f.links, g.links, keep),
		copies:   addNew(f.copies, g.copies...),
		taint:    f.taint.Union(g.taint),
		original: f.original || g.original, edited: f.edited || g.edited, tree: f.tree || g.tree, relayed: f.relayed || g.relayed,
		created: f.created || g.created, mayBeGone: f.mayBeGone || g.mayBeGone, isDir: f.isDir && g.isDir,
		seenMissing: f.seenMissing && g.seenMissing,
	}
	if slices.EqualFunc(merged.contents, f.contents, value.Value.Equal) && slices.EqualFunc(merged.links, f.links, value.Value.Equal) &&
		len(merged.copies) == len(f.copies) && len(merged.taint) == len(f.taint) && merged.flags() == f.flags() {
		return f
	}
	return &merged
}

func (f *file) flags() [8]bool {
	return [8]bool{f.original, f.edited, f.tree, f.relayed, f.created, f.mayBeGone, f.isDir, f.seenMissing}
}

func (a *analyzer) mergeFiles(x, y fileTable, keep int) fileTable {
	merged := x
	x.Differences(y, func(name string, mine, theirs *file) {
		a.spend(1)
		switch {
		case mine != nil && theirs != nil:
			mine = mine.merge(theirs, keep)
		case strings.HasPrefix(name, pipePrefix) && mine == nil:
			mine = theirs
		case strings.HasPrefix(name, pipePrefix):
		case mine == nil:
			mine = untouched().merge(theirs, maxAlternatives)
		default:
			mine = mine.merge(untouched(), keep)
		}
		merged = merged.With(name, mine)
	})
	return merged
}

// fileKey keeps the files of different machines apart.
func (r *run) fileKey(resolved string) string {
	if r.remote != "" {
		return r.remote + ":" + resolved
	}
	return resolved
}

func (r *run) fileAt(resolved string) *file {
	if r.files.Empty() {
		return nil
	}
	return r.files.Get(r.fileKey(resolved))
}

// change edits a copy of the entry under a key.
func (r *run) change(key string, edit func(*file)) {
	f := *untouched()
	if old := r.files.Get(key); old != nil {
		f = *old
	}
	edit(&f)
	r.files = r.files.With(key, &f)
}

// written records that a path gets new content.
func (c *command) written(p Path, edit func(*file)) {
	if p.Zone == ZoneStream {
		return
	}
	if c.racing[c.fileKey(p.Path)] && !c.src.indirect {
		c.notFollowed(c.at, "this changes a script that may still be running; write the script first, then run it")
	}
	c.change(c.fileKey(p.Path), func(f *file) {
		f.created = true
		edit(f)
	})
	if (!p.Known || p.Glob && !p.Exists) && c.spend(len(c.vagueWrites)/16) {
		c.vagueWrites = addNew(c.vagueWrites, c.fileKey(p.Path))
	}
}

// fixedPart returns the directory above a path's first wildcard.
func fixedPart(pattern string) string {
	if i := strings.IndexAny(pattern, "*?["); i >= 0 {
		return path.Join("/", path.Dir(pattern[:i+1]))
	}
	return pattern
}

// A content is all that a file may hold when a command reads it.
type content struct {
	// texts were put there by the request.
	texts []value.Value
	// onDisk lists the existing files whose present content it may have.
	onDisk []string
	taint  value.Taint
	// edited is set when a program has changed the content in an unknown way.
	edited, relayed bool
}

// contentOf returns what a resolved path may hold.
func (r *run) contentOf(resolved string) content {
	if fd, ok := descriptorIn(resolved); ok {
		texts, taint := r.input(fd)
		return content{texts: texts, taint: taint}
	}
	var c content
	f := r.fileAt(resolved)
	if f == nil {
		f = untouched()
	}
	c.texts, c.onDisk, c.edited, c.relayed = f.contents, f.copies, f.edited, f.relayed
	c.taint = f.taint.Union(value.TaintOf(f.contents))
	if f.original && r.remote == "" && r.disk.Kind(resolved) != disk.Missing {
		c.onDisk = addNew(c.onDisk, resolved)
	}
	// A file whose name was not certain may be this one.
	for _, pattern := range r.vagueWrites {
		if g := r.files.Get(pattern); r.spend(1) && g != nil && g != f && glob.Match(pattern, r.fileKey(resolved)) {
			c.texts, c.onDisk = mergeValues("…", c.texts, g.contents, maxAlternatives), addNew(c.onDisk, g.copies...)
			c.taint, c.edited = c.taint.Union(g.taint).Union(value.TaintOf(g.contents)), c.edited || g.edited
		}
	}
	for dir := resolved; dir != "/" && path.IsAbs(dir) && !r.files.Empty(); {
		dir = path.Dir(dir)
		if above := r.fileAt(dir); above != nil && above.tree {
			r.addFromTree(&c, above, resolved[len(dir):])
		}
	}
	return c
}

// addFromTree adds what a file may have got when a directory above was written.
func (r *run) addFromTree(c *content, tree *file, below string) {
	c.taint = c.taint.Union(tree.taint)
	if tree.relayed {
		c.edited, c.relayed = true, true
	}
	for _, source := range tree.copies {
		copied := path.Join(source, below)
		if r.stat(copied).Kind != disk.Missing {
			c.onDisk = addNew(c.onDisk, copied)
		}
		if made := r.fileAt(copied); made != nil {
			c.texts = mergeValues("…", c.texts, made.contents, maxAlternatives)
			c.taint = c.taint.Union(value.TaintOf(made.contents))
		}
	}
}

// taintOf returns the sources of what the request has put at or below a path.
func (r *run) taintOf(p Path) value.Taint {
	if _, isDescriptor := descriptorIn(p.Path); r.files.Empty() && !isDescriptor {
		return nil
	}
	taint := r.contentOf(p.Path).taint
	if p.Recursive || !p.Known {
		dir := r.fileKey(fixedPart(p.Path))
		r.files.Each(func(name string, f *file) {
			if r.spend(1) && realpath.Within(name, dir) {
				taint = taint.Union(f.taint).Union(value.TaintOf(f.contents))
			}
		})
	}
	return taint
}

// textsOf returns the texts that a file may hold, reading the disk.
func (r *run) textsOf(c content, source string) []value.Value {
	texts := slices.Clone(c.texts)
	for _, name := range c.onDisk {
		if read := r.disk.Read(name); read.Whole && r.spendOn(read.Text) {
			texts = append(texts, fromBytes(read.Text))
		} else {
			c.edited = true
		}
	}
	if c.edited || len(texts) == 0 {
		texts = append(texts, value.Unknown(source, value.Any))
	}
	for i := range texts {
		texts[i] = texts[i].With(c.taint)
	}
	return texts
}

// isDirectory reports whether a resolved path is certain to be a directory
// that can be entered.
func (r *run) isDirectory(resolved string) bool {
	for dir := resolved; dir != "/" && !r.files.Empty(); dir = path.Dir(dir) {
		if f := r.fileAt(dir); f != nil && f.mayBeGone {
			return false
		} else if f != nil && f.isDir && dir == resolved {
			return true
		}
	}
	return r.remote == "" && r.disk.CanEnter(resolved)
}

// removed records that a path, and all below it, may be gone.
func (r *run) removed(p Path) {
	key := r.fileKey(p.Path)
	if !p.Known {
		key = r.fileKey(fixedPart(p.Path))
	}
	r.change(key, func(f *file) { f.mayBeGone, f.isDir = true, false })
}

// madeDirectory records a mkdir, which is trusted to work unless something on
// the way is not a directory.
func (r *run) madeDirectory(resolved string, withParents bool) {
	if !path.IsAbs(resolved) || r.isDirectory(resolved) {
		return
	}
	parent := path.Dir(resolved)
	if withParents && parent != resolved {
		r.madeDirectory(parent, true)
	}
	kind, made := r.stat(resolved).Kind, r.fileAt(resolved)
	free := (kind == disk.Missing || kind == disk.Directory && made != nil) &&
		(made == nil || len(made.contents)+len(made.links)+len(made.copies) == 0 && !made.edited)
	certain := free && r.isDirectory(parent)
	r.change(r.fileKey(resolved), func(f *file) {
		f.created, f.isDir, f.mayBeGone = true, certain, f.mayBeGone && !certain
	})
}
