# Values that cannot be known beforehand, where they could change the verdict.
package guardexec.command

import data.guardexec.paths
import input.command
import input.request

# METADATA
# description: >-
#   A program name, shell text, option, file or directory that cannot be known and could change the verdict. With the
#   exec gate, the arguments of a known external program pass, since they are judged again on their real values.
# custom:
#   hint: Write the value out. If a command computes it, run that first and use what it prints.
ask contains {"rule": "value.unknown", "reason": reason, "grantable": false} if {
	command.indirect == false
	some text in doubts
	reason := sprintf("%s cannot be known beforehand, and could change the verdict", [text])
}

# No profile accepts an unknown name or unknown code. Inline code has its own rule.
doubts contains unknown.text if {
	command.unknowns[0]
	some unknown in command.unknowns
	unknown.kind == "program"
}

doubts contains unknown.text if {
	command.unknowns[0]
	some unknown in command.unknowns
	unknown.kind == "code"
	not unsaved_code
}

doubts contains command.code.file.text if {
	command.code.file.zone == "unknown"
	request.profile != "permissive"
}

doubts contains unknown.text if {
	command.unknowns[0]
	command.known
	some unknown in command.unknowns
	unknown.kind in {"argument", "flag"}
	not values_are_accepted
}

doubts contains path.text if {
	some path in changed
	path.zone == "unknown"
	not values_are_accepted
}

doubts contains path.text if {
	command.reads[0]
	some path in command.reads
	path.zone == "unknown"
	not values_are_accepted
	could_be_credential(path)
}

doubts contains "the working directory" if {
	command.dir.zone == "unknown"
	request.profile != "permissive"
	acts_on_directory
}

# Where the directory is unknown, the file's name must rule that out.
could_be_credential(path) if {
	regex.match(`\*[^/]*$`, path.path)
	not paths.source_file(path)
}

could_be_credential(path) if {
	regex.match(`(?i)/(\.[^/]*|config(\.json)?|hosts\.yml|environ|mem|[^/]*(auth|cred|key|secret|shadow|token|\.conf|\.db)[^/]*)$`, path.path)
	not paths.source_file(path)
}

values_are_accepted if {
	request.profile == "permissive"
	not deletes_unknown_tree
}

# The gate sees a program's arguments. It does not see a built-in, a redirect or
# another machine, and it lets inline code through.
values_are_accepted if {
	request.enforced.gate
	described
	command.builtin == false
	command.program != ""
	command.remote == ""
	not command.family in {"shell", "interpreter"}
	every unknown in command.unknowns {
		unknown.kind in {"argument", "operand"}
	}
}

# A recursive delete would ask wherever it pointed.
deletes_unknown_tree if {
	some path in command.deletes
	path.zone == "unknown"
	sweeps(path)
}
