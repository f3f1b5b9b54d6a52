package guardexec.command_test

import data.guardexec.command

change_in(context) := {"program": "helm", "effects": ["changes-infrastructure"], "context": {"kubeContext": context}}

test_production_needs_two_from_sre if {
	some finding in command.ask with input.command as change_in("prod-eu")
	finding.quorum == 2
	finding.approvers == ["sre"]
}

test_staging_is_left_to_the_built_in_rules if {
	count(command.ask) == 0 with input.command as change_in("staging")
}
