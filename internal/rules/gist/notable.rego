# What the built-in rules may single out by name. Naming too much only costs time.
# A rule that looks at the name of a path, or at a command's words, must be covered here.
package guardexec.gist

import data.guardexec.agents
import data.guardexec.paths

# These patterns are for a whole path in lower case.
notable.read := concat("|", [paths.credentials, paths.backups, `^/(proc|dev)/|^/etc$`])

notable.readOutside := concat("|", [notable.read, paths.logins, paths.tool_logins, `[*?[]`])

notable.changed := concat("|", [
	paths.executed_files,
	agents.directory_pattern,
	concat("", ["/", agents.any_of(agents.elsewhere), "$"]),
	`/\.(env|husky)$`,
])

# Options, and the scripts with which sed empties a file.
notable.word := `^-|^(d|1,\$d|s/\.\*//g?)$`

# Rules read the operands of these, or compare their paths with each other.
notable.programs := ["curl", "declare", "kill", "mv", "printenv", "typeset"]

notable.effects := ["changes-settings", "installs-declared", "signals-processes"]
