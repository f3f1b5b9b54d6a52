# METADATA
# description: Helpers for team policies. Import them with `import data.guardexec.lib`.
package guardexec.lib

# METADATA
# description: The command is `program` with a subcommand that starts with `words`, as in `lib.runs(input.command, "git", ["push"])`.
runs(command, program, words) if {
	command.program == program
	array.slice(command.subcommand, 0, count(words)) == words
}

# METADATA
# description: >-
#   The command has one of `names`, a list or set of flags with their dashes. Known programs' flags are read as the
#   program reads them; for other programs, an argument must be the flag or start with it and `=`.
has_flag(command, names) if {
	some name in names
	name in object.keys(command.flags)
}

has_flag(command, names) if {
	not command.known
	some name in names
	some arg in command.args
	name == split(arg, "=")[0]
}

# METADATA
# description: The set of values given to any of the flags in `names`. It is empty if there are none.
flag_values(command, names) := {value | some name in names; some value in command.flags[name]} | {value |
	not command.known
	some name in names
	some i, arg in command.args
	some value in value_after(name, arg, array.slice(command.args, i + 1, i + 2))
}

value_after(name, arg, next) := next if arg == name

value_after(name, arg, _) := [substring(arg, count(name) + 1, -1)] if startswith(arg, concat("", [name, "="]))

# METADATA
# description: The set of paths that the command writes or deletes, without streams such as `/dev/null`.
changed_paths(command) := {path | some path in array.concat(command.writes, command.deletes); path.zone != "stream"}

# METADATA
# description: The path is the absolute directory `dir` or lies below it.
path_under(path, dir) if startswith(concat("", [path.path, "/"]), concat("", [trim_right(dir, "/"), "/"]))

# METADATA
# description: >-
#   The path matches one of the glob `patterns`, in which `*` stops at a slash and `**` does not. A pattern that starts
#   with `/` is compared with the absolute path, any other with the path within the workspace.
path_matches(path, patterns) if {
	some pattern in patterns
	startswith(pattern, "/")
	glob.match(pattern, ["/"], path.path)
}

path_matches(path, patterns) if {
	path.zone == "workspace"
	some pattern in patterns
	glob.match(pattern, ["/"], path.relative)
}

# METADATA
# description: The host is one of `patterns`, in any letter case. `*.example.com` covers its subdomains at any depth, but not `example.com`.
host_matches(host, patterns) if {
	some pattern in patterns
	lower(trim_suffix(host, ".")) == lower(pattern)
}

host_matches(host, patterns) if {
	some pattern in patterns
	startswith(pattern, "*.")
	endswith(lower(trim_suffix(host, ".")), lower(substring(pattern, 1, -1)))
}

# METADATA
# description: The command names at least one host, every host matches `patterns`, and no value in the command is unknown.
only_hosts(command, patterns) if {
	command.hosts != []
	command.unknowns == []
	every host in command.hosts {
		host_matches(host, patterns)
	}
}

# METADATA
# description: This layer has marked the session with `name`.
marked(name) if mark_count(name) > 0

# METADATA
# description: How many times this layer has marked the session with `name`. It is 0 if it never has.
mark_count(name) := count(object.get(input.session.marks, name, []))

# METADATA
# description: How many of those were within the last `period`, such as `"10m"` or `"24h"`, as in `lib.marks_within("deleted", "10m")`.
marks_within(name, period) := count([at |
	since := time.parse_rfc3339_ns(input.request.time) - time.parse_duration_ns(period)
	some at in object.get(input.session.marks, name, [])
	time.parse_rfc3339_ns(at) > since
])

# METADATA
# description: >-
#   The push may update a reference that matches one of the glob `patterns`, such as `"refs/heads/release/*"`. That
#   holds for `--all` and `--mirror` too, and for a name that cannot be known.
pushes_to(command, patterns) if {
	some ref in command.refs
	some pattern in patterns
	overlap(ref.to, pattern)
}

overlap(name, pattern) if glob.match(pattern, null, name)

overlap(name, pattern) if {
	contains(name, "*")
	startswith(pattern, split(name, "*")[0])
}

overlap(name, pattern) if {
	contains(name, "*")
	contains(pattern, "*")
	startswith(name, split(pattern, "*")[0])
}
