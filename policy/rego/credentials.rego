# Keys, tokens and the environment.
package guardexec.command

import data.guardexec.paths
import input.command
import input.request

# METADATA
# description: Reading keys, credentials or `.env` files, or printing a token.
# custom:
#   tools: true
#   hint: Let the program that needs the secret load it, or pass it with secretRefs. Templates such as .env.example are free to read, and so are names and counts, as in cut -d= -f1 .env.
ask contains {"rule": "read.credentials", "reason": sprintf("reads %s, which may hold secrets", [paths.shown(path)])} if {
	command.reads[0]
	some path in command.reads
	paths.credential(path)
	not path.path in command.conceals
}

ask contains {"rule": "read.credentials", "reason": sprintf("gives %s, which may hold secrets, another name", [paths.shown(path)])} if {
	command.flags["--suffix"]
	command.program in {"cp", "mv", "ln", "install", "rsync"}
	some path in command.writes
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
	not concat("", ["$", name]) in command.conceals
}

ask contains {"rule": "read.credentials", "reason": sprintf("reads the whole device %s", [path.path])} if {
	command.reads[0]
	some path in command.reads
	path.zone == "device"
	regex.match(`^/dev/(k?mem$|[shv]d[a-z]|xvd|nvme|mmcblk|r?disk|mapper/|dm-|md[0-9])`, path.path)
}

# Text tools put their arguments in their output or their error messages.
printed_variables contains name if {
	command.expands[0]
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
# description: Output that would carry a secret from a file, a remote's URL, a container's environment or a trace.
# custom:
#   tools: true
#   hint: >-
#     Print only the part that you need, or count or name the matches (grep -c, grep -l, jq keys,
#     docker inspect -f). Leave the file out of a search, and turn tracing off around a secret.
ask contains {"rule": "output.secret", "reason": sprintf(printed_secrets[secret.kind], [secret.source])} if {
	command.reveals[0]
	some secret in command.reveals
	printed_secrets[secret.kind]
	not masked(secret, request)
	not named_already(secret, command.reads)
}

printed_secrets := {
	"file": "would print a secret that is in %s",
	"unsearched": "would print from %s, which is too large to search for secrets; head and tail are searched",
	"variable": "prints %s, which holds a token",
	"git-settings": "would print a credential that is in %s",
	"container": "prints %s, which may hold secrets",
	"trace": "the shell's trace would print a secret from %s",
}

masked(secret, run) if {
	secret.maskable
	run.enforced.masked
}

masked(secret, run) if {
	some name in run.secretRefs
	secret.source == concat("", ["$", name])
}

named_already(secret, reads) if {
	some path in reads
	path.path == secret.source
	paths.credential(path)
}

# METADATA
# description: Staging a file that holds secrets, as `git add -f .env` does.
# custom:
#   hint: Name the files that you mean to add, and commit a template such as .env.example in its place.
ask contains {"rule": "git.stage-secret", "reason": sprintf("stages %s, which may hold secrets", [secret.source])} if {
	command.reveals[0]
	some secret in command.reveals
	secret.kind == "staged"
}

# METADATA
# description: Writing a mask such as `[REDACTED:NAME]` into a file, where it would replace the secret.
# custom:
#   hint: The mask is only in the output that you read. Edit the other lines in place, and leave that one as it is.
ask contains {"rule": "write.mask", "reason": "writes the mask of a secret into a file"} if {
	command.writesMask == true
}

# METADATA
# description: Printing the whole environment.
# custom:
#   tools: true
#   hint: Print the one variable that you need, as in echo "$GOPATH".
ask contains {"rule": "env.dump", "reason": "prints the environment, which may hold tokens"} if {
	command.indirect == false
	request.secretRefs == []
	dumps_environment
	not "environment" in command.conceals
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
