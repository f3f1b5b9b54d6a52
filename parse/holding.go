package parse

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/files/gitstate"
	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/text/glob"
	"github.com/guardexec/guardexec/parse/internal/disk"
)

// The bounds on looking at files. What lies past them is not known to be safe.
const (
	maxUnsaved  = 2000
	maxSearched = 50_000
	maxLosses   = 16
)

// A holding is what lies at or below some paths.
type holding struct {
	state State
	// files is what could be lost, with absolute names and no cause yet.
	files []Loss
	// partial is set when there may be more.
	partial bool
}

var statesByStake = []State{
	StateUnknown, StateAbsent, StateBuildOutput, StateLog, StateSession, StateCommitted, StateIgnored, StateUntracked, StateModified,
}

func stakeOf(s State) int { return slices.Index(statesByStake, s) }

func (s State) isWork() bool { return stakeOf(s) >= stakeOf(StateCommitted) }

func (h *holding) raise(state State) {
	if stakeOf(state) > stakeOf(h.state) {
		h.state = state
	}
}

func (h *holding) add(other holding) {
	h.raise(other.state)
	h.files, h.partial = append(slices.Clip(h.files), other.files...), h.partial || other.partial
}

// settled is the state of the whole, which is never harmless unless all was seen.
func (h *holding) settled() State {
	if h.partial && !h.state.isWork() {
		return StateUnknown
	}
	return h.state
}

// An inventory is what one analysis has learnt of the files on disk.
type inventory struct {
	view     *gitstate.View
	holdings map[string]holding
	searches map[string][]string
	searched int
}

func (a *analyzer) git() *gitstate.View {
	if a.inventory.view == nil {
		a.inventory = inventory{view: gitstate.New(), holdings: map[string]holding{}, searches: map[string][]string{}}
	}
	return a.inventory.view
}

func (i *inventory) close() {
	if i.view != nil {
		i.view.Close()
	}
}

// onDisk examines a file, or all below a directory.
func (a *analyzer) onDisk(root string) holding {
	view := a.git()
	h, seen := a.inventory.holdings[root]
	if !seen {
		if h = a.holdingOf(root, view.Unsaved(root, gitstate.Scope{Limit: maxUnsaved})); h.state != StateBuildOutput && a.madeBySession(root) {
			h = holding{state: StateSession}
		}
		a.inventory.holdings[root] = h
	}
	return h
}

func (a *analyzer) madeBySession(file string) bool { return a.opts.Made != nil && a.opts.Made(file) }

func (a *analyzer) holdingOf(root string, listing gitstate.Listing) holding {
	h := holding{partial: listing.Incomplete}
	if listing.Output > 0 {
		h.raise(StateBuildOutput)
	}
	for _, file := range listing.Files {
		state, kind := State(file.State), LossKind(gitstate.KindOf(file.Path))
		switch {
		case state != StateModified && kind == LossKind(gitstate.Log):
			state = StateLog
		case state != StateModified && a.madeBySession(file.Path):
			state = StateSession
		case kind == "" || kind == LossKind(gitstate.Log) || isEmptyFile(file.Path):
			kind = LossFile
		}
		if h.raise(state); state.isWork() {
			h.files = append(h.files, Loss{Name: file.Path, State: state, Kind: kind})
		}
	}
	for _, dir := range listing.Repositories {
		h.add(holding{state: StateUntracked, files: []Loss{{Name: dir, State: StateUntracked, Kind: LossRepository}}})
	}
	if listing.Committed > 0 {
		h.add(holding{state: StateCommitted, files: []Loss{{Name: root, State: StateCommitted, Kind: LossFile}}})
	}
	return h
}

func isEmptyFile(file string) bool {
	info, err := os.Lstat(file)
	return err == nil && (info.Size() == 0 || info.Mode()&fs.ModeSymlink != 0)
}

// isExamined leaves out what a sandbox shows otherwise than this process sees it.
func (r *run) isExamined(p Path) bool {
	return !r.isRemote() && (p.Zone == ZoneWorkspace || r.opts.Root == "" && (p.Zone == ZoneTemp || p.Zone == ZoneHome || p.Zone == ZoneOther))
}

// topOf returns the path itself, or the directory above a pattern's first wildcard.
func topOf(p Path) string {
	if isPatternPath(p) {
		return fixedPart(p.Path)
	}
	return p.Path
}

// isPatternPath tells a pattern from the matches that are listed beside it.
func isPatternPath(p Path) bool {
	return !p.Known || !p.Exists && !p.Created && strings.ContainsAny(p.Path, "*?[") && p.Glob
}

