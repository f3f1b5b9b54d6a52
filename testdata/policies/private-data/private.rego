# No network after a session has read customer data.
#
# What holds everywhere: a command that names the data marks the session, and
# one that is seen to use the network is then denied.
#
# What holds only in the sandbox: that a test, a script or an unknown program
# does not use the network. Outside it, those can only be put to a person, as
# can an agent's tool that guardexec does not know, which no sandbox holds.
#
# What holds nowhere: a program that opens the data without naming it, as a test
# does, leaves no mark. List the data under [sandbox] hidden if
# nothing should read it.
package guardexec.command

import data.guardexec.lib
import input.command
import input.request

mark contains "private" if reads_private

# METADATA
# description: Using the network with customer data in the session.
# custom:
#   hint: Finish without the network, or ask the user to start a new session.
deny contains {"rule": "acme.private", "reason": "uses the network after customer data was read"} if {
	holds_private
	command.network == "uses"
}

# METADATA
# description: Code that could use the network, where no sandbox keeps it offline.
ask contains {"rule": "acme.private-unseen", "reason": "could use the network", "grantable": false} if {
	holds_private
	command.network == "possible"
	not request.enforced.offline
}

holds_private if lib.marked("private")

# A command does not see its own mark.
holds_private if reads_private

reads_private if {
	some path in command.reads
	some dir in data.private.directories
	overlaps(path, concat("/", [request.workspace, dir]))
}

overlaps(path, dir) if lib.path_under(path, dir)

overlaps(path, dir) if {
	path.recursive
	lib.path_under({"path": dir}, path.path)
}

# Names that only come at run time, as from find or xargs, may be those of the data.
overlaps(path, dir) if {
	path.glob
	some unknown in command.unknowns
	unknown.kind == "operand"
	startswith(dir, substring(path.path, 0, indexof(path.path, "*")))
}
