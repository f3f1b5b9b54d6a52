# Where the code that a command executes comes from.
package guardexec.command

import data.guardexec.paths
import data.guardexec.toolchain
import input.command
import input.request

# METADATA
# description: A download that goes straight into a shell or interpreter.
# custom:
#   hint: Download it to a file, read the file, and then ask to run it.
deny contains {"rule": "flow.download-run", "reason": reason} if {
	command.code.origins[0]
	some origin in command.code.origins
	"downloads" in origin.effects
	not saved_code
	reason := sprintf("runs whatever %s downloads, unseen", [origin.program])
}

saved_code if {
	command.code.source == "file"
	command.code.file.zone != "stream"
}

# METADATA
# description: Running a file that the same request downloads.
# custom:
#   hint: Download it in one command, read it, and run it in another.
ask contains {"rule": "flow.downloaded-file", "reason": reason, "grantable": false} if {
	command.code.source == "file"
	some origin in command.code.origins
	"downloads" in origin.effects
	saved_code
	reason := sprintf("runs %s, which %s has only just downloaded", [command.code.file.text, origin.program])
}

# METADATA
# description: >-
#   Interpreter code, given as an argument or on standard input, that is not understood. Unless it is shell text, it passes
#   in the sandbox.
# custom:
#   hint: Keep to common modules, and write out paths and commands. Or put the code in a file in the workspace or temp, and run the file.
ask contains {"rule": "code.inline", "reason": reason} if {
	command.code.understood == false
	command.code.source != ""
	unsaved_code
	judges_code
	reason := concat("", [command.program, " runs code that cannot be checked", obstacle])
}

default obstacle := ""

obstacle := concat("", [", because of ", [u.text | some u in command.unknowns; u.kind == "code"][0]]) if {
	command.code.language in {"python", "javascript"}
}

unsaved_code if command.code.source in {"inline", "stdin"}

unsaved_code if command.code.file.zone == "stream"

judges_code if {
	command.indirect == false
	request.enforced.sandbox == false
}

# Shell text that could not be read is an unknown value, which the sandbox does not excuse.
judges_code if {
	command.indirect == false
	command.code.language == "shell"
}

# METADATA
# description: An option or setting that makes a program run a command that cannot be checked. It passes in the sandbox.
# custom:
#   hint: Leave the option out, and run that command by itself.
ask contains {"rule": "code.hidden", "reason": sprintf("makes %s run code that cannot be checked", [command.program])} if {
	"runs-code" in command.effects
	command.code.source == ""
	judges_code
}

# METADATA
# description: >-
#   A script or task file that does not parse, or is past a limit, so that some of its commands were not judged.
#   It passes with the exec gate, which judges them as they start.
# custom:
#   hint: Fix any syntax error, run a smaller task, or wait for approval. A grant for the command lasts until its files change.
ask contains {"rule": "code.unread", "reason": "runs a script or task that could not be read to its end"} if {
	command.unread == true
	request.enforced.gate == false
	request.profile != "permissive"
}

# METADATA
# description: Running or sourcing a script from outside the workspace and temp.
# custom:
#   hint: Keep scripts in the workspace or temp, or wait for approval.
ask contains {"rule": "code.outside", "reason": reason} if {
	command.code.file.zone in {"home", "cache", "guard", "system", "other", "device"}
	command.indirect == false
	runs_script
	not toolchain.skill_script(command.code.file)
	not activates_environment
	reason := sprintf("runs %s, which is outside the workspace", [paths.shown(command.code.file)])
}

activates_environment if {
	toolchain.holds(command.code.file)
	endswith(command.code.file.path, "/bin/activate")
}

# METADATA
# description: Building, testing, installing or changing a repository outside the workspace and temp, or in a container.
# custom:
#   hint: Work inside the workspace or temp. The operator can add a directory with workspace.extra.
ask contains {"rule": "build.outside", "reason": reason} if {
	command.dir.zone in {"home", "cache", "guard", "system", "other", "device"}

	# Compilers and package managers run their helpers in caches and toolchains.
	request.intercepted == false
	acts_on_directory
	reason := sprintf("acts on %s, which is outside the workspace", [paths.shown(command.dir)])
}

# A container or another host is outside the workspace, whatever it has mounted.
# Only the request's own target, a launcher or a node, has a workspace of its own.
ask contains {"rule": "build.outside", "reason": sprintf("runs code or changes files on %s", [command.remote])} if {
	command.remote != ""
	not command.dir.zone in {"workspace", "temp"}
	acts_remotely
}

acts_remotely if acts_on_directory

acts_remotely if runs_script

acts_on_directory if {
	some effect in command.effects
	effect in {"builds", "installs-declared", "changes-repo"}
}

acts_on_directory if command.code.source == "module"

# METADATA
# description: A shell, interpreter or other program that obeys whatever is typed. No allow-always covers it.
# custom:
#   hint: Give the commands in the request itself, or put them in a script.
ask contains {"rule": "code.interactive", "reason": reason} if {
	obeys_keystrokes
	can_be_typed_to
	reason := sprintf("%s would obey keystrokes, which cannot be checked", [command.program])
}

obeys_keystrokes if command.code.source == "interactive"

obeys_keystrokes if "interactive" in command.effects

can_be_typed_to if command.indirect == false

can_be_typed_to if {
	request.intercepted == false
	true in {request.pty, request.background}
}
