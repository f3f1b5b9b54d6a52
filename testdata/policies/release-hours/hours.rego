# Release branches and tags may be pushed only in working hours.
package guardexec.command

import data.guardexec.lib
import input.command

# METADATA
# description: A push that may reach a release, outside the hours when someone is there to watch it.
# custom:
#   hint: Push a topic branch now, and the release in working hours.
deny contains {"rule": "acme.release-hours", "reason": "pushes a release outside working hours"} if {
	lib.pushes_to(command, data.release.refs)
	not in_working_hours
	not "on-call" in input.request.groups
}

in_working_hours if {
	now := [time.parse_rfc3339_ns(input.request.time), data.release.timezone]
	time.weekday(now) in data.release.days
	[hour, _, _] := time.clock(now)
	hour >= data.release.from
	hour < data.release.until
}
