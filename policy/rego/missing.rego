# A program that is not there does nothing, so its caller gets the shell's
# "command not found" at once. That is certain only where guardexec starts the
# shell itself, and nothing else in the request could put the program in place.
package guardexec.command

import input.command
import input.request

allow if {
	request.enforced.run
	not_found(command)
	not contains(request.command, "command_not_found_handle")
	every other in input.commands {
		leaves_programs_alone(other)
	}
}

not_found(candidate) if {
	[candidate.known, candidate.builtin, candidate.remote] == [false, false, ""]
	[candidate.executable.exists, candidate.executable.created] == [false, false]
	candidate.executable.zone != "unknown"

	# Others, such as npx and uv, have their own ways to find or fetch a program.
	every wrapper in candidate.wrappers {
		wrapper in {"command", "exec", "nice", "nohup", "time", "timeout"}
	}
}

leaves_programs_alone(other) if {
	keeps_path(other)
	not_found(other)
}

leaves_programs_alone(other) if {
	keeps_path(other)
	other.code.source == ""
	other.known
	not other.program in {".", "alias", "enable", "eval", "hash", "source"}
	every effect in other.effects {
		effect in {"read-only", "queries", "shell-state", "wraps"}
	}
}

keeps_path(other) if {
	every variable in other.env {
		variable.name != "PATH"
	}
}
