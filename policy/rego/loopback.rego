# Looking at a server on this machine, as one does after starting it.
package guardexec.command

import input.command

reads_loopback if {
	command.unknowns == []
	command.hosts != []
	every host in command.hosts {
		regex.match(data.loopback.host, host)
	}

	# Any other option may send the request elsewhere, or make it more than a read.
	every flag, _ in command.flags {
		flag in data.loopback.options[command.program]
	}
	only_looks
}

only_looks if command.program in {"ping", "ping6"}

only_looks if {
	command.program in {"nc", "ncat", "netcat"}
	command.flags["-z"]
}

only_looks if {
	command.program in {"curl", "wget", "http", "xh"}
	every url in array.concat(command.operands, object.get(command.flags, "--url", [])) {
		plain_read(url)
	}
	every header in object.get(command.flags, "--header", []) {
		not regex.match(`(?i)^@|method|^x-vault|[\r\n]`, header)
	}
}

plain_read(word) if {
	regex.match(data.loopback.url, word)
	not regex.match(data.loopback.control_ports, word)
	not regex.match(data.loopback.telling_words, word)
	not may_bounce(word)
}

plain_read(word) if {
	command.program in {"http", "xh"}
	upper(word) in {"GET", "HEAD"}
}

# A server may send the client on to an address that the request names.
may_bounce(url) if regex.match(`(?i)\?.*(//|%2f%2f)`, url)
