package parse

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/guardexec/guardexec/internal/files/gitstate"
	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/internal/text/glob"
	"github.com/guardexec/guardexec/parse/internal/disk"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// A gitCall is a call of git that may lose something, with its repository.
type gitCall struct {
	*invocation
	repo *gitstate.Repository
}

// weighGit finds what a call of git would lose, or that it loses nothing.
func (in *invocation) weighGit() {
	if in.Program != "git" || !in.does(spec.DiscardsWork) && !in.does(spec.ChangesRepo) || len(in.Subcommand) == 0 ||
		!in.isExamined(in.Dir) || !in.Dir.Known || in.Dir.Glob {
		return
	}
	var weigh func(gitCall) (lossless bool)
	switch name := strings.Join(in.Subcommand, " "); name {
	case "mv":
		in.noteGitMove()
	case "stash", "stash push", "stash save":
		weigh = gitCall.stash
	case "stash pop", "stash apply", "stash branch":
		weigh = gitCall.unstash
	case "worktree remove":
		weigh = gitCall.removeWorktree
	case "merge", "rebase", "cherry-pick", "revert", "am":
		if hasArgument(in.Command, "--abort", "--skip") {
			weigh = gitCall.abort
		}
	default:
		if in.does(spec.DiscardsWork) {
			weigh = map[string]func(gitCall) bool{
				"reset": gitCall.reset, "checkout": gitCall.checkout, "switch": gitCall.checkout, "restore": gitCall.restore,
				"rm": gitCall.remove, "clean": gitCall.clean, "branch": gitCall.deleteBranch,
			}[name]
		}
	}
	if weigh == nil {
		return
	}
	if g := (gitCall{in, in.git().Repository(in.Dir.Path)}); g.repo != nil {
		in.Lossless = weigh(g) && len(in.Losses) == 0 && in.does(spec.DiscardsWork) && g.isPlain()
	}
}

func (in *invocation) noteGitMove() {
	if last := len(in.reading.Operands) - 1; last > 0 {
		to, past := in.locate(in.recall(in.reading.Operands[last]), true), in.history()
		for _, source := range in.reading.Operands[:last] {
			past.moves = append(past.moves, move{in.locate(in.recall(source), false), to})
		}
	}
}

// isPlain reports whether git will act once, in its turn, on the repository that was examined.
func (g gitCall) isPlain() bool {
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_ICASE_PATHSPECS"} {
		if _, set := g.Getenv(name); set {
			return false
		}
	}
	return g.Dir.Zone == ZoneWorkspace && g.Dir.Exists && g.loop == nil && !g.background && len(g.Unknowns) == 0 &&
		g.repo.Head() != "" && !g.repo.HasOwnLayout()
}

// takes reports whether the call has no flags but these, and those that change nothing.
func (g gitCall) takes(flags ...string) bool {
	return g.hasOnlyFlags(append(flags, "-C", "--no-pager", "--quiet", "-q")...)
}

// follows reports whether each earlier step changes nothing outside temp, or is a call of git that harmless accepts.
func (g gitCall) follows(harmless func(step *Command, subcommand string) bool) bool {
	inert := []spec.Effect{spec.ReadOnly, spec.Queries, spec.DryRun, spec.Wraps, spec.ShellState, spec.Edits}
	return !slices.ContainsFunc(g.history().steps, func(step *Command) bool {
		switch {
		case slices.ContainsFunc(slices.Concat(step.Writes, step.Deletes), func(p Path) bool { return p.Zone != ZoneStream && p.Zone != ZoneTemp }):
			return true
		case step.Program == "git" && len(step.Subcommand) > 0 && harmless(step, strings.Join(step.Subcommand, " ")):
			return false
		}
		return !step.Known && (step.Program != "" || len(step.Unknowns) > 0) || step.ByPath && step.Executable.Zone != ZoneSystem ||
			step.Code.Source != CodeNone && !step.Code.Understood ||
			slices.ContainsFunc(step.Effects, func(effect string) bool { return !slices.Contains(inert, spec.Effect(effect)) })
	})
}

