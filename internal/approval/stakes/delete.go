package stakes

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/gitstate"
	"github.com/guardexec/guardexec/internal/undo"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

const (
	maxUnsaved = 2000
	maxRoots   = 500
)

// doomed is what lies at the paths that a request deletes.
type doomed struct {
	gitstate.Listing
	// absent and unknown hold paths as they were written.
	absent, unknown []string
}

func survey(git *gitstate.View, input policy.Input) (d doomed) {
	var roots []string
	for _, c := range input.Facts.Commands {
		for _, path := range c.Deletes {
			local := slices.Contains([]parse.Zone{parse.ZoneWorkspace, parse.ZoneTemp, parse.ZoneHome, parse.ZoneCache, parse.ZoneOther}, path.Zone)
			switch {
			case !path.Known || path.Created || input.Request.Target == "node" || !local && (path.IsDir || !path.Exists) || len(roots) == maxRoots:
				d.unknown = append(d.unknown, path.Text)
			case path.Glob && !path.Exists: // its matches are listed beside it
			case !path.Exists:
				d.absent = append(d.absent, path.Text)
			case !path.IsDir || path.Recursive:
				roots = append(roots, path.Path)
			}
		}
	}
	slices.Sort(roots)
	roots = slices.Compact(roots)
	slices.SortStableFunc(roots, gitsOwnLast) // or they would use up the limit
	for _, root := range roots {
		if slices.ContainsFunc(roots, func(above string) bool { return strings.HasPrefix(root, above+"/") }) {
			continue
		}
		if isGitDirectory(root) {
			d.Repositories = append(d.Repositories, root)
			continue
		}
		if len(d.Files) >= maxUnsaved {
			d.Incomplete = true
			continue
		}
		found := git.Unsaved(root, gitstate.Scope{Limit: maxUnsaved - len(d.Files)})
		d.Files, d.Repositories = append(d.Files, found.Files...), append(d.Repositories, found.Repositories...)
		d.Committed, d.Output, d.Incomplete = d.Committed+found.Committed, d.Output+found.Output, d.Incomplete || found.Incomplete
	}
	slices.SortStableFunc(d.Files, func(a, b gitstate.File) int { return gitsOwnLast(a.Path, b.Path) })
	return d
}

func isGitDirectory(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && info.Name() == ".git"
}

// gitsOwnLast orders a person's files before those inside .git or a bare repository, since a card shows only the first few.
func gitsOwnLast(a, b string) int {
	return cmp.Compare(strings.Count(a+"/", ".git/"), strings.Count(b+"/", ".git/"))
}

func deletes(git *gitstate.View, settings *config.Config, input policy.Input) (stakes []broker.Stake) {
	d := survey(git, input)
	shown := func(path string) string { return strings.TrimPrefix(path, input.Request.Cwd.Path+"/") }
	add := func(grave bool, summary string, items []string) {
		stakes = append(stakes, broker.Stake{Kind: broker.StakeDelete, Grave: grave, Summary: summary, Items: slices.Compact(items)})
	}
	if len(d.Repositories) > 0 {
		add(true, "Deletes a git repository, with any history that was not pushed", d.Repositories)
	}
	var lost, kept []string
	if len(d.Files) > 0 {
		keeps := undo.Open(settings).WouldKeep(input.Facts)
		for _, file := range d.Files {
			if item := fmt.Sprintf("%s (%s)", shown(file.Path), file.State); keeps(file.Path) {
				kept = append(kept, item)
			} else {
				lost = append(lost, item)
			}
		}
	}
	if len(lost) > 0 {
		add(true, "Deletes "+count(len(lost), "file")+" of which git has no copy, and undo will have none", lost)
	}
	if len(kept) > 0 {
		add(false, "Deletes "+count(len(kept), "file")+" of which git has no copy; undo will keep a copy of each", kept)
	}
	if d.Committed > 0 {
		add(false, "Deletes "+count(d.Committed, "committed file"), nil)
	}
	if d.Output > 0 && len(stakes) == 0 {
		add(false, "Deletes build output", nil)
	}
	if d.Incomplete {
		add(true, "Deletes more than could be listed", nil)
	}
	if len(d.unknown) > 0 {
		add(false, "Deletes at these paths, whose content is not known before it runs", d.unknown)
	}
	if len(d.absent) > 0 {
		add(false, "These do not exist, so deleting them loses nothing as things stand", d.absent)
	}
	return stakes
}

// discards lists what is lost without being deleted by name, as by git reset --hard.
func discards(settings *config.Config, input policy.Input) []broker.Stake {
	losses, files := unnamedLosses(input), parse.Command{Program: "rm", Known: true}
	if len(losses) == 0 {
		return nil
	}
	// Undo saves such files as it saves those that are named, and saves none of git's own state.
	pathOf := func(loss parse.Loss) string {
		switch {
		case slices.Contains([]parse.LossKind{parse.LossCommits, parse.LossStash, parse.LossRepository}, loss.Kind), input.Request.Target == "node":
			return ""
		case filepath.IsAbs(loss.Name):
			return loss.Name
		}
		return filepath.Join(input.Request.Workspace, loss.Name)
	}
	for _, loss := range losses {
		if path := pathOf(loss); filepath.IsAbs(path) {
			files.Deletes = append(files.Deletes, parse.Path{Path: path, Known: true, Exists: true, Zone: parse.ZoneWorkspace})
		}
	}
	keeps := undo.Open(settings).WouldKeep(parse.Facts{Commands: []parse.Command{files}})
	lost := broker.Stake{Kind: broker.StakeDelete, Grave: true, Summary: "Discards or overwrites these, and perhaps more; undo will have no copy"}
	kept := broker.Stake{Kind: broker.StakeDelete, Summary: "Discards or overwrites these, and perhaps more; undo should keep a copy"}
	committed := broker.Stake{Kind: broker.StakeDelete, Summary: "Discards or overwrites these, which are committed"}
	for _, loss := range losses {
		stake := &lost
		if path := pathOf(loss); path != "" && loss.State == parse.StateCommitted {
			stake = &committed
		} else if keeps(path) {
			stake = &kept
		}
		if item := fmt.Sprintf("%s (%s)", loss.Name, strings.TrimSpace(string(loss.State)+" "+string(loss.Kind))); !slices.Contains(stake.Items, item) {
			stake.Items = append(stake.Items, item)
		}
	}
	return slices.DeleteFunc([]broker.Stake{lost, kept, committed}, func(stake broker.Stake) bool { return len(stake.Items) == 0 })
}

func unnamedLosses(input policy.Input) (losses []parse.Loss) {
	for _, c := range input.Facts.Commands {
		for _, loss := range c.Losses {
			named := slices.ContainsFunc(c.Deletes, func(path parse.Path) bool { return path.Known && path.Path == loss.Through })
			if !named && len(losses) < maxRoots {
				losses = append(losses, loss)
			}
		}
	}
	return losses
}
