# The request as a whole.
package guardexec.request

import input.request

# METADATA
# description: Text that does not parse. It is never allowed or waived.
# custom:
#   hint: Fix the syntax, or split the text into simpler commands.
ask contains object.union(about(unknown), {"rule": "syntax.invalid"}) if {
	some unknown in input.unknowns
	unknown.kind == "syntax"
}

# METADATA
# description: Text that bash may read or evaluate differently from the parser. It is never allowed or waived.
# custom:
#   hint: Write it plainly, with ordinary names, numbers and line ends.
ask contains object.union(about(unknown), {"rule": "syntax.ambiguous"}) if {
	some unknown in input.unknowns
	unknown.kind != "syntax"
}

about(unknown) := {"reason": unknown.reason, "text": unknown.text, "span": unknown.span, "grantable": false}

# METADATA
# description: A `cwd` outside the workspace, links resolved.
# custom:
#   hint: Use a cwd inside the workspace. The operator can add a directory with workspace.extra.
deny contains {"rule": "request.cwd", "reason": reason, "text": request.cwd.path} if {
	not request.cwd.zone in {"workspace", "remote"}
	request.workspace != ""
	request.intercepted == false
	not startswith(request.cwd.path, concat("", [request.workspace, "/"]))
	reason := sprintf("the cwd %s is outside the workspace %s", [request.cwd.path, request.workspace])
}

# METADATA
# description: A request to leave the sandbox. It always asks, and cannot be waived or granted.
# custom:
#   hint: Run it without elevated if it can work inside the sandbox, or wait for approval.
ask contains {"rule": "request.elevated", "reason": "asks to run outside the sandbox", "grantable": false} if {
	request.elevated == true
	request.intercepted == false
}

# METADATA
# description: Every request, under `ask = "always"`. It cannot be waived or granted.
# custom:
#   hint: Wait for a person to approve it, then run the same command again.
ask contains {"rule": "ask.always", "reason": "a person approves every command here", "grantable": false} if {
	request.ask == "always"
	request.intercepted == false
}

# METADATA
# description: A command started with `&` that nothing waits for, outside a background job.
# custom:
#   hint: Use background (--background) instead of &, to get a job whose output you can read and that you can end.
warn contains {"rule": "request.ampersand", "reason": reason, "text": command.text, "span": command.span} if {
	request.background == false
	contains(request.command, "&")
	some command in input.commands
	command.background
	not command.indirect
	command.wrappers == []
	not waits
	reason := "nothing waits for this command, so its output and exit code are lost"
}

waits if {
	some command in input.commands
	command.program in {"wait", "kill"}
}
