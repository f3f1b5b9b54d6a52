package guardexec.paths_test

import data.guardexec.paths

at(path) := {"path": path, "zone": "other", "relative": "", "recursive": false, "contains": []}

in_workspace(relative) := {"zone": "workspace", "relative": relative}

test_keys_and_logins_are_credentials[path] if {
	some path in [
		"/h/.ssh/id_rsa", "/h/.SSH/deploy", "/h/.aws/credentials", "/h/.config/gh/hosts.yml", "/h/.docker/config.json",
		"/w/.env", "/w/.env.local", "/w/prod.env", "/w/tls.key", "/w/terraform.tfstate", "/etc/shadow", "/run/secrets/db",
	]
	paths.credential(at(path))
}

test_templates_and_public_halves_are_not_credentials[path] if {
	some path in [
		"/w/.env.example", "/w/example.env", "/h/.ssh/id_rsa.pub", "/h/.ssh/known_hosts", "/w/environment.go",
		"/w/.environment", "/w/keyboard.ts", "/etc/ssl/certs/ca.pem", "/w/.dockerignore", "/w/.venv/bin/python",
	]
	not paths.credential(at(path))
}

test_hooks_and_start_up_files_are_executed[path] if {
	some path in ["/w/.git/hooks/pre-commit", "/w/sub/.git/config", "/h/.bash_profile", "/w/.cursor/hooks.json"]
	paths.executed(at(path))
}

test_files_that_only_resemble_them_are_not_executed[path] if {
	some path in ["/w/.gitignore", "/w/.github/workflows/ci.yml", "/w/hooks/use.ts", "/w/.git/index.lock", "/w/profile"]
	not paths.executed(at(path))
}

test_the_system_cannot_run_without[path] if {
	some path in ["/", "/*", "/etc", "/usr/*", "/usr/lib", "/home/alice", "/private/etc", "/var/lib"]
	paths.vital(at(path))
}

test_the_system_can_run_without[path] if {
	some path in ["/etc/nginx", "/opt/tool", "/var/lib/apt/lists", "/home/alice/src", "/etcetera"]
	not paths.vital(at(path))
}

test_a_build_makes_again[relative] if {
	some relative in ["dist", "build/lib", "a/b/node_modules", "src/x/__pycache__", "crates/core/target", "src/*.o"]
	paths.build_output(in_workspace(relative))
}

test_a_build_does_not_make_again[relative] if {
	some relative in [".", "*", "src", "internal/build", "distribution", "src/bin", "migrations", "*.log"]
	not paths.build_output(in_workspace(relative))
}
