# Changes to the machine and to the services behind it.
package guardexec.command

import input.command

# METADATA
# description: Acting as another user, or leaving a confinement.
# custom:
#   hint: Run it without the extra privilege if you can, or wait for approval.
ask contains {"rule": "system.privilege", "reason": "runs with more privilege than this user has"} if {
	"privilege" in command.effects
}

# METADATA
# description: Changing services, mounts, the network, the kernel, schedules or power.
# custom:
#   hint: Looking at the status is free. To change it, wait for approval.
ask contains {"rule": "system.change", "reason": "changes this machine's services or settings"} if {
	"changes-system" in command.effects
}

# METADATA
# description: Changing users, groups or passwords through their own tools.
# custom:
#   hint: Say which account you need and why, and wait for approval.
ask contains {"rule": "system.accounts", "reason": "changes users, groups or passwords"} if {
	"changes-accounts" in command.effects
}

# METADATA
# description: Changing a tool's own configuration or login.
# custom:
#   hint: Pass the setting as an option of the one command that needs it, or wait for approval.
ask contains {"rule": "system.settings", "reason": sprintf("changes the settings or login of %s", [command.program])} if {
	"changes-settings" in command.effects
	not configures_fixture
	not sets_harmless_git_key
	not installs_own_hooks
}

# A prepare script does this on every install.
installs_own_hooks if {
	command.indirect
	command.program == "husky"
}

# Test suites make repositories in temp, and must name an author to commit there.
configures_fixture if {
	command.indirect
	[command.program, command.subcommand, command.dir.zone] == ["git", ["config"], "temp"]
	object.keys(command.flags) - {"-C", "--local"} == set()
	lower(command.operands[0]) in {"user.name", "user.email", "commit.gpgsign", "tag.gpgsign", "init.defaultbranch", "core.autocrlf"}
}

# METADATA
# description: Signalling processes. A script may `kill` by process id, as it does for its own children.
# custom:
#   hint: Start long-running commands as background jobs and end them with `guardexec kill`, or wait for approval.
ask contains {"rule": "system.signal", "reason": "signals processes that may not be yours"} if {
	"signals-processes" in command.effects
	not ends_own_child
}

ends_own_child if {
	command.indirect
	command.program == "kill"
	not array.reverse(command.args)[0] in {"1", "-1"}
}

# METADATA
# description: A function that starts itself without end.
# custom:
#   hint: Use a bounded loop, or xargs -P, to run things in parallel.
deny contains {"rule": "system.fork-bomb", "reason": "starts processes until the machine stops"} if {
	"fork-bomb" in command.effects
}

# METADATA
# description: Changing clouds, clusters or containers.
# custom:
#   hint: Plans, diffs, dry runs and read-only queries are free. To apply the change, wait for approval.
ask contains {"rule": "infrastructure.change", "reason": "changes infrastructure"} if {
	"changes-infrastructure" in command.effects
}

# METADATA
# description: Changing a database, or running statements that are not known to only read.
# custom:
#   hint: Queries that only read are free. To change data or schema, wait for approval.
ask contains {"rule": "database.change", "reason": "changes a database"} if {
	"changes-database" in command.effects
}

# METADATA
# description: Installing, upgrading or removing packages by name.
# custom:
#   hint: Installing what the project already declares is free. For anything else, wait for approval.
ask contains {"rule": "packages.add", "reason": "installs or removes packages, which run their own code"} if {
	"adds-packages" in command.effects
}

# What the request itself has put in a manifest is not yet declared.
ask contains {"rule": "packages.add", "reason": reason, "grantable": false} if {
	"installs-declared" in command.effects
	some at, same in input.commands
	same == command
	some earlier in array.slice(input.commands, 0, at)
	edits_as_text(earlier)
	some path in earlier.writes
	lists_packages(path, command.reads)
	reason := sprintf("installs what this request writes into %s", [path.text])
}

edits_as_text(writer) if {
	not writer.program in {"touch", "chmod", "git"}
	every effect in writer.effects {
		not effect in {"builds", "installs-declared", "adds-packages"}
	}
	not writer.family in {"toolchain", "package-manager", "node"}
}

lists_packages(path, _) if regex.match(manifests, path.path)

lists_packages(path, reads) if {
	some read in reads
	read.path == path.path
}

manifests := concat("|", [
	`/(package|composer|deno)\.json$|/(package-lock\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock)$`,
	`/(requirements[^/]*\.(txt|in)|pyproject\.toml|Pipfile|setup\.(py|cfg)|environment\.ya?ml)$`,
	`/(Gemfile|Podfile|Cargo\.toml|go\.mod|mix\.exs|pubspec\.yaml|Chart\.yaml|[^/]*\.(gemspec|[cf]sproj))$`,
])

# METADATA
# description: "`pip --break-system-packages`."
# custom:
#   hint: Install into a virtual environment, made with python3 -m venv .venv.
warn contains {"rule": "packages.break-system", "reason": "--break-system-packages can break the system's Python"} if {
	"--break-system-packages" in command.args
}
