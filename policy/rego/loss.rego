# Losses that undo would come too late for, or that are easily missed.
package guardexec.command

import data.guardexec.paths
import input.command

# The names of some losses, for a reason.
listed(names) := concat(", ", sort(names)) if count(names) <= 3

else := sprintf("%s and more", [concat(", ", array.slice(sort(names), 0, 3))])

lost(cause) := {loss.name | some loss in command.losses; loss.cause == cause}

irreplaceable := {"database": "a database", "state": "a state file", "secrets": "a file of secrets"}

# METADATA
# description: Deleting or overwriting a database, a state file or a file of secrets such as `.env`, when git has no copy.
# custom:
#   hint: Copy a database first (cp FILE FILE.bak && ...). Copying secrets or state asks too, so append to those with >> or wait for approval.
ask contains {"rule": "loss.irreplaceable", "reason": reason} if {
	command.losses[0]
	some loss in command.losses
	verb := {"deleted": "deletes", "cleared": "deletes", "replaced": "overwrites"}[loss.cause]
	reason := sprintf("%s %s, %s that git has no copy of", [verb, loss.name, irreplaceable[loss.kind]])
}

# METADATA
# description: Moving several files to one name, so that only the last is left.
# custom:
#   hint: Give each file a name of its own, or make the directory first and end its name with a slash. mv -n never overwrites.
ask contains {"rule": "loss.collision", "reason": reason} if {
	command.losses[0]
	names := lost("collision")
	count(names) > 0
	reason := sprintf("moves several files to one name, which overwrites %s", [listed(names)])
}

# METADATA
# description: Emptying the file that a command was meant to read or edit, as `sort a > a` and `sed -n -i` without `p` do.
# custom:
#   hint: Write to a new file and move that into place, or use the program's own option for editing in place.
ask contains {"rule": "loss.emptied", "reason": reason} if {
	command.losses[0]
	names := lost("emptied")
	count(names) > 0
	reason := sprintf("empties %s instead of changing it", [listed(names)])
}

# METADATA
# description: Clearing a folder that is named or used like build output, but holds source or tracked files.
# custom:
#   hint: Delete the built files by name, or build into a folder that git ignores.
ask contains {"rule": "loss.source", "reason": reason} if {
	command.losses[0]
	names := {loss.name | some loss in command.losses; taken_for_output(loss); is_work(loss)}
	count(names) > 0
	reason := sprintf("deletes more than build output: %s", [listed(innermost(names))])
}

# A folder's committed files go by the folder's name.
innermost(names) := names - {name | some name in names; some other in names; startswith(other, concat("", [name, "/"]))}

taken_for_output(loss) if loss.cause == "cleared"

taken_for_output(loss) if {
	loss.cause == "deleted"
	some path in command.deletes
	path.path == loss.through
	sweeps(path)
	paths.build_output(path)
}

is_work(loss) if loss.state == "modified"

is_work(loss) if loss.kind == "repository"

# Bundlers write these too.
is_work(loss) if {
	loss.kind == "source"
	not regex.match(`(^|/)(dist|coverage|_site)/.*\.([cm]?js|css|html|d\.ts)$`, loss.name)
}

# Some projects commit what tools make, such as a compiled file or a bundle.
is_work(loss) if {
	loss.state == "committed"
	not regex.match(`(^|/)(dist|node_modules|__pycache__)(/|$)|\.(py[co]|o|class|DS_Store|keep|gitkeep)$`, loss.name)
}

# METADATA
# description: Editing every file that a search finds, when the search also enters `.git`.
# custom:
#   hint: Take the names from git ls-files or git grep -l, or leave .git out (--exclude-dir=.git, -not -path './.git/*').
ask contains {"rule": "loss.repository", "reason": reason} if {
	command.losses[0]
	some loss in command.losses
	loss.cause == "bulk-edit"
	reason := sprintf("also edits the files in %s, which can corrupt the repository", [loss.name])
}

# METADATA
# description: Removing a worktree that holds ignored files other than build output and logs, or commits on no branch.
# custom:
#   hint: Move what is worth keeping out of the worktree first, or wait for approval.
ask contains {"rule": "loss.worktree", "reason": reason} if {
	command.losses[0]
	names := lost("worktree")
	count(names) > 0
	reason := sprintf("removes a worktree with the only copy of %s", [listed(names)])
}

# METADATA
# description: Taking a stash that was made in another worktree. All worktrees share one stack, and `git stash` adds nothing to it in a clean tree.
# custom:
#   hint: Look at git stash list and name your own entry, or commit to a branch instead of stashing.
ask contains {"rule": "loss.stash", "reason": reason} if {
	command.losses[0]
	some loss in command.losses
	loss.cause == "taken"
	reason := sprintf("takes the stash of the worktree at %s", [loss.name])
}

# METADATA
# description: Giving up a merge, rebase, cherry-pick or revert in which conflicts are already resolved.
# custom:
#   hint: Resolve the rest and continue, or wait for approval.
ask contains {"rule": "loss.resolution", "reason": reason} if {
	command.losses[0]
	names := lost("aborted")
	count(names) > 0
	reason := sprintf("drops the conflicts resolved in %s", [listed(names)])
}