// filesAreAsSeen reports whether no earlier step can have left unsaved work.
func (g gitCall) filesAreAsSeen() bool {
	return g.follows(func(step *Command, name string) bool {
		// Another commit may ignore other files, which matters to git clean.
		switches := (name == "switch" || name == "checkout") && !slices.Contains(step.Effects, string(spec.DiscardsWork)) && g.Subcommand[0] != "clean"
		return switches || name == "fetch" || name == "branch" || step.Lossless && (name == "reset" || name == "clean" || !changesFiles(step))
	})
}

// changesFiles reports whether a discard takes its content from another commit.
func changesFiles(c *Command) bool {
	return c.Subcommand[0] == "rm" || len(c.Flags["--source"]) > 0 ||
		c.Subcommand[0] != "restore" && len(c.Operands) > 0 && c.Operands[0] != "." && c.Operands[0] != "HEAD" &&
			slices.Index(c.Args, c.Operands[0]) != slices.Index(c.Args, "--")+1
}

// discard lists the unsaved files at or below root that go, and reports whether it saw all.
func (g gitCall) discard(root string, scope gitstate.Scope, goes func(gitstate.File) bool) (gitstate.Listing, bool) {
	scope.Limit = maxUnsaved
	listing := g.git().Unsaved(root, scope)
	lost := gitstate.Listing{Files: slices.DeleteFunc(slices.Clone(listing.Files), func(f gitstate.File) bool { return !goes(f) })}
	g.lose(g.holdingOf(root, lost), CauseDiscarded, "")
	return listing, !listing.Incomplete
}

// overwrite weighs putting git's version in the place of all at or below root.
// From another commit, that may also be a file that is not tracked now.
func (g gitCall) overwrite(root string, fromElsewhere bool) bool {
	scope := gitstate.Scope{TrackedOnly: !fromElsewhere, SkipNested: g.stat(g.repo.Top+"/.gitmodules").Kind == disk.Missing}
	_, complete := g.discard(root, scope, func(gitstate.File) bool { return true })
	staged, known := g.repo.Staged()
	for _, file := range staged {
		if realpath.Within(file, root) && g.stat(file).Kind == disk.Missing {
			g.Losses = append(g.Losses, Loss{Name: file, State: StateModified, Kind: LossFile, Cause: CauseDiscarded})
		}
	}
	return complete && known && g.repo.Tracks(root) && g.filesAreAsSeen()
}

// rootOf returns the file or directory that holds all that a pathspec can match.
func (g gitCall) rootOf(pathspec spec.Arg) string {
	if strings.ContainsAny(pathspec.Text, "*?[\\"+value.Mark) || strings.HasPrefix(pathspec.Text, ":") {
		return g.repo.Top
	}
	if p := g.locate(value.Of(pathspec.Text), false); realpath.Within(p.Path, g.repo.Top) {
		return p.Path
	}
	return g.repo.Top
}

func (g gitCall) overwriteEach(pathspecs []spec.Arg, fromElsewhere bool) bool {
	examined := len(pathspecs) > 0
	for _, pathspec := range pathspecs {
		examined = g.overwrite(g.rootOf(pathspec), fromElsewhere) && examined
	}
	return examined
}

// isHead reports whether a revision is the commit that is checked out, and will still be.
func (g gitCall) isHead(revision string) bool {
	if revision == "HEAD" || revision == "@" {
		return true
	}
	id := g.commitOf(revision)
	return id == g.repo.Head() && g.follows(func(*Command, string) bool { return false })
}

func (g gitCall) commitOf(name string) gitstate.ID {
	for _, prefix := range []string{"refs/", "refs/tags/", "refs/heads/", "refs/remotes/"} {
		if id := g.repo.Ref(prefix + name); id != "" {
			return id
		}
	}
	return ""
}

func (g gitCall) reset() bool {
	return g.overwrite(g.repo.Top, false) && g.takes("--hard", "--merge") && (len(g.Operands) == 0 || len(g.Operands) == 1 && g.isHead(g.Operands[0]))
}