// filesAt returns the existing paths that p stands for, and whether that is all.
func (r *run) filesAt(p Path) (files []string, complete bool) {
	if isPatternPath(p) {
		// An unknown part within a name may hide slashes too, but seldom does, and a deep search is slow.
		deep := strings.Contains(p.Path, "**") || !p.Known && strings.HasSuffix(p.Path, "/*")
		files, complete = r.search(p.Path, deep)
		return files, complete && (deep || p.Known)
	}
	if p.Exists {
		files = []string{p.Path}
	}
	return files, true
}

// search finds what a pattern may match, in any letter case. In a deep search, a
// wildcard also spans directories. Nothing below a match is listed.
func (a *analyzer) search(pattern string, deep bool) (found []string, complete bool) {
	view, root := a.git(), fixedPart(pattern)
	if found, seen := a.inventory.searches[pattern]; seen {
		return found, true
	}
	lower, depth := strings.ToLower(pattern), strings.Count(pattern, "/")
	nearby, dotted := strings.ReplaceAll(lower, "**/", ""), a.globbing&dotglob != 0 || strings.HasPrefix(path.Base(pattern), ".")
	err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if a.inventory.searched++; err != nil || a.inventory.searched > maxSearched {
			return fs.ErrInvalid
		}
		name, level := strings.ToLower(file), strings.Count(file, "/")
		switch {
		case file == root:
			return nil
		case !deep && level == depth && !dotted && entry.Name()[0] == '.':
		case (deep || level == depth) && glob.Match(lower, name), level == depth-1 && deep && glob.Match(nearby, name):
			found = append(found, file)
		case !entry.IsDir(), !deep && level < depth:
			return nil
		case deep && !strings.HasSuffix(file, "/.git/objects") && view.State(file) != gitstate.BuildOutput:
			return nil
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	if complete = err == nil || a.disk.Stat(root).Kind == disk.Missing; complete {
		a.inventory.searches[pattern] = found
	}
	return found, complete
}

// held returns what a path holds by the time that the command runs. Directories
// are looked into only if tree is set.
func (r *run) held(p Path, tree bool) holding {
	return r.heldAfter(r.history().moves, p, tree)
}

func (r *run) heldAfter(moves []move, p Path, tree bool) (h holding) {
	if !r.isExamined(p) || isPatternPath(p) && p.Zone != ZoneWorkspace || !r.spend(1+len(moves)/16) {
		return holding{partial: true}
	}
	files, complete := r.filesAt(p)
	h.partial = !complete
	for _, file := range files {
		switch {
		case r.stat(file).Kind != disk.Directory || tree && p.Zone == ZoneWorkspace:
			h.add(r.onDisk(file))
		case tree || !p.Known:
			h.partial = true
		}
	}
	top := topOf(p)
	if made := r.fileAt(top); made != nil && made.created && r.stat(top).Kind == disk.Missing {
		h.raise(StateSession)
	} else if !isPatternPath(p) && !p.Exists {
		h.raise(StateAbsent)
	}
	for i, m := range moves {
		if m.to.Zone == ZoneUnknown || m.reaches(p) {
			moved := r.heldAfter(moves[:i], m.from, true)
			moved.partial = moved.partial || stakeOf(moved.state) <= stakeOf(StateAbsent)
			h.add(moved)
		}
	}
	return h
}

// A move is a file's change of place earlier in the request.
type move struct{ from, to Path }

// movedInto returns where the content of a tree has come from, through any number of moves.
func (r *run) movedInto(tree Path) []Path {
	reached := []Path{tree}
	for _, m := range slices.Backward(r.history().moves) {
		if r.spend(len(reached)/16) && slices.ContainsFunc(reached, m.reaches) {
			reached = append(reached, m.from)
		}
	}
	return reached[1:]
}

// reaches reports whether what was moved may now lie in p, or p in it.
func (m move) reaches(p Path) bool {
	top, to := topOf(p), fixedPart(m.to.Path)
	return realpath.Within(to, top) && m.mayLandIn(p) || realpath.Within(top, to) && m.from.IsDir
}

func (m move) mayLandIn(p Path) bool {
	return !isPatternPath(p) || m.from.IsDir || m.to.IsDir || isPatternPath(m.to) ||
		glob.Match(strings.ReplaceAll(p.Path, "**/", "*"), m.to.Path) || glob.Match(p.Path+"/*", m.to.Path)
}
