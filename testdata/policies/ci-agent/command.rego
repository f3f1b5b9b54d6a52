package guardexec.command

import data.guardexec.lib
import input.command

# METADATA
# description: The review agent reads the checkout and nothing else.
# custom:
#   hint: Only files in the checkout can be read here.
deny contains {"rule": "ci.read-outside", "reason": sprintf("reads %s", [path.path])} if {
	some path in command.reads
	not path.zone in {"workspace", "stream"}
}

# The one thing beyond reading: it leaves its review in a file.
allow if {
	command.program in {"echo", "printf", "cat", "tee"}
	not command.byPath
	every path in lib.changed_paths(command) {
		lib.path_matches(path, ["review.md"])
	}
}
