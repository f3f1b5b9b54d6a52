package guardexec.allow_test

import data.guardexec.command

described(changes) := object.union(
	{
		"program": "tool", "known": true, "byPath": false, "indirect": false, "effects": ["read-only"], "writes": [],
		"deletes": [], "executable": {"path": "/usr/bin/tool", "zone": "system"}, "code": {"source": ""},
	},
	changes,
)

allowed(profile, changes) if {
	command.allow with input.command as described(changes)
		with input.request as {"profile": profile, "enforced": {"sandbox": false}}
}

test_a_described_command_is_allowed_in_every_profile[profile] if {
	some profile in ["default", "strict", "permissive"]
	allowed(profile, {})
}

test_an_unknown_program_is_allowed_only_by_the_permissive_profile if {
	allowed("permissive", {"known": false})
	not allowed("default", {"known": false})
	not allowed("strict", {"known": false})
}

test_a_known_name_outside_the_system_gets_none_of_its_allowances[profile] if {
	some profile in ["default", "strict", "permissive"]
	not allowed(profile, {"byPath": true, "executable": {"path": "/srv/tool", "text": "/srv/tool"}})
}

test_the_strict_profile_does_not_allow_a_new_effect if not allowed("strict", {"effects": ["read-only", "novel"]})

test_missing_facts_allow_nothing if not command.allow with input.command as {} with input.request as {}
