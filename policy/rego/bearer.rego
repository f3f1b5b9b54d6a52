# When curl sends secrets to the hosts that they are bound to, and nowhere else.
package guardexec.bearer

import data.guardexec.paths

# Every secret of the request is bound to every host that the command names.
stays_home(command, request) if {
	request.secretRefs != []
	every name in request.secretRefs {
		sends(command, request, name)
	}
}

sends(command, request, name) if {
	command.program == "curl"
	genuine(command)
	command.remote == ""
	command.env == []
	urls := array.concat(command.operands, object.get(command.flags, "--url", []))
	urls != []
	every variable, _ in request.env {
		not regex.match(steering_variables, variable)
	}
	every flag, _ in command.flags {
		flag in plain_flags
	}
	every url in urls {
		reaches(url, request.secretHosts[name])
	}
	only_in_headers(command, request.secretRefs)
}

# The installed program, and not one that the project has put on PATH.
genuine(command) if {
	command.byPath == false
	not command.executable.zone in {"workspace", "temp"}
}

genuine(command) if paths.installed(command.executable)

# They choose a proxy, a trust store, a key log or a .curlrc.
steering_variables := `(?i)proxy|^curl_|^ssl|^home$|^xdg_config_home$|^hostaliases$|^res_options$|^localdomain$`

# None of these follows a redirect, picks a proxy or an address, weakens TLS, reads options or shows the request.
plain_flags := {
	"--header", "--oauth2-bearer", "--request", "--get", "--head", "--url", "--url-query", "--user-agent",
	"--data", "--data-raw", "--data-urlencode", "--form", "--form-string", "--upload-file",
	"--silent", "--show-error", "--fail", "--fail-with-body", "--include", "--compressed", "--globoff", "-g",
	"--output", "--remote-name", "--dump-header", "--write-out", "--no-progress-meter", "--no-buffer", "-N",
	"--max-time", "--connect-timeout", "--retry", "--retry-delay", "--retry-max-time", "--range", "--disable", "-q",
}

# The host is written out, with no user, variable or pattern in it.
url_pattern := `^(https?)://([a-z0-9.-]+|\[[0-9a-f:]+\])(?::([0-9]+))?(?:[/?#]|$)`

reaches(url, hosts) if {
	[[_, scheme, host, port]] := regex.find_all_string_submatch_n(url_pattern, lower(url), 1)
	private(scheme, host)
	some entry in hosts
	some address in {host, concat(":", [host, port_of(scheme, port)])}
	is_host(entry, address)
}

private("https", _)

private("http", host) if regex.match(`^(localhost|127(\.[0-9]+){3}|\[::1\])$`, host)

port_of(scheme, "") := {"http": "80", "https": "443"}[scheme]

port_of(_, port) := port if port != ""

is_host(entry, address) if entry == address

is_host(entry, address) if {
	startswith(entry, "*.")
	endswith(address, trim_prefix(entry, "*"))
}

# Nothing is unknown but the secrets, which stand whole in headers.
only_in_headers(command, names) if {
	secret := secret_pattern(names)
	headers := object.get(command.flags, "--header", [])
	every header in headers {
		regex.match(`^[A-Za-z0-9_-]+:[^\r\n]*$`, header)
		not startswith(lower(header), "host:")
	}
	carried := array.concat(headers, object.get(command.flags, "--oauth2-bearer", []))
	holding(carried, secret) > 0
	holding(carried, secret) == holding(command.args, secret)
	every name in command.expands {
		name in names
	}
	every unknown in command.unknowns {
		just_secrets(unknown, names)
	}
}

# A value that is known but for the secrets in it.
just_secrets(unknown, names) if {
	names != []
	unknown.kind == "operand"
	regex.match(secret_pattern(names), unknown.text)
	not regex.match("[$`]", regex.replace(unknown.text, secret_pattern(names), ""))
}

# The exec gate sees the mask where the text has the variable.
secret_pattern(names) := sprintf(`\$(%[1]s)\b|\$\{(%[1]s)\}|\[REDACTED:(%[1]s)\]`, [concat("|", names)])

holding(words, pattern) := count([word | some word in words; regex.match(pattern, word)])
