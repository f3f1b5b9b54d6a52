package undo

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/files/gitstate"
	"github.com/guardexec/guardexec/policy"
)

const (
	// maxFiles bounds the files that one snapshot holds copies of.
	maxFiles = 20_000
	// Committed files are copied too while they are this few and small, and otherwise left with git.
	fewFiles, fewBytes = 64, 1 << 20
	// patience is how long files that nobody named are copied for. A hook has 14 seconds in all.
	patience = 5 * time.Second
	// A folder with more than crowdSize files to copy, such as a data set, comes last and gets less time.
	crowdSize, crowdPatience = 1000, time.Second
	// reserve is the disk space that is left for the audit log.
	reserve = 256 << 10
	// copiers overlap their waits for the disk.
	copiers = 8
)

// A survey is one look at the disk. It walks, chooses what to copy, and copies.
type survey struct {
	Store
	plan  plan
	git   *gitstate.View
	state name
	began time.Time
	// ended is set for the look after a request, which copies only what has changed.
	ended bool
	// discreet is set after a command with secrets, whose values must not reach the store through what it wrote.
	discreet bool
	// uncopied gives by inode the files that an undo had no copy of. Moving one back is no reason to make one.
	uncopied map[uint64]*node

	lenders map[name]string
	// held lists the sizes of the unchanged files that the store has, and wanted the files that it may lack.
	held   []int64
	wanted []wanted
	// lost lists the vital files of which there will be no copy.
	lost []policy.Unsaved
}

type wanted struct {
	path                     name
	node                     *node
	vital, named, evenOutput bool
	state                    gitstate.State
	// folder is what the file counts towards, if it may be one of a crowd.
	folder  name
	crowded bool
}

// survey returns a survey, whose git the caller must close.
func (s Store) survey(p plan) *survey {
	state, _ := filepath.EvalSymlinks(s.settings.Dirs.State) // if it is not there, no walk meets it
	return &survey{Store: s, plan: p, git: gitstate.New(), state: name(state), began: time.Now(), lenders: map[name]string{}}
}

func (s *survey) lose(path name, reason string) {
	s.lost = append(s.lost, policy.Unsaved{Path: string(path), Reason: reason})
}

// forgo notes that a file will have no copy. That stops nothing if it is empty or a log.
func (s *survey) forgo(w wanted, reason string) {
	isLog := func(suffix string) bool { return strings.HasSuffix(string(w.path), suffix) }
	if w.vital && w.node.Size > 0 && !slices.ContainsFunc(known().Harmless.Suffixes, isLog) {
		s.lose(w.path, reason)
	}
}

func (s Store) noSpace() string { return "there is no space on the disk of " + s.settings.Dirs.State }

// walkNamed lists the named paths, each directory before what is in it.
func (s *survey) walkNamed(known files) files {
	found, left := files{}, maxEntries
	for _, path := range slices.Sorted(maps.Keys(s.plan.Named)) {
		r := s.plan.Named[path]
		if listed := found[path]; listed == nil || listed.Kind == directory && r.Reach != itself || r.vital && !s.vitalAbove(path) {
			w := walk{survey: s, known: known, found: found, top: path, root: r, left: left}
			left -= w.run()
		}
	}
	return found
}

func (s *survey) vitalAbove(path name) bool {
	for ; path != path.parent(); path = path.parent() {
		if s.plan.Named[path.parent()].vital {
			return true
		}
	}
	return false
}

// lender returns the commit that a directory's committed files can be left with. There is
// none if the request could remove the repository along with them.
func (s *survey) lender(dir name) string {
	commit, seen := s.lenders[dir]
	if !seen {
		if repo := s.git.Repository(string(dir)); repo != nil && !s.plan.names(name(repo.Common+"/objects")) {
			nested := name(repo.Top).holds(name(repo.Common)) &&
				slices.ContainsFunc(s.plan.Scanned, func(top name) bool { return top != name(repo.Top) && top.holds(name(repo.Top)) })
			if !nested {
				commit = hex.EncodeToString([]byte(repo.Head()))
			}
		}
		s.lenders[dir] = commit
	}
	return commit
}

