# Environment variables that load code or redirect tools. The lists are in
# variables/data.json, by the kind of value that each variable takes.
package guardexec.environment

# The first kind that lists the name, so LD_PRELOAD is a loader although LD_* is listed too.
kind(name) := [candidate |
	some candidate in ["path", "loader", "program", "tool", "location", "options", "setting", "credential", "other"]
	listed(upper(name), data.variables.kinds[candidate])
][0]

listed(name, patterns) if name in patterns

listed(name, patterns) if glob.match(concat("", ["{", concat(",", patterns), "}"]), null, name)

# Whether a value is everyday work for a variable of that kind.
harmless(_, value, _) if value in {"", "/dev/null"}

harmless("other", value, _) if value in {"off", "direct"}

harmless("credential", _, _)

harmless("setting", value, _) if not regex.match("^[/~.]|[$`]", value)

harmless("program", value, _) if regex.match(`^(/usr/bin/|/bin/)?(:|cat|true|false|less|more)$`, value)

harmless("tool", value, _) if {
	regex.match(`^(/usr/bin/|/bin/)?((ba|z)?sh|g?cc|[gc]\+\+|clang(\+\+)?|s?ccache|g?make)(-[0-9]+)?$`, value)
}

harmless("options", value, _) if {
	every option in split(value, " ") {
		regex.match(plain_options, option)
	}
}

# The project's own code runs anyway, so a search path may point into it.
harmless("location", value, request) if {
	request.profile != "strict"
	every entry in split(value, ":") {
		not regex.match(`(^|/)\.\.(/|$)|^~`, entry)
		local(entry, request)
	}
}

plain_options := concat("|", [
	`^$|^-(O.?|g[0-9]?|w|v|s|j[0-9]*|W(no-)?[a-z][a-z0-9=-]+|[DUAILl][\w./=+-]*|m[\w=.-]+|std=.+|static|pthread|warnings)$`,
	`^warnings$|^-f(no-)?(PI[CE]|pi[ce]|sanitize=[a-z,]+|omit-frame-pointer|lto|openmp|stack-protector[a-z-]*)$`,
	`^-(X(m[sx]|ss)[0-9]+[kKmMgG]?|XX:[+-]\w+|XX:\w+=[0-9]+[kKmMgG]?|W[0-2]|W:[a-z-]+|race|trimpath)$`,
	`^-(tags|count|timeout|buildvcs|p)=[\w,]+$|^(-C)?(target-cpu|opt-level|debuginfo|target-feature)=[\w,+-]+$|^-C$`,
	`^--(max[-_]old[-_]space[-_]size=[0-9]+|no-(warnings|deprecation)|trace-[a-z-]+|enable-source-maps)$`,
	`^--(experimental-(vm-modules|strip-types)|openssl-legacy-provider|expose-gc|no-print-directory)$`,
])

local(entry, _) if not startswith(entry, "/")

local(entry, request) if below(entry, request.workspace)

local(entry, request) if {
	regex.match(`^(/private)?/(tmp|var/tmp|var/folders)(/|$)`, entry)
	not below(entry, request.home)
}

below(entry, dir) if {
	dir != ""
	startswith(concat("", [entry, "/"]), concat("", [dir, "/"]))
}
