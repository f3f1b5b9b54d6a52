# Where less common tools keep a user's keys and tokens.
package guardexec.paths

credential(path) if {
	path.zone in {"home", "cache", "system", "other", "remote"}
	regex.match(tool_logins, lower(path.path))
	not source_file(path)
}

tool_logins := concat("|", [
	`/\.config/(age|helm/registry|ngrok|netlify|hcloud|linode-cli|scw|argocd|pip)(/|$)`,
	`/\.(ngrok2|chef|talos|step/secrets|kaggle|snowsql)(/|$)`,
	`/\.(authinfo|msmtprc|sentryclirc|pg_service\.conf|dbt/profiles\.yml|mc/config\.json|pip/pip\.conf)$`,
	`/\.[^/]+/([^/]+/){0,2}keys?\.txt$`,
])
