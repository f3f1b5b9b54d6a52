# What a path is, judged by its name. Zones say where it is.
package guardexec.paths

import data.guardexec.agents

shown(path) := path.path if path.known

else := path.text

# Where an administrator puts programs.
installed(path) if {
	path.zone == "system"
	regex.match(`^/(usr|s?bin|lib[^/]*|nix|snap|System|Library|Applications|opt/(.+/)?(s?bin|lib[^/]*))/`, path.path)
}

# Patterns are matched in lower case, since macOS ignores case in file names.
credential(path) if {
	name := lower(path.path)
	regex.match(credentials, name)
	not regex.match(public, name)
}

# A backup holds what the file did, and cp --backup makes one without reading it.
credential(path) if {
	strings.any_suffix_match(path.path, ["~", ".bak", ".old", ".orig"])
	name := regex.replace(lower(path.path), backups, "")
	regex.match(credentials, name)
	not regex.match(public, name)
}

backups := `(\.~[0-9]+~|~|\.(bak|old|orig))+$`

credentials := concat("|", [
	`/\.(ssh|gnupg)(/|$)|/\.(aws/credentials|kube/config|docker/config\.json)$`,
	# Files of tokens and passwords.
	`/\.(netrc|git-credentials|pypirc|pgpass|my(login)?\.cnf|vault-token|s3cfg|boto|htpasswd|dockercfg|[a-z]+_history)$`,
	# Names that mean a secret wherever they lie, and patterns for them.
	`/\.(env(rc|[-.*?][^/]*)?|dev\.vars|[e?][n?][v?]|(en?)?\*v?)$|/id_(rsa|dsa|ecdsa|ed25519|\*)[^/]*$|/kubeconfig$`,
	`/\.?(credentials|secrets?)\.(json|ya?ml|toml|tfvars)$|/(service[-_]?account|client_secret)[^/]*\.json$`,
	`/\.?secrets/[^/]*(key|token|pass)[^/.]*(\.txt|\.json)?$|/terraform\.tfvars$`,
	`\.(env|pem|key|p12|pfx|jks|keystore|ppk|kdbx|tfstate|tfstate\.backup)$`,
	# The system's.
	`/etc/(g?shadow|sudoers|master\.passwd|ssh/ssh_host_|ssl/private|kubernetes/[^/]*\.conf|rancher/k3s/k3s\.yaml|krb5\.keytab)`,
	`/run/secrets(/|$)|/proc/.+/mem$|/proc/kcore$`,
])

public := concat("|", [
	`\.(example|sample|template|tmpl|dist|defaults|schema|pub|md)$|/(example|sample|template)\.env$`,
	`/\.env[-.](example|sample|template|dist$|d\.ts)|/\.ssh/(known_hosts|config|authorized_keys)$`,
	`/(ca|cacert|cert|chain|fullchain|ca-bundle|public|pubkey)\.(pem|key)$|^/(etc/ssl/certs|usr/share/ca-certificates)/`,
])

# A project's files of these names hold settings; a user's hold tokens.
credential(path) if {
	path.zone in {"home", "cache", "system", "other", "remote"}
	regex.match(logins, lower(path.path))
	not source_file(path)
}

logins := concat("|", [
	`/\.(aws|azure|kube|oci|docker|fly|password-store|mozilla|bitcoin|ethereum|local/share/keyrings)(/|$)`,
	`/\.config/(gcloud|gh|hub|github-copilot|glab-cli|op|rclone|sops|doctl|stripe|google-chrome|chromium)(/|$)`,
	`/library/(keychains|cookies|application support/(google/chrome|firefox))(/|$)`,
	`/\.(npmrc|yarnrc\.yml|terraformrc|databrickscfg|claude\.json|config|bundle/config|gradle/gradle\.properties)$`,
	`/\.m2/settings(-security)?\.xml$|/nuget\.config$`,
	# Any tool's hidden directory may have one of these.
	`/\.[^/]+/([^/]+/){0,2}[^/]*(credentials|creds|secrets?|tokens?|auth)(\.tfrc)?(\.(json|ya?ml|toml|db|txt))?$`,
])

# A pattern, or a name that find supplies, can lead into any of those.
credential(path) if {
	path.zone == "home"
	regex.match(`^(\.config/\*|\.[^/]*[*?[]|\*\*(/\*)?$)`, lower(path.relative))
	not source_file(path)
}

credential(path) if {
	path.known == false
	regex.match(`(?i)^(/etc|/home)?(/\*+)+$`, path.path)
}

credential(path) if {
	path.known == false
	[path.zone, path.relative] == ["home", "*"]
}