func (g gitCall) checkout() bool {
	operands, dashes := g.reading.Operands, slices.Index(g.Args, "--")
	if !g.takes("--force", "--discard-changes") {
		return false
	}
	if len(operands) == 0 {
		return g.overwrite(g.repo.Top, false)
	}
	first := operands[0]
	isRevision := first.Index < dashes || dashes < 0 && (first.Text == "HEAD" || g.commitOf(first.Text) != "")
	switch {
	case !isRevision:
		return g.Subcommand[0] == "checkout" && g.overwriteEach(operands, false)
	case first.Text != "HEAD" && g.commitOf(first.Text) == "":
		return false
	case len(operands) == 1:
		return g.overwrite(g.repo.Top, !g.isHead(first.Text))
	}
	return g.overwriteEach(operands[1:], !g.isHead(first.Text))
}

func (g gitCall) restore() bool {
	fromElsewhere := slices.ContainsFunc(g.Flags["--source"], func(revision string) bool { return !g.isHead(revision) })
	return g.overwriteEach(g.reading.Operands, fromElsewhere) && g.takes("--source", "--staged", "--worktree")
}

func (g gitCall) remove() bool {
	return g.overwriteEach(g.reading.Operands, false) && g.takes("--force", "-r") && g.stat(g.repo.Top+"/.gitmodules").Kind == disk.Missing
}

func (g gitCall) clean() bool {
	roots := []string{g.Dir.Path}
	if len(g.Operands) > 0 {
		roots = nil
		for _, pathspec := range g.reading.Operands {
			roots = append(roots, g.rootOf(pathspec))
		}
	}
	onlyIgnored, examined := g.hasFlag("-X"), true
	for _, root := range roots {
		listing, complete := g.discard(root, gitstate.Scope{SkipIgnored: !onlyIgnored && !g.hasFlag("-x")}, func(f gitstate.File) bool {
			// The user's own ignore file is not read, so -X may also take what looks untracked.
			return !g.repo.Tracks(f.Path) && (!onlyIgnored || f.State != gitstate.Untracked || g.hasOwnIgnores())
		})
		nested := slices.ContainsFunc(listing.Repositories, func(dir string) bool { return path.Dir(dir) != g.repo.Top })
		found := listing.Output > 0 || listing.Committed > 0 || len(listing.Files) > 0 && !onlyIgnored && g.stat(root).Kind != disk.Missing && !g.repo.Tracks(root)
		examined = examined && complete && !nested && (found || root == g.repo.Top && !onlyIgnored)
	}
	_, known := g.repo.Staged()
	return examined && known && g.takes("--force", "-d", "-x", "-X") && g.filesAreAsSeen()
}

func (g gitCall) hasOwnIgnores() bool {
	for _, name := range []string{"/.gitconfig", "/.config/git/config"} {
		if text := strings.ToLower(g.disk.Read(g.opts.Home + name).Text); strings.Contains(text, "excludesfile") || strings.Contains(text, "[include") {
			return true
		}
	}
	return g.stat(g.opts.Home+"/.config/git/ignore").Kind != disk.Missing
}

func (g gitCall) deleteBranch() bool {
	if !g.hasFlag("-D", "--delete") || !g.takes("-D", "--delete", "--force") || len(g.Operands) == 0 {
		return false
	}
	fetched := false
	examined := g.follows(func(step *Command, name string) bool {
		fetched = fetched || name == "fetch" || name == "pull"
		moves := (name == "switch" || name == "checkout") && len(step.Flags) == 0 || name == "fetch" || name == "pull"
		return moves && !slices.Contains(step.Effects, string(spec.DiscardsWork)) && !strings.Contains(strings.Join(step.Operands, " "), ":")
	})
	for _, name := range g.Operands {
		tip := g.repo.Ref("refs/heads/" + name)
		if examined = examined && tip != ""; tip != "" && !g.repo.Holds(tip, func(ref string) bool {
			branch, isLocal := strings.CutPrefix(ref, "refs/heads/")
			// A fetch may prune the remote's copy.
			return isLocal && !slices.Contains(g.Operands, branch) || strings.HasPrefix(ref, "refs/tags/") || !fetched && strings.HasPrefix(ref, "refs/remotes/")
		}) {
			g.Losses = append(g.Losses, Loss{Name: name, State: StateCommitted, Kind: LossCommits, Cause: CauseDiscarded})
		}
	}
	return examined
}

