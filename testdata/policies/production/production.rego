package guardexec.command

import input.command

# METADATA
# description: Changes to a production cluster need two people from SRE.
# custom:
#   hint: Try it on staging first, with --context staging.
ask contains {"rule": "acme.production", "reason": reason, "quorum": 2, "approvers": ["sre"]} if {
	command.program in {"kubectl", "helm"}
	"changes-infrastructure" in command.effects

	# Listing the safe contexts, not the dangerous ones, also covers an unknown one.
	not command.context.kubeContext in data.clusters.nonproduction
	reason := sprintf("changes the cluster %q, which may be production", [command.context.kubeContext])
}
