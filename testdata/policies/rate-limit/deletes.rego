# A session may delete three times in ten minutes, and twenty times in all before a person looks.
package guardexec.command

import data.guardexec.lib
import input.command

mark contains "deleted" if deletes

# METADATA
# description: A fourth delete within ten minutes.
# custom:
#   hint: Wait a few minutes, or ask the user whether so much should go.
deny contains {"rule": "acme.delete-rate", "reason": "is the fourth delete in ten minutes"} if {
	deletes
	lib.marks_within("deleted", "10m") >= 3
}

# METADATA
# description: More than twenty deletes in a session.
ask contains {"rule": "acme.delete-total", "reason": "is past twenty deletes in this session", "grantable": false} if {
	deletes
	lib.mark_count("deleted") >= 20
}

# Builds clear up in temp all day.
deletes if {
	some path in command.deletes
	not path.zone in {"temp", "cache"}
}
