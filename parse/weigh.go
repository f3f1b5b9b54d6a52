package parse

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/files/gitstate"
	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/disk"
)

// A history is what may have run so far, on any path through the request.
type history struct {
	steps []*Command
	moves []move
	// stashed counts the request's own entries on top of the stash, and
	// stashedAt is the number of steps at the latest.
	stashed, stashedAt int
}

// history keeps bash's reading of the request apart from zsh's.
func (a *analyzer) history() *history {
	if a.asZsh {
		return &a.histories[1]
	}
	return &a.histories[0]
}

// A truncation is a file that was emptied for a command's output, before step.
type truncation struct {
	file Path
	step int
}

// lose lists what a holding loses.
func (c *command) lose(h holding, cause LossCause, through string) {
	for _, loss := range h.files {
		loss.Cause, loss.Through = cause, through
		c.Losses = append(c.Losses, loss)
	}
}

// weighOutput examines the files that a redirect or tee opens.
func (c *command) weighOutput(paths []Path, appends bool) {
	for i, p := range paths {
		if !c.isExamined(p) {
			continue
		}
		if p.Known {
			h := c.held(p, false)
			if paths[i].State = h.settled(); !appends {
				c.replace(p, h)
			}
		}
		if !appends {
			c.truncated = append(c.truncated, truncation{paths[i], len(c.history().steps)})
		}
	}
}

func (c *command) replace(p Path, h holding) {
	if made := c.fileAt(p.Path); p.Known && p.Zone == ZoneWorkspace && (made == nil || !made.seenMissing) {
		c.lose(c.withoutCopied(h, p), CauseReplaced, p.Path)
	}
}

// withoutCopied leaves out a file that the request has copied or moved to safety.
func (c *command) withoutCopied(h holding, doomed Path) holding {
	if len(h.files) != 1 {
		return h
	}
	name := h.files[0].Name
	c.files.Each(func(copied string, f *file) {
		if c.spend(1) && !f.mayBeGone && slices.Contains(f.copies, name) && !realpath.Within(copied, fixedPart(doomed.Path)) {
			h.files = nil
		}
	})
	return h
}

// weigh examines the paths that one argument has a program write or delete.
func (in *invocation) weigh(use spec.PathUse, paths []Path) {
	if in.reading.Edit == spec.EditInput {
		in.weighOutput(paths, in.hasFlag("--append"))
		return
	}
	clears := in.reading.Edit == spec.EditClear
	for i, p := range paths {
		if !in.isExamined(p) || use.Role == spec.Writes && !p.Known && in.reading.Edit != spec.EditEmpty {
			continue
		}
		// What find hands over may be any file below, whatever is done with it.
		h := in.held(p, clears || use.Role == spec.Deletes && (use.Recursive || !p.Known && strings.HasSuffix(p.Path, "/*")))
		switch paths[i].State = h.settled(); {
		case p.Zone != ZoneWorkspace:
		case use.Role == spec.Deletes && !in.readsToo(use):
			in.lose(in.withoutCopied(h, p), CauseDeleted, p.Path)
		case clears:
			in.lose(h, CauseCleared, p.Path)
		case in.reading.Edit == spec.EditEmpty:
			in.lose(h, CauseEmptied, p.Path)
		case use.Role == spec.Writes && in.replaces(use):
			if p.IsDir && use.CopyOf != nil && in.reading.Edit != spec.EditMove {
				h = in.overlaid(p, in.locate(in.recall(*use.CopyOf), true))
			}
			in.replace(p, h)
		}
	}
	if use.Role == spec.Writes && len(paths) > 0 && !in.isRemote() {
		in.weighMove(use, paths[0])
		in.weighBulkEdit(use, paths[0])
	}
}

// overlaid returns the files in a directory that a copy of another's content would replace.
func (in *invocation) overlaid(dir, source Path) (h holding) {
	if !source.Known || !source.IsDir || source.Path == dir.Path {
		return h
	}
	for _, loss := range in.held(dir, true).files {
		below, inside := strings.CutPrefix(loss.Name, dir.Path+"/")
		if inside && gitstate.IsIrreplaceable(below) && in.stat(source.Path+"/"+below).Kind != disk.Missing {
			h.files = append(h.files, loss)
		}
	}
	return h
}

// readsToo tells an edit or a conversion of a file from its destruction.
func (in *invocation) readsToo(use spec.PathUse) bool {
	if in.readArgs == nil {
		in.readArgs = map[spec.Arg]bool{}
		for _, other := range in.reading.Paths {
			if other.Role == spec.Reads || other.Role == spec.Input {
				in.readArgs[other.Arg] = true
			}
		}
	}
	return in.readArgs[use.Arg] && in.reading.Edit != spec.EditMove
}

func (in *invocation) replaces(use spec.PathUse) bool {
	switch {
	case use.LinkTo != nil:
		return in.hasFlag("--force") && !in.keepsDestination()
	case use.CopyOf != nil:
		return !in.keepsDestination()
	}
	return in.reading.Edit == "" && (in.does(spec.Edits) || in.does(spec.Downloads)) && !in.readsToo(use) && !in.hasFlag("--append")
}

