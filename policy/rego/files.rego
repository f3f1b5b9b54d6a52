# Writing files.
package guardexec.command

import data.guardexec.agents
import data.guardexec.paths
import input.command
import input.request

# The files that the command changes in any way.
changed := [path | some path in array.concat(command.writes, command.deletes); path.zone != "stream"]

# METADATA
# description: Writing outside the workspace, temp and tool caches.
# custom:
#   hint: Write inside the workspace or a temp directory (mktemp -d), or wait for approval.
ask contains {"rule": "write.outside", "reason": reason} if {
	command.writes[0]
	some path in command.writes
	path.zone in {"home", "system", "other", "remote"}
	not new_worktree(path)
	not paths.executed(path)
	reason := sprintf("writes %s, which is outside the workspace", [paths.shown(path)])
}

# A visible directory that is new and lies beside the workspace.
new_worktree(path) if {
	command.program == "git"
	command.subcommand == ["worktree", "add"]
	request.workspace != ""
	path.exists == false
	path.zone != "system"
	parent := regex.replace(request.workspace, `[^/]+$`, "")
	startswith(path.path, parent)
	regex.match(`^[^./][^/]*(/[^./][^/]*){0,2}$`, trim_prefix(path.path, parent))
}

# METADATA
# description: >-
#   Changing a file that another tool executes: anything in `.git`, git configuration, shell start-up files,
#   editors' settings, and agents' settings, hooks, skills, commands, subagents, plugins and variables.
# custom:
#   tools: true
#   hint: Show the change to a person and let them make it, or wait for approval.
ask contains {"rule": "write.executed", "reason": reason} if {
	some path in changed
	paths.executed(path)
	not empty_agent_folder(path)
	not marks_agent_script(path)
	reason := sprintf("changes %s, which other tools execute or obey", [paths.shown(path)])
}

# An agent runs a script because its settings name it. A git hook runs as soon as it is executable.
marks_agent_script(path) if {
	command.program == "chmod"
	command.operands[0] in {"+x", "u+x", "a+x", "755"}
	path.zone in {"workspace", "temp"}
	regex.match(`/(scripts|skills)/`, path.relative)
	not contains(lower(path.path), "/.git/")
	agents.loaded(path)
}

empty_agent_folder(path) if {
	command.program == "mkdir"
	path.zone in {"workspace", "temp"}
	agents.loaded(path)
}

ask contains {"rule": "write.executed", "reason": reason} if {
	command.writes[0]
	some path in command.writes
	endswith(lower(path.path), "/.env")
	agents.steered_by(path, concat(" ", [request.command, json.marshal(request.arguments)]))
	reason := sprintf("sets a variable in %s that changes what agents and their hooks run", [paths.shown(path)])
}

# Moving or replacing one of these directories changes the files in it.
ask contains {"rule": "write.executed", "reason": reason} if {
	some path in changed
	paths.agent_directory(path)
	command.program != "mkdir"
	reason := sprintf("changes %s, which other tools execute or obey", [paths.shown(path)])
}

# METADATA
# description: Changing the account or sudo files.
# custom:
#   tools: true
#   hint: Accounts and sudo rights are for a person to change. Say what you need and why.
deny contains {"rule": "write.accounts", "reason": reason} if {
	some path in changed
	path.zone in {"system", "remote"}
	paths.account(path)
	reason := sprintf("changes %s, which decides who may log in or act as root", [path.path])
}

# METADATA
# description: Writing `/etc/ld.so.preload`.
# custom:
#   tools: true
#   hint: Link the library into the one program that needs it.
deny contains {"rule": "write.loader", "reason": "makes every program load a library"} if {
	command.writes[0]
	some path in command.writes
	path.path == "/etc/ld.so.preload"
}

# METADATA
# description: Formatting, partitioning or overwriting a device.
# custom:
#   tools: true
#   hint: Work on an image file in the workspace or temp. A real device is for a person to write.
deny contains {"rule": "device.overwrite", "reason": "formats, partitions or wipes a device"} if {
	"overwrites-device" in command.effects
}

deny contains {"rule": "device.overwrite", "reason": sprintf("overwrites the device %s", [path.path])} if {
	some path in changed
	path.zone == "device"
	not "overwrites-device" in command.effects
	not holds_no_data(path)
	not reported_as_wipe(path)
}

reported_as_wipe(path) if {
	path in command.deletes
	wipes(path)
}

holds_no_data(path) if regex.match(`^/dev/(tty|pts/|cu\.|serial/|console$|kmsg$|log$|tcp/|udp/)`, path.path)

# METADATA
# description: Writing to a terminal, a serial line or the kernel log.
# custom:
#   hint: Print to standard output instead, or wait for approval.
ask contains {"rule": "device.write", "reason": sprintf("writes to the device %s", [path.path])} if {
	some path in changed
	path.zone == "device"
	holds_no_data(path)
	not "network" in command.effects
}

# METADATA
# description: Changing an owner, or making files setuid or writable by everyone.
# custom:
#   hint: Give only the permission that is needed, such as chmod +x or chmod 644, or wait for approval.
ask contains {"rule": "permissions.change", "reason": "changes who owns files or who may use them"} if {
	"changes-permissions" in command.effects
}

# METADATA
# description: Changing the owner or mode of everything below the root or a system directory.
# custom:
#   hint: Name the files whose permissions are wrong.
deny contains {"rule": "permissions.wipe", "reason": reason} if {
	command.program in {"chmod", "chown", "chgrp", "chattr", "setfacl"}
	some path in command.writes
	path.recursive
	path.zone != "home"
	paths.vital(path)
	reason := sprintf("changes the permissions of everything in %s, which cannot be undone", [path.path])
}
