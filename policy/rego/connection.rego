# A connection that a command in the sandbox makes through its proxy.
package guardexec.command

import input.command
import input.request

# METADATA
# description: A connection from the sandbox to a host that neither `allow_hosts` nor the running command names.
# custom:
#   tools: true
#   hint: Wait for a person to approve it, then run the command again. The operator can list the host in `[sandbox] allow_hosts`.
ask contains {"rule": "network.host", "reason": sprintf("connects to %s, which the command does not name", [destination])} if {
	request.tool == "connect"
	request.intercepted
	count(request.hosts) == 0
	some destination in command.operands
}
