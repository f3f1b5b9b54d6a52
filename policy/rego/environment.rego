# Variables that the command text sets, judged by their values.
package guardexec.command

import data.guardexec.environment
import data.guardexec.toolchain
import input.command
import input.request

# METADATA
# description: Setting `LD_PRELOAD`, `BASH_ENV` or another variable that makes every program or shell run foreign code.
# custom:
#   hint: Run the program without it. Link the library in, or source the file, where it is needed.
deny contains {"rule": "env.loader", "reason": sprintf("%s makes other programs run foreign code", [name])} if {
	command.env[0]
	some [name, "loader"] in risky_variables
}

# METADATA
# description: Adding a directory to `PATH` in the command text, unless it lies inside the project or a toolchain.
# custom:
#   hint: Name the program by its path, as in ./bin/tool. The operator can prepend to PATH in the configuration.
ask contains {"rule": "env.path", "reason": "changes PATH, and with it which programs run"} if {
	command.env[0]
	command.indirect == false
	some variable in command.env
	variable.name == "PATH"
	not everyday_path(variable)
}

# A secret may be bound to a program by its name, so then no name may change its meaning.
everyday_path(variable) if {
	request.profile != "strict"
	request.secretRefs == []

	# In zsh, a loop over `path` replaces all of it by accident.
	contains(variable.value, ":")
	every dir in split(variable.added, ":") {
		holds_tools(dir, variable)
	}
}

holds_tools(dir, _) if toolchain.directory(dir, request)

# The project's programs are looked into, which needs all of PATH, and none of them to be new.
holds_tools(dir, variable) if {
	variable.known
	in_project(dir)
	every other in input.commands {
		every path in other.writes {
			not contains(path.path, concat("", [trim_right(trim_prefix(dir, "./"), "/"), "/"]))
		}
	}
}

in_project(dir) if {
	request.workspace != ""
	startswith(dir, concat("", [request.workspace, "/"]))
	toolchain.plain(dir)
}

in_project(dir) if {
	command.dir.zone == "workspace"
	regex.match(`^(\./)?\.?\w[\w./-]*$`, dir)
	toolchain.plain(dir)
}

# METADATA
# description: >-
#   Setting a variable that loads code or redirects a tool, unless the value is an everyday one, as in `PYTHONPATH=.`
#   or `GIT_PAGER=cat`.
# custom:
#   hint: Leave the variable out, or use the tool's own option for it.
ask contains {"rule": "env.risky", "reason": sprintf("this value of %s can load code or redirect a tool", [name])} if {
	command.env[0]
	some [name, kind] in risky_variables
	not kind in {"loader", "path"}
}

risky_variables contains [variable.name, kind] if {
	command.indirect == false
	some variable in command.env
	takes_effect(variable)
	kind := environment.kind(variable.name)
	not everyday(kind, variable)
}

takes_effect(variable) if variable.exported

# The shell obeys these itself, or a later `set -a` could export them.
takes_effect(variable) if variable.name in {"LD_PRELOAD", "BASH_ENV", "PS4", "CDPATH"}

everyday(kind, variable) if {
	variable.known
	environment.harmless(kind, variable.value, request)

	# That would swap in a git configuration, which asks when it is written.
	not [command.program, variable.name] in {["git", "HOME"], ["git", "XDG_CONFIG_HOME"]}
}

# Adding to an inherited search path, as in PYTHONPATH=src:$PYTHONPATH.
everyday("location", variable) if {
	not variable.known
	added := regex.replace(variable.value, sprintf(`(^|:)\$(%s|\{%s[^}]*\})(:|$)`, [variable.name, variable.name]), ":")
	regex.match(`^:?[\w./-]+(:[\w./-]*)*$`, added)
	added != variable.value
	environment.harmless("location", added, request)
}

everyday("credential", _)

# The libraries of CUDA and its like.
everyday("other", variable) if {
	variable.name in {"LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"}
	request.secretRefs == []
	every dir in split(trim_suffix(variable.value, ":"), ":") {
		holds_libraries(dir, variable.name)
	}
}

holds_libraries(dir, name) if dir == concat("", ["$", name])

holds_libraries(dir, _) if {
	dir != ""
	toolchain.directory(dir, request)
}
