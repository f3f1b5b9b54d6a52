# Where people install their tools, beyond the system's directories. Writing
# there asks, so what lies there is as good as a program on PATH. The lists are
# in toolchains/data.json.
package guardexec.toolchain

import data.guardexec.agents

any_of(patterns) := sprintf("(%s)", [concat("|", patterns)])

holds(path) if {
	[path.zone, path.known, path.created] == ["home", true, false]
	in_home(path.relative)
}

in_home(relative) if regex.match(sprintf("^%s(/|$)", [any_of(data.toolchains.home)]), relative)

# A script of a skill or plugin that the person has installed for an agent.
skill_script(path) if {
	[path.zone, path.known, path.created] == ["home", true, false]
	regex.match(sprintf("^%s/(skills?|plugins?|extensions?)/", [agents.directory_pattern]), concat("", ["/", path.relative]))
}

# Whether a directory, as it is written, belongs to a toolchain.
directory(dir, request) if {
	request.home != ""
	startswith(dir, concat("", [request.home, "/"]))
	in_home(trim_prefix(dir, concat("", [request.home, "/"])))
	plain(dir)
}

directory(dir, _) if {
	regex.match(sprintf("^%s(/|$)", [any_of(data.toolchains.system)]), dir)
	plain(dir)
}

# A toolchain's variable that the environment lacks is read both as unknown and as empty.
directory(dir, _) if {
	root := sprintf(`\$%s|\$\(%s\)`, [any_of(data.toolchains.variables), any_of(data.toolchains.queries)])
	regex.match(sprintf("^(%s)?(/%s)?$", [root, any_of(data.toolchains.subfolders)]), dir)
}

plain(dir) if not regex.match("[$`]|(^|/)\\.\\.(/|$)", dir)
