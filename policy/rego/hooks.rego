# The checks that a repository runs on its own commits.
package guardexec.command

import input.command

# METADATA
# description: Going around git hooks that the repository has, as with `--no-verify` or `HUSKY=0`.
# custom:
#   hint: Let the hooks run and fix what they report, or wait for approval.
ask contains {"rule": "git.skip-hooks", "reason": "skips the repository's git hooks"} if {
	"skips-hooks" in command.effects
	not started_by_tool
}

# Git's own rebase and cherry-pick start git commit -n.
started_by_tool if {
	command.indirect
	input.request.intercepted
}
