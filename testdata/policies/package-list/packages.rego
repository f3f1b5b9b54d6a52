# Only listed packages may be installed, and only from a listed registry.
package guardexec.command

import input.command

# METADATA
# description: A package that is not on the list, whether the command or a manifest names it.
# custom:
#   hint: Use a listed package, or ask the security team to add this one.
deny contains {"rule": "acme.package", "reason": reason, "metadata": {"control": "SC-1"}} if {
	some wanted in command.packages
	wanted.known
	not listed(wanted)
	reason := sprintf("installs %q from the registry %s, which is not on the list", [wanted.name, wanted.registry])
}

# METADATA
# description: An install of which not every package can be known.
ask contains {"rule": "acme.package-unknown", "reason": "may install what is not on the list", "grantable": false} if {
	some wanted in command.packages
	not wanted.known
}

# Adding a listed package needs no approval.
waive contains "packages.add" if {
	command.packages != []
	every wanted in command.packages {
		listed(wanted)
	}
}

listed(wanted) if {
	wanted.registry in data.packages.registries
	some version in data.packages.allowed[wanted.ecosystem][wanted.name]
	glob.match(version, null, wanted.version)
}