func (in *invocation) keepsDestination() bool {
	return in.hasFlag("--backup", "-b", "--suffix") || slices.Contains(in.Args, "--update=none") ||
		in.hasFlag("-n", "--no-clobber") && !in.hasFlag("--force")
}

// weighMove notes a move, and finds the files that it would put in one place.
func (in *invocation) weighMove(use spec.PathUse, to Path) {
	if in.reading.Edit != spec.EditMove || use.CopyOf == nil {
		return
	}
	source := in.recall(*use.CopyOf)
	from, past := in.locate(source, false), in.history()
	defer func() { past.moves = append(past.moves, move{from, to}) }()
	if in.keepsDestination() || !to.Known || to.Zone == ZoneStream {
		return
	}
	repeats := in.loop != nil || slices.ContainsFunc(in.Wrappers, func(name string) bool {
		return name == "find" || name == "xargs" || name == "parallel" || name == "fd"
	})
	switch made := in.fileAt(to.Path); {
	case isPatternPath(from) && from.Zone == ZoneWorkspace:
		intoDirectory := to.IsDir || isPatternPath(to)
		if !intoDirectory && (source.Many || !repeats || strings.HasSuffix(to.Text, "/")) || isPatternPath(to) && path.Base(to.Path) != path.Base(from.Path) {
			return
		}
		files, _ := in.filesAt(from)
		seen := map[string]string{}
		for _, file := range files {
			name := ""
			if intoDirectory {
				name = path.Base(file)
			}
			if h := in.onDisk(file); in.stat(file).Kind == disk.Directory && !from.Known && !intoDirectory && len(h.files) > 1 {
				in.lose(h, CauseCollision, to.Path)
			} else if earlier := seen[name]; earlier != "" && in.stat(file).Kind != disk.Directory {
				in.lose(in.onDisk(earlier), CauseCollision, to.Path)
			}
			if in.stat(file).Kind != disk.Directory {
				seen[name] = file
			}
		}
	case made != nil && !made.mayBeGone && !to.IsDir:
		for _, m := range past.moves {
			if m.to.Path == to.Path && m.from.Path != from.Path && !m.from.IsDir && slices.Contains(made.copies, m.from.Path) && in.isExamined(m.from) {
				in.lose(in.onDisk(m.from.Path), CauseCollision, to.Path)
			}
		}
	}
}

// settleCollisions forgets those of a move whose destination changes from round to
// round of a loop, since the first round is followed with its counter still known.
func settleCollisions(commands []*Command) {
	collides := func(loss Loss) bool { return loss.Cause == CauseCollision }
	for _, c := range commands {
		if len(c.Operands) > 0 && slices.ContainsFunc(c.Losses, collides) && slices.ContainsFunc(commands, func(other *Command) bool {
			return other.Span == c.Span && other.Text == c.Text && len(other.Operands) == len(c.Operands) &&
				other.Operands[0] == c.Operands[0] && !slices.Equal(other.Operands, c.Operands)
		}) {
			c.Losses = slices.DeleteFunc(c.Losses, collides)
		}
	}
}

// settleLosses ends the weighing of a command, and adds it to the history.
func (c *command) settleLosses() {
	past := c.history()
	for _, t := range c.truncated {
		reads := func(step *Command) bool { return readsFile(step, t.file) }
		if t.file.Zone == ZoneWorkspace && (!t.file.Known || t.file.State.isWork() && !isEmptyFile(t.file.Path)) &&
			(reads(c.Command) || slices.ContainsFunc(c.upstream, reads) || slices.ContainsFunc(past.steps[t.step:], reads)) {
			c.lose(c.held(t.file, false), CauseEmptied, t.file.Path)
		}
	}
	past.steps = append(past.steps, c.Command)
	// Rules turn on causes and kinds, so the list keeps some of each.
	slices.SortStableFunc(c.Losses, func(x, y Loss) int { return cmp.Compare(stakeOf(y.State), stakeOf(x.State)) })
	kept, counts := []Loss{}, map[Loss]int{}
	for _, loss := range c.Losses {
		sort := loss
		sort.Name, loss.Name = "", c.shortName(loss.Name)
		if counts[sort] < maxLosses && (counts[sort] == 0 || len(kept) < maxLosses) && !slices.Contains(kept, loss) {
			kept = append(kept, loss)
			counts[sort]++
		}
	}
	c.Losses = kept
}

func (c *command) shortName(file string) string {
	if len(c.opts.Workspace) > 0 && realpath.Within(file, c.opts.Workspace[0]) {
		return relativeTo(file, c.opts.Workspace[0])
	}
	return file
}

// readsFile reports whether a command is given that very file. Git reads its own copy.
func readsFile(c *Command, file Path) bool {
	same := func(p Path) bool { return p.Path == file.Path && (!p.Glob && !file.Glob || p.Text == file.Text) }
	// No spec says which arguments a formatter or a script reads.
	opaque := !c.Known || c.Code.Source != CodeNone || slices.Contains(c.Effects, string(spec.Builds))
	names := func(arg string) bool { return arg == file.Path || path.Join(c.Dir.Path, arg) == file.Path }
	return c.Program != "git" && (slices.ContainsFunc(c.Reads, same) || same(c.Code.File) || opaque && slices.ContainsFunc(c.Args, names))
}