// sift takes build output off the wanted list, and what can be left with git.
func (s *survey) sift() {
	limit := s.fileLimit()
	var count, size int64
	for i := range s.wanted {
		w := &s.wanted[i]
		if !w.named || w.node.Size > limit || len(s.wanted) > fewFiles {
			w.state = s.git.State(string(w.path))
		}
		if w.state == gitstate.Committed {
			count, size = count+1, size+w.node.Size
		}
	}
	s.wanted = slices.DeleteFunc(s.wanted, func(w wanted) bool {
		switch {
		case w.state == gitstate.BuildOutput:
			w.node.Output = !w.named && !w.evenOutput
		case w.state == gitstate.Committed && (w.node.Size > limit || !w.node.Recent && (count > fewFiles || size > fewBytes)):
			w.node.Commit = s.lender(w.path.parent())
		}
		return w.node.Output || w.node.Commit != ""
	})
}

func (s Store) fileLimit() int64 {
	return int64(min(s.settings.Undo.MaxFileSize, s.settings.Undo.MaxSize/2))
}

// markCrowds keeps a large folder from holding up every command, and from displacing the files that matter most.
func (s *survey) markCrowds() {
	if len(s.wanted) <= crowdSize {
		return
	}
	sizes := map[name]int{}
	for _, w := range s.wanted {
		sizes[w.folder]++
	}
	for i := range s.wanted {
		w := &s.wanted[i]
		w.crowded = w.folder != "" && sizes[w.folder] > crowdSize && w.state != gitstate.Modified && !gitstate.IsIrreplaceable(string(w.path))
		w.vital = w.vital && !w.crowded
	}
}

// rank puts first what there is least chance of getting back in another way.
func (w wanted) rank() int {
	switch {
	case w.vital:
		return 0
	case w.crowded:
		return 4
	case w.state == gitstate.Ignored:
		return 2
	case w.state == gitstate.Committed, w.state == gitstate.BuildOutput:
		return 3
	}
	return 1
}

// choose leaves on the wanted list what fits the limits.
func (s *survey) choose() {
	if len(s.wanted) == 0 {
		return
	}
	s.sift()
	s.markCrowds()
	for i := range s.wanted {
		w := &s.wanted[i]
		w.vital = w.vital && w.state != gitstate.BuildOutput
	}
	slices.SortFunc(s.wanted, func(a, b wanted) int { return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.node.Size, b.node.Size)) })
	room, free, count := int64(s.settings.Undo.MaxSize/2), s.freeSpace()-reserve, 0
	// What the store holds already counts only against what comes last, and files that are no smaller.
	slices.Sort(s.held)
	held, locked := s.held, s.isLockedOut()
	s.wanted = slices.DeleteFunc(s.wanted, func(w wanted) bool {
		size, reason := w.node.Size, ""
		for ; !w.vital && len(held) > 0 && (w.rank() > 1 || held[0] < size); held = held[1:] {
			room, count = room-held[0], count+1
		}
		switch {
		case size > int64(s.settings.Undo.MaxFileSize):
			reason = fmt.Sprintf("it is too large, at %s (undo.max_file_size)", sizeText(size))
		case size > room:
			reason = "what the command names is too large, at more than half of undo.max_size"
		case count >= maxFiles:
			reason = fmt.Sprintf("the command names more than %d files", maxFiles)
		case size > max(free, 0), !w.vital && size > max(free/2, 0):
			reason = s.noSpace()
		case locked && size > 0:
			reason = s.path() + " cannot be written to"
		case w.vital && size > 0 && unix.Access(string(w.path), unix.R_OK) != nil:
			reason = "it cannot be read"
		default:
			room, free, count = room-size, free-size, count+1
			return false
		}
		s.forgo(w, reason)
		return true
	})
}

func sizeText(size int64) string {
	if size < 10<<20 {
		return fmt.Sprintf("%d KB", (size+1023)>>10)
	}
	return fmt.Sprintf("%d MB", size>>20)
}

// save copies what was chosen.
func (s *survey) save(ctx context.Context) {
	failures := make([]error, len(s.wanted))
	var group sync.WaitGroup
	began, forCrowds := time.Now(), crowdPatience
	if s.plan.discards {
		forCrowds = patience
	}
	for first := range min(copiers, len(s.wanted)) {
		group.Go(func() {
			for i := first; i < len(s.wanted); i += copiers {
				w, allowed := s.wanted[i], patience
				if w.crowded {
					allowed = forCrowds
				}
				if failures[i] = ctx.Err(); failures[i] == nil && (w.vital || time.Since(began) < allowed) {
					failures[i] = s.putFile(w.path, w.node)
				}
			}
		})
	}
	group.Wait()
	for i, err := range failures {
		if w := s.wanted[i]; err != nil && w.vital && look(w.path).Kind != absent {
			if failure, ok := errors.AsType[*fs.PathError](err); ok {
				err = failure.Err
			}
			s.forgo(w, err.Error())
		}
	}
}
