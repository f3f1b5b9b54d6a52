# What passes when no rule objects, and why a command does not.
package guardexec.command

import data.guardexec.bearer
import data.guardexec.paths
import data.guardexec.toolchain
import input.command
import input.request

# A spec describes the command, and no rule objects to what it does.
allow if {
	request.profile != "strict"
	described
}

# A spec describes the command, and it only reads.
allow if {
	request.profile == "strict"
	described
	only_reads
}

# It is one of the project's own programs, even if it is not built yet.
allow if {
	request.profile != "strict"
	own_program
}

# The sandbox or the permissive profile lets unknown programs run.
allow if {
	unknown_is_accepted
	not foreign_program
}

# A script or build tool starts it, and those start unknown programs all day.
allow if command.indirect

described if {
	command.known == true
	command.byPath == false
}

described if {
	command.known == true
	installed
}

installed if paths.installed(command.executable)

installed if toolchain.holds(command.executable)

# A bare redirect or assignment. An unknown name is refused by value.unknown.
described if command.program == ""

own_program if command.executable.zone == "workspace"

own_program if {
	command.byPath
	command.executable.zone == "temp"
}

own_program if toolchain.skill_script(command.executable)

# A virtual environment's interpreter is a link to wherever Python is installed.
own_program if {
	command.byPath
	command.dir.zone in {"workspace", "temp"}
	regex.match(`^(\./)?(\.?\w[\w.-]*/)+bin/python[0-9.]*$`, trim_prefix(command.executable.text, concat("", [request.workspace, "/"])))
}

foreign_program if {
	command.byPath
	not own_program
	not installed
}

unknown_is_accepted if request.profile == "permissive"

unknown_is_accepted if {
	request.enforced.sandbox
	request.profile != "strict"
}

only_reads if {
	every effect in command.effects {
		effect in {"read-only", "queries", "downloads", "dry-run", "wraps", "shell-state", "full-screen"}
	}
	every path in command.writes {
		path.zone == "stream"
	}
	command.deletes == []
	not runs_script
	not runs_unread_code
}

runs_script if {
	command.code.source == "file"
	command.code.file.path != command.executable.path
}

runs_unread_code if {
	not command.code.source in {"", "file"}
	not command.code.understood
}

# METADATA
# description: Under `profile = "strict"`, anything but reading.
# custom:
#   hint: Only reading passes by itself here. Wait for a person to approve the command, then run it again.
unallowed contains {"rule": "profile.strict", "reason": "does more than read, and the profile is strict"} if {
	request.profile == "strict"
}

# METADATA
# description: A program named by a path outside the workspace, temp, the system's directories and the usual toolchains.
# custom:
#   hint: Name the program without a path if it is on PATH, or build it into the workspace or a temp directory.
unallowed contains {"rule": "program.outside", "reason": reason} if {
	request.profile != "strict"
	foreign_program
	reason := sprintf("runs %s, which is outside the workspace", [paths.shown(command.executable)])
}

# METADATA
# description: A program or subcommand that no spec describes.
# custom:
#   hint: >-
#     Use a well-known program or one of the project's own scripts, or wait for approval.
#     A person can allow this one for good, with allow-always, a spec or an allow rule.
unallowed contains {"rule": "program.unknown", "reason": reason} if {
	request.profile != "strict"
	not foreign_program
	reason := sprintf("what this use of %s does is not known", [command.program])
}

# An allow-always names a command by its words, so the words must say what runs.
ungrantable if command.code.source in {"inline", "stdin", "interactive"}

ungrantable if "interactive" in command.effects

ungrantable if {
	command.family in {"shell", "interpreter", "wrapper"}
	command.args == []
}

ungrantable if {
	some unknown in command.unknowns
	not bearer.just_secrets(unknown, request.secretRefs)
}
