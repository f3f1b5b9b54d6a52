# Acting on the outside world.
package guardexec.command

import data.guardexec.bearer
import input.command

# METADATA
# description: Publishing, releasing, commenting or sending.
# custom:
#   hint: Other people will see this. Wait for a person to approve it, then run the same command again.
ask contains {"rule": "network.publish", "reason": "publishes or changes something that other people see"} if {
	"publishes" in command.effects
	command.program != "git"
}

# METADATA
# description: Sending data to a host.
# custom:
#   hint: Wait for a person to approve what is sent, then run the same command again.
ask contains {"rule": "network.upload", "reason": sprintf("sends data to %s", [destination])} if {
	"uploads" in command.effects
	not "publishes" in command.effects
}

# METADATA
# description: Talking to a host that the command names, as curl and ssh do. A plain read from this machine's loopback passes.
# custom:
#   hint: Use the service's own read-only client, such as gh or kubectl get, or wait for approval.
ask contains {"rule": "network.access", "reason": sprintf("connects to %s", [destination])} if {
	"network" in command.effects
	not "uploads" in command.effects
	not "publishes" in command.effects
	not bearer.stays_home(command, input.request)
	not reads_loopback
}

destination := concat(", ", command.hosts) if command.hosts != []

else := "the network"

# METADATA
# description: Accepting connections, other than as the project's own server.
# custom:
#   hint: Start the project's server through its task runner, or wait for approval.
ask contains {"rule": "network.listen", "reason": "accepts connections from the network"} if {
	"listens" in command.effects
}

# METADATA
# description: Handing a shell to the network.
# custom:
#   hint: Run the commands that you need one by one. For another machine, use ssh with a command.
deny contains {"rule": "network.shell", "reason": "hands a shell to whoever is on the other end"} if {
	"remote-shell" in command.effects
}

deny contains {"rule": "network.shell", "reason": "hands a shell to whoever is on the other end"} if {
	command.stdin == "network"
	command.code.source in {"stdin", "interactive"}
}