func (g gitCall) removeWorktree() bool {
	if len(g.Operands) != 1 {
		return false
	}
	named, examined := g.locate(g.recall(g.reading.Operands[0]), true), false
	for _, tree := range g.repo.Worktrees() {
		// Git also takes the last parts of a worktree's path for its name.
		if tree.Dir == tree.Common || tree.Top != named.Path && !strings.HasSuffix(tree.Top, "/"+g.Operands[0]) && !mayName(named, tree.Top) {
			continue
		}
		h := g.held(g.locate(value.Of(tree.Top), true), true)
		// Without --force, git itself refuses to remove the rest.
		h.files = slices.DeleteFunc(slices.Clone(h.files), func(loss Loss) bool {
			return loss.State == StateCommitted || loss.State != StateIgnored && !g.hasFlag("--force") || g.isSameInMain(loss.Name, tree)
		})
		g.lose(h, CauseWorktree, "")
		if tree.Branch() == "" && !tree.Holds(tree.Head(), func(ref string) bool { return ref != "refs/stash" }) {
			g.Losses = append(g.Losses, Loss{Name: tree.Top, State: StateCommitted, Kind: LossCommits, Cause: CauseWorktree})
		}
		staged, known := tree.Staged()
		examined = tree.Top == named.Path && !h.partial && known && len(staged) == 0
	}
	return examined && g.takes("--force") && g.filesAreAsSeen()
}

func mayName(p Path, file string) bool {
	return p.Zone == ZoneUnknown || isPatternPath(p) && glob.Match(p.Path, file)
}

// isSameInMain reports whether a worktree's file is a mere copy, as .env often is.
func (g gitCall) isSameInMain(file string, tree *gitstate.Repository) bool {
	const limit = 1 << 20
	own, whole := g.disk.Small(file, limit)
	other, found := g.disk.Small(path.Join(path.Dir(tree.Common), strings.TrimPrefix(file, tree.Top)), limit)
	return whole && found && realpath.Within(file, tree.Top) && slices.Equal(own, other)
}

// stash notes whether an entry goes on the stack. With nothing to save, none does.
func (g gitCall) stash() bool {
	past := g.history()
	if len(g.repo.Stashes()) == 0 {
		return false
	}
	untracked := hasArgument(g.Command, "-u", "--include-untracked", "-a", "--all")
	saves := past.stashed == 0 && len(g.git().Unsaved(g.repo.Top, gitstate.Scope{Limit: 1, SkipNested: true, SkipIgnored: true, TrackedOnly: !untracked}).Files) > 0
	for _, step := range past.steps[past.stashedAt:] {
		saves = saves || slices.ContainsFunc(slices.Concat(step.Writes, step.Deletes), func(p Path) bool {
			return g.isExamined(p) && g.git().Repository(path.Dir(p.Path)) == g.repo && (untracked || g.repo.Tracks(p.Path))
		})
	}
	if past.stashedAt = len(past.steps); saves {
		past.stashed++
	}
	return false
}

func (g gitCall) unstash() bool {
	past, position := g.history(), 0
	if operands := g.Operands; len(operands) > 0 && (g.Subcommand[1] != "branch" || len(operands) > 1) {
		var err error
		if position, err = strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(operands[len(operands)-1], "stash@{"), "}")); err != nil {
			return false
		}
	}
	stashes, older := g.repo.Stashes(), position-past.stashed
	if g.Subcommand[1] != "apply" {
		past.stashed-- // below 0, the older entries have moved up
	}
	if older < 0 || older >= len(stashes) {
		return false
	}
	for _, tree := range g.repo.Worktrees() {
		if tree != g.repo && tree.Branch() == stashes[older] {
			g.Losses = append(g.Losses, Loss{Name: tree.Top, State: StateModified, Kind: LossStash, Cause: CauseTaken})
		}
	}
	return false
}

func (g gitCall) abort() bool {
	for _, file := range g.repo.Resolved() {
		g.Losses = append(g.Losses, Loss{Name: file, State: StateModified, Kind: LossFile, Cause: CauseAborted})
	}
	return false
}
