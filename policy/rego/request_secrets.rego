# Who gets a secret.
package guardexec.request

import data.guardexec.bearer
import data.guardexec.paths
import input.request

# METADATA
# description: Using a secret, unless the configuration binds it to every program in the command but plain filters, or to the hosts that curl sends it to.
# custom:
#   hint: >-
#     Run the program that needs the secret by itself, or wait for approval. The operator can bind a secret to
#     programs, or to hosts for curl to send it to in a header, with no redirect or proxy.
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
		may_have(command, name)
	}
}

may_have(command, name) if bearer.sends(command, request, name)

may_have(command, name) if {
	some program in request.secretPrograms[name]
	is_program(command, program)
	not kept_to_hosts(command, name)
}

kept_to_hosts(command, name) if {
	command.program == "curl"
	request.secretHosts[name]
}

# A script's commands go with the script.
inert(command) if command.indirect

inert(command) if {
	command.builtin
	command.program in {"cd", "true", ":"}
	command.expands == []
}

# A plain filter reads its pipe and nothing else, least of all its environment.
inert(command) if {
	command.program in filters
	bearer.genuine(command)
	command.stdin == "pipe"
	command.effects == ["read-only"]
	((count(command.reads) + count(command.expands)) + count(command.env)) + count(command.unknowns) == 0
	not reads_more(command)
}

filters := {
	"head", "tail", "cat", "tac", "nl", "wc", "sort", "uniq", "cut", "tr", "column", "fold", "paste",
	"grep", "egrep", "fgrep", "sed", "jq",
}

# With --files0-from, however it is shortened, the pipe could name /proc/self/environ.
reads_more(command) if {
	command.program in {"sort", "wc"}
	some word in command.args
	startswith("--files0-from", split(word, "=")[0])
	startswith(word, "--f")
}

reads_more(command) if {
	command.program == "jq"
	some word in command.args
	regex.match(`(^|[^.\w])(env|import|include)\b|\$\s*(ENV|__)|\$[^\w]`, word)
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
