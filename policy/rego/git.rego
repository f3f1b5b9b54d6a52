# Version control.
package guardexec.command

import input.command

# METADATA
# description: "`git push`, and git's other ways to publish."
# custom:
#   hint: Commits are safe locally. Wait for a person to approve the push, then run the same command again.
ask contains {"rule": "git.push", "reason": "publishes commits to a remote"} if {
	command.program == "git"
	"publishes" in command.effects
}

# METADATA
# description: Forcing or deleting what others may already have, or rewriting a whole history.
# custom:
#   hint: Add a new commit, or push to a new branch, so that nothing is overwritten.
ask contains {"rule": "git.rewrite", "reason": "overwrites or deletes history that others may have"} if {
	"rewrites-history" in command.effects
}

# METADATA
# description: "Discarding work: `reset --hard`, `clean`, `checkout -- path`, `stash drop` and their like, unless nothing would be lost."
# custom:
#   hint: Keep a copy instead, with git stash -u or a commit on a new branch, or wait for approval.
ask contains {"rule": "git.discard", "reason": reason} if {
	"discards-work" in command.effects
	not command.lossless
	reason := discarding(lost("discarded"))
}

discarding(names) := "discards work that nothing holds a copy of" if count(names) == 0

else := sprintf("discards work that nothing holds a copy of: %s", [listed(names)])

# Applying the working tree's own diff backwards is `git checkout -- .` by another name.
ask contains {"rule": "git.discard", "reason": "discards work that nothing holds a copy of"} if {
	command.program in {"git", "patch"}
	command.flags["--reverse"]
	some effect in command.effects
	effect in {"edits", "changes-repo"}
	some origin in command.inputs
	origin.program == "git"
}
