package guardexec.command

import input.command
import input.request

# METADATA
# description: A bound secret goes to no other program, even with an approval.
# custom:
#   hint: Run the program that needs the secret in a request of its own.
deny contains {"rule": "acme.secret-program", "reason": reason} if {
	some name in request.secretRefs
	programs := request.secretPrograms[name]
	programs != []
	not command.indirect
	not command.builtin
	not command.program in programs
	reason := sprintf("%s is only for %s", [name, concat(", ", programs)])
}
