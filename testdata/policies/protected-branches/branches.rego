package guardexec.command

import data.guardexec.lib
import input.command

# For a push this is the branch that it updates. It is empty unless that is one known branch.
branch := command.context.gitBranch

pushes if {
	lib.runs(command, "git", ["push"])
	"publishes" in command.effects
}

# METADATA
# description: Protected branches change only through pull requests.
# custom:
#   hint: Push one topic branch, by name, and open a pull request.
deny contains {"rule": "acme.protected-branch", "reason": "may push to a protected branch"} if {
	pushes
	regex.match(`^(main|master|release/.*|)$`, branch)
}

# Pushing a topic branch needs nobody. Forcing still asks, under git.rewrite.
waive contains "git.push" if {
	pushes
	startswith(branch, "topic/")
	command.context.gitRemote == "origin"
	not lib.has_flag(command, ["--tags", "--follow-tags"])
}
