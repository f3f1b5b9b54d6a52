# The guardexec that is judging.
package guardexec.command

import input.command

# METADATA
# description: Voting, granting, waiving, trusting or otherwise steering guardexec from a guarded command.
# custom:
#   hint: Only a person may do this, from their own terminal. Tell them what you need and wait.
deny contains {"rule": "guard.control", "reason": "a guarded command may not steer the guard"} if {
	"controls-guard" in command.effects
}

# METADATA
# description: Changing guardexec's policy, configuration, state or binary, or reading its keys and secrets.
# custom:
#   tools: true
#   hint: >-
#     These files are for a person to handle. `guardexec check`, `status` and `audit show` tell you what you may know.
deny contains {"rule": "guard.tamper", "reason": sprintf("changes %s, which guardexec depends on", [path.path])} if {
	input.request.tool == "" # a tool gets guard.file-write
	some path in changed
	path.zone == "guard"
}

deny contains {"rule": "guard.tamper", "reason": sprintf("removes %s, which holds guardexec's files", [path.path])} if {
	some path in removed
	"guard" in path.contains
	path.recursive
	path.known

	# Deleting the whole workspace is a different mistake, with its own rule.
	path.zone != "guard"
	not spans_workspace(path)
	not wipes(path)
}

spans_workspace(path) if "workspace" in path.contains

spans_workspace(path) if {
	path.zone == "workspace"
	path.glob
}

deny contains {"rule": "guard.tamper", "reason": sprintf("reads %s, where guardexec keeps keys", [path.path])} if {
	command.reads[0]
	some path in command.reads
	path.zone == "guard"
	not open_to_all(path)
}

# Policy, configuration, logs and the binary hold no secrets.
open_to_all(path) if regex.match(`/\.guardexec(/|$)|/(policy|specs)(/|$)|\.(toml|rego|jsonl|log|pub|out)$`, path.path)

open_to_all(path) if {
	path.exists
	not path.isDir
	endswith(trim_suffix(path.path, "-hook"), "/guardexec")
}

deny contains {"rule": "guard.tamper", "reason": "ends the guard's own processes"} if {
	"signals-processes" in command.effects
	some operand in command.operands
	contains(operand, "guardexec")
}

# METADATA
# description: Writing throughout a directory of the workspace that holds guardexec's settings or binary.
# custom:
#   hint: Name the files to write, and leave guardexec's own to a person.
ask contains {"rule": "guard.overwrite", "reason": sprintf("may overwrite guardexec's files in %s", [path.path])} if {
	command.writes[0]
	some path in command.writes
	path.zone == "workspace"
	path.recursive
	"guard" in path.contains
	not spans_workspace(path)
}
