# What undo cannot keep, and whose changes it may reach.
package guardexec.request

import input.request

# METADATA
# description: Changing a file of which no copy can be kept, because it is too large or the disk is full.
# custom:
#   tools: true
#   hint: Leave the file alone, or wait for approval. A person can raise the limits under [undo].
ask contains {"rule": "undo.unsaved", "reason": reason} if {
	some file in request.undo.unsaved
	reason := sprintf("%s cannot be saved for undo: %s", [file.path, file.reason])
}

# METADATA
# description: Undoing another session's changes, or reading their content.
# custom:
#   hint: Give the id of a request of your own, as `guardexec changes` lists it. The others are for a person.
deny contains {"rule": "undo.foreign", "reason": "may reach the changes of another session"} if request.undo.foreign

# METADATA
# description: An undo that overwrites later work.
# custom:
#   hint: Undo the later requests first, or choose files with --path.
ask contains {"rule": "undo.force", "reason": "overwrites later work", "text": command.text, "span": command.span} if {
	some command in input.commands
	command.family == "guard"
	command.subcommand == ["undo"]
	"--force" in object.keys(command.flags)
}
