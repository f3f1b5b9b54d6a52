# An agent's tools other than its shell. Of the built-in rules, only those whose metadata says `tools: true` judge them.
package guardexec.command

import data.guardexec.paths
import input.request

# The agent's own permissions decide the rest.
allow if request.tool != ""

# METADATA
# description: A tool's change to guardexec's files, or to the settings that hold its hook.
# custom:
#   tools: true
#   hint: Tell the user what you would change, and let them make the edit.
deny contains {"rule": "guard.file-write", "reason": reason, "text": path.path} if {
	request.tool != ""
	some path in changed
	path.zone == "guard"
	reason := "changes a file of guardexec's, or the settings that hold its hook"
}

# METADATA
# description: A tool's change to credentials, programs or the system's settings, outside the workspace.
# custom:
#   tools: true
#   hint: Show the change to a person and let them make it, or wait for approval.
ask contains {"rule": "write.sensitive", "reason": reason} if {
	request.tool != ""
	some path in changed
	path.zone in {"home", "cache", "system", "other"}
	not paths.executed(path)
	sensitive(path)
	reason := sprintf("changes %s, which holds credentials or which other programs execute or obey", [path.path])
}

sensitive(path) if paths.credential(path)

sensitive(path) if paths.installed(path)

sensitive(path) if regex.match(run_by_others, lower(path.path))

run_by_others := concat("|", [
	`^(/private)?/(etc|boot|var/spool/cron|proc/sys|sys)/`,
	`/library/launch(agents|daemons)/`,
	`/\.(vimrc|emacs|tmux\.conf|xinitrc|xprofile|xsession|pam_environment|gdbinit|inputrc)$`,
	`/\.(vim|emacs\.d|oh-my-zsh|bashrc\.d|config/(nvim|environment\.d))/`,
])

# The directories that people put on their PATH.
sensitive(path) if {
	path.zone in {"home", "cache"}
	regex.match(`^((\.[^/]+|go)/)?bin/`, trim_prefix(path.path, concat("", [request.home, "/"])))
}
