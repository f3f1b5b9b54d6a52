package guardexec.command

import input.command

# METADATA
# description: Changes to a production cluster need two people from SRE.
# custom:
#   hint: Try it on staging first, with --context staging.
ask contains {"rule": "acme.production", "reason": reason, "quorum": 2, "approvers": ["sre"]} if {
	changes_cluster

	# Listing the safe contexts, not the dangerous ones, also covers an unknown one.
	not command.context.kubeContext in data.clusters.nonproduction
	reason := sprintf("changes the cluster %q, which may be production", [command.context.kubeContext])
}

# A context's name is the user's to choose. Its server is not.
ask contains {"rule": "acme.production", "reason": reason, "quorum": 2, "approvers": ["sre"]} if {
	changes_cluster
	command.context.kubeServer in data.clusters.production_servers
	reason := sprintf("changes the production server %s", [command.context.kubeServer])
}

ask contains {"rule": "acme.production", "reason": reason, "quorum": 2, "approvers": ["sre"]} if {
	command.program in {"terraform", "tofu", "terragrunt"}
	"changes-infrastructure" in command.effects
	not command.context.terraformWorkspace in data.terraform.nonproduction
	reason := sprintf("changes the workspace %q, which may be production", [command.context.terraformWorkspace])
}

changes_cluster if {
	command.program in {"kubectl", "helm"}
	"changes-infrastructure" in command.effects
}

# A command behind kubectl exec has the context of that kubectl.
changes_cluster if {
	"kubectl" in command.wrappers
	not only_looks
}

only_looks if {
	command.known
	every effect in command.effects {
		effect in {"read-only", "queries", "wraps", "shell-state"}
	}
}
