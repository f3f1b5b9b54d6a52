package stakes

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/files/gitstate"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

const (
	maxChanged     = 2000
	maxDiffedBytes = 4 << 20
)

// commitMakers are the subcommands of git after which a push may send something else.
var commitMakers = []string{"commit", "merge", "rebase", "pull", "cherry-pick", "revert", "am", "reset", "checkout", "switch", "branch", "tag", "fetch"}

func pushes(git *gitstate.View, input policy.Input) (stakes []broker.Stake) {
	earlier, rest := "", broker.Stake{Kind: broker.StakePush, Summary: "Also pushes to these, which were not looked at"}
	for _, c := range input.Facts.Commands {
		for _, ref := range c.Refs {
			if len(stakes) >= maxPushes {
				rest.Items, rest.Grave = append(rest.Items, ref.To), rest.Grave || ref.Force || ref.Deletes
				continue
			}
			var repo *gitstate.Repository
			if c.Remote == "" && c.Dir.Known && input.Request.Target != "node" && !pointsElsewhere(c) {
				repo = git.Repository(c.Dir.Path)
			}
			found := push(repo, c.Context.GitRemote, ref)
			if earlier != "" && !ref.Deletes {
				found[0].Summary += ". That is before the `git " + earlier + "` in this command, which may change it"
				found[0].Grave = found[0].Grave || ref.Force
			}
			stakes = append(stakes, found...)
		}
		if c.Program == "git" && len(c.Subcommand) > 0 && slices.Contains(commitMakers, c.Subcommand[0]) && !slices.Contains(c.Effects, "read-only") {
			earlier = c.Subcommand[0]
		}
	}
	if len(rest.Items) > 0 {
		stakes = append(stakes, rest)
	}
	return stakes
}

// pointsElsewhere reports whether git may use another repository, or another remote, than its directory has.
func pointsElsewhere(c parse.Command) bool {
	return len(c.Flags["--git-dir"])+len(c.Flags["-c"]) > 0 || slices.ContainsFunc(c.Env, func(v parse.Variable) bool { return v.Name == "GIT_DIR" })
}

// push compares what would be sent with the remote as it was last fetched. It returns at least one stake.
func push(repo *gitstate.Repository, remote string, ref parse.Ref) []broker.Stake {
	branch := strings.TrimPrefix(ref.To, "refs/heads/")
	where, tracking := branch+" of "+cmp.Or(remote, "the remote"), "refs/remotes/"+remote+"/"
	stake := broker.Stake{Kind: broker.StakePush}
	var tip, theirs gitstate.ID
	if repo != nil && ref.Known && !strings.Contains(ref.To, "*") {
		tip, theirs = repo.Resolve(ref.From), repo.Resolve(tracking+branch)
	}
	if ref.Deletes {
		stake.Summary, stake.Grave = "May delete "+where, true
		return []broker.Stake{stake}
	}
	bases := []gitstate.ID{theirs}
	if tip != "" && theirs == "" {
		bases = []gitstate.ID{repo.Resolve(tracking + "HEAD"), repo.Resolve(tracking + "main"), repo.Resolve(tracking + "master")}
	}
	d := gitstate.Divergence{Incomplete: true}
	if tip != "" {
		d = repo.Compare(tip, bases...)
	}
	if d.Incomplete {
		if stake.Summary, stake.Grave = "Pushes to "+where+"; which commits is not known", ref.Force; ref.Force {
			stake.Summary += ". It is forced, so it may rewrite history"
		}
		return []broker.Stake{stake}
	}
	stake.Summary = "Pushes " + count(len(d.Ahead), "commit") + " to " + where
	stake.Items, stake.More = titles(repo, d.Ahead)
	var others []broker.Stake
	switch {
	case theirs != "" && len(d.Behind) > 0 && ref.Force:
		lost := broker.Stake{Kind: broker.StakePush, Grave: true, Summary: "Rewrites history: " + where + " loses " + count(len(d.Behind), "commit") + ", as last fetched"}
		lost.Items, lost.More = titles(repo, d.Behind)
		others = append(others, lost)
	case ref.Force:
		stake.Summary += ", by force: it rewrites nothing that was fetched, but overwrites whatever else is there"
	case theirs == "":
		stake.Summary += ", which is new as far as is known here"
	case len(d.Behind) > 0:
		stake.Summary += ", which has " + count(len(d.Behind), "other commit") + ", so git should refuse it"
	default:
		stake.Summary += ", and rewrites no history"
	}
	if len(d.Ahead) > 0 {
		others = append(others, diffstat(repo, d.Base, tip))
	}
	return append([]broker.Stake{stake}, others...)
}

func titles(repo *gitstate.Repository, commits []gitstate.ID) (first []string, more int) {
	for _, id := range commits[:min(len(commits), maxItems)] {
		first = append(first, repo.Title(id))
	}
	return first, len(commits) - len(first)
}

func diffstat(repo *gitstate.Repository, from, to gitstate.ID) broker.Stake {
	changes, whole := repo.Changes(from, to, maxChanged)
	stake := broker.Stake{Kind: broker.StakePush}
	added, removed, room := 0, 0, maxDiffedBytes
	for _, change := range changes {
		var before, after []byte
		if room >= 0 {
			before, after = repo.Blob(change.Before), repo.Blob(change.After)
		}
		item := change.Path
		if room -= len(before) + len(after); room < 0 {
			whole = false
		} else if bytes.IndexByte(before, 0) >= 0 || bytes.IndexByte(after, 0) >= 0 {
			item += " (binary)"
		} else {
			_, hunks, _ := bytes.Cut(diff.Diff("a", before, "b", after), []byte("\n@@"))
			plus, minus := bytes.Count(hunks, []byte("\n+")), bytes.Count(hunks, []byte("\n-"))
			item, added, removed = fmt.Sprintf("%s +%d -%d", item, plus, minus), added+plus, removed+minus
		}
		stake.Items = append(stake.Items, item)
	}
	if stake.Summary = fmt.Sprintf("The push changes %s, +%d -%d", count(len(changes), "file"), added, removed); !whole {
		stake.Summary += ", and more that was not counted"
	}
	return stake
}
