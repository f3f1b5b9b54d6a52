package guardexec.command

import data.guardexec.lib
import input.command

# Fetching from these hosts needs nobody. Sending data still asks, under network.upload.
waive contains "network.access" if {
	command.program == "curl"
	lib.only_hosts(command, data.curl.hosts)

	# Other flags can send the request elsewhere, as --location and --proxy do.
	every flag, _ in command.flags {
		flag in data.curl.flags
	}
}
