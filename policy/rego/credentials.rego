# Keys, tokens and the environment.
package guardexec.command

import data.guardexec.paths
import input.command
import input.request

# METADATA
# description: Reading keys, credentials or `.env` files, or printing a token.
# custom:
#   hint: Let the program that needs the secret load it, or pass it with secretRefs. Templates such as .env.example are free to read.
ask contains {"rule": "read.credentials", "reason": sprintf("reads %s, which may hold secrets", [paths.shown(path)])} if {
	some path in command.reads
	paths.credential(path)
}

ask contains {"rule": "read.credentials", "reason": "prints keys, tokens or passwords"} if {
	"reads-credentials" in command.effects
}

ask contains {"rule": "read.credentials", "reason": sprintf("prints $%s, which may be a secret", [name])} if {
	some name in printed_variables
	regex.match(`(TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|APIKEY|_KEY|_PASS|_PAT|DATABASE_URL)$`, upper(name))
	not command.indirect
	not name in request.secretRefs
}

ask contains {"rule": "read.credentials", "reason": sprintf("reads the whole device %s", [path.path])} if {
	some path in command.reads
	path.zone == "device"
	regex.match(`^/dev/(k?mem$|[shv]d[a-z]|xvd|nvme|mmcblk|r?disk|mapper/|dm-|md[0-9])`, path.path)
}

# Text tools put their arguments in their output or their error messages.
printed_variables contains name if {
	some name in command.expands
	not command.program in {"", "test", "[", "[[", "export", "local", "declare", "readonly", "unset", ":", "true"}
	not "wraps" in command.effects
	some effect in command.effects
	effect in {"read-only", "edits", "shell-state", "changes-repo"}
}

printed_variables contains name if {
	command.program == "printenv"
	some name in command.args
}

printed_variables contains name if {
	command.program in {"declare", "typeset"}
	"-p" in command.args
	some name in command.args
}

# METADATA
# description: Printing the whole environment.
# custom:
#   hint: Print the one variable that you need, as in echo "$GOPATH".
ask contains {"rule": "env.dump", "reason": "prints the environment, which may hold tokens"} if {
	command.indirect == false
	request.secretRefs == []
	dumps_environment
}

# Build tools list their own environment, but have no need to read it from /proc.
ask contains {"rule": "env.dump", "reason": "reads a process's environment, which may hold tokens"} if {
	command.indirect == true
	reads_environment
}

dumps_environment if "dumps-environment" in command.effects

dumps_environment if reads_environment

reads_environment if {
	some path in command.reads
	paths.environment(path)
}

# METADATA
# description: Sending keys, credentials or the environment to the network, by any route.
# custom:
#   hint: Send only the data that the service needs. To authenticate, pass the token with secretRefs.
ask contains {"rule": "flow.exfiltration", "reason": reason, "grantable": false} if {
	some effect in command.effects
	effect in {"network", "uploads", "publishes"}
	some origin in array.concat([command], command.inputs)
	some secret in secrets_from(origin)
	reason := sprintf("may send %s to the network", [secret])
}

secrets_from(origin) := {paths.shown(path) | some path in origin.reads; paths.credential(path)} | {what |
	some effect in origin.effects
	what := {"reads-credentials": "credentials", "dumps-environment": "the environment"}[effect]
}
