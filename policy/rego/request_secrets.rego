# Who gets a secret.
package guardexec.request

import data.guardexec.paths
import input.request

# METADATA
# description: Using a secret, unless the configuration binds it to every program in the command.
# custom:
#   hint: >-
#     Run the program that needs the secret by itself, or wait for approval. The operator can bind a secret to
#     programs in the configuration.
ask contains {"rule": "secret.use", "reason": sprintf("uses the secret %s", [name])} if {
	some name in request.secretRefs
	request.intercepted == false
	not bound(name)
}

# Every program in the request inherits the secret, so every one must be bound.
bound(name) if {
	receivers := [command | some command in input.commands; not inert(command)]
	receivers != []
	every command in receivers {
		some program in request.secretPrograms[name]
		is_program(command, program)
	}
}

# A script's commands go with the script.
inert(command) if command.indirect

inert(command) if {
	command.builtin
	command.program in {"cd", "true", ":"}
	command.expands == []
}

is_program(command, program) if {
	command.program == program
	command.byPath == false
}

is_program(command, program) if {
	command.program == program
	paths.installed(command.executable)
}

is_program(command, program) if {
	contains(program, "/")
	command.executable.path in {program, concat("/", [request.workspace, trim_prefix(program, "./")])}
}
