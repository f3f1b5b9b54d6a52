# An agent's tools other than its shell. Of the built-in rules, only those whose metadata says `tools: true` judge them.
package guardexec.command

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