# A search or an archive of all of a home, or of /etc, takes its keys along.
credential(path) if {
	path.recursive
	"home" in path.contains
	not source_file(path)
}

credential(path) if [path.recursive, lower(path.path)] == [true, "/etc"]

source_file(path) if regex.match(`\.([ch]|cc|cpp|cs|go|java|[jt]sx?|kt|log|md|mod|php|py|rb|rs|rst|sh)$`, path.path)

environment(path) if regex.match(`^/proc/.+/(environ|env[^/]*\*|\*)$`, path.path)

environment(path) if {
	path.recursive
	regex.match(`^/proc/(self|thread-self|[0-9*]+)$`, path.path)
}

# Files that another tool runs, or takes commands from, without being asked.
executed(path) if {
	name := lower(path.path)
	regex.match(executed_files, name)
	not endswith(name, ".lock")
	not regex.match(`/\.git/(info/exclude|commit_editmsg)$`, name)
}

executed_files := concat("|", [
	`/\.git(/|$)|/\.(gitconfig|config/git/config|hg/hgrc|hgrc)$|/\.(husky|githooks)/`,
	`/\.(bashrc|bash_(profile|login|logout|aliases)|profile|z(shrc|shenv|profile|login|logout)|kshrc|t?cshrc|envrc)$`,
	`/\.config/(fish|autostart|systemd)/|/\.ssh/`,
	`/\.vscode/(tasks|settings|mcp)\.json$`,
])

# A wildcard in a hidden directory's name could stand for any of them.
executed(path) if {
	path.glob
	regex.match(`(^|/)\.[^/]*[*?[][^/]*/`, path.relative)
}

executed(path) if agents.loaded(path)

agent_directory(path) if agents.directory(path)

agent_directory(path) if endswith(lower(path.path), "/.husky")

account(path) if {
	regex.match(`(?i)^(/private)?/etc/((passwd|g?shadow|group|master\.passwd|sudoers|doas\.conf)$|(sudoers|pam)\.d(/|$))`, path.path)
}

# The root, a home, or a directory that the system cannot run without; also
# everything in one of them.
vital(path) if {
	"home" in path.contains

	# A search by name could match a home, but is not aimed at one.
	not regex.match(`/\*\*/.*[^*/]`, path.path)
}

vital(path) if {
	path.zone == "home"
	path.relative in {"*", ".*", "*/*", "**"}
}

vital(path) if {
	path.zone in {"system", "other", "remote", "device"}
	regex.match(vital_directories, path.path)
}

vital_directories := concat("", [
	`(?i)^(/private)?(/(bin|boot|dev|etc|home|lib|lib32|lib64|opt|proc|root|run|sbin|srv|sys|usr|var`,
	`|media|mnt|Applications|Library|System|Users|Volumes|(home|Users)/[^/]+`,
	`|usr/(bin|sbin|lib|lib32|lib64|libexec|include|local|local/bin|share)|var/lib))?(/|(/\.?\*+)+)?$`,
])

# What a build makes and can make again.
build_output(path) if {
	path.zone == "workspace"
	regex.match(build_outputs, path.relative)
}

build_output(path) if {
	path.zone == "cache"
	contains(path.path, "/Library/Developer/Xcode/DerivedData")
}

build_outputs := concat("|", [
	# Names that only tools use, at any depth.
	`(^|/)(node_modules|__pycache__|htmlcov|playwright-report|storybook-static|_build|DerivedData|CMakeFiles|cmake-build-[^/]+|[^/]+\.egg-info)(/|$)`,
	`(^|/)\.(venv|tox|nox|eggs|cache|gradle|build|next|nuxt|turbo|vite|output|svelte-kit|angular|dart_tool)(/|$)`,
	`(^|/)\.((pytest|mypy|ruff)_cache|parcel-cache|nyc_output|hypothesis|docusaurus|zig-cache|coverage[^/]*)(/|$)`,
	`\.(pyc|pyo|o|obj|class|test|prof|profraw|gcda|gcno|tsbuildinfo|tmp)$|(^|/)(\.DS_Store|cover(age)?[^/]*\.out)$`,
	# Ordinary words, which name source as often as output when they lie deeper.
	`^(build|out|bin|obj|target|dist|coverage|tmp|venv|_site|zig-out|test-results)(/|$)`,
	`^((packages|apps|crates|services|modules|libs|examples)/)?[^/]+/(dist|target|obj)(/|$)`,
	`^((packages|apps|crates|services|modules|libs|examples)/[^/]+|app|docs?|web|frontend|backend|client|server)/(build|out|coverage)(/|$)`,
])
