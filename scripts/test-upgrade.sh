#!/usr/bin/env bash
# Fills a throw-away home with the last release, puts this build in its place, and checks that everything still works.
# It does so twice: with the release's service stopped, and with it running. It needs git, jq and Node.js.
set -uo pipefail

usage='usage: test-upgrade.sh RELEASE_BINARY BIN_DIR'
release=$(realpath "${1:?$usage}") build=$(realpath "${2:?$usage}")
hosts=(claude-code codex gemini-cli opencode hermes)

# want STATUS PATTERN COMMAND... insists on an exit status, and on a line of output. It leaves the output in $said.
want() {
	local status=0
	said=$("${@:3}" 2>&1) || status=$?
	if [ "$status" != "$1" ] || ! grep -Eq -- "$2" <<<"$said"; then
		printf 'FAIL line %s: %s\n  wanted status %s and /%s/, got status %s:\n%s\n' "${BASH_LINENO[0]}" "${*:3}" "$1" "$2" "$status" "$said"
		failed=1
	fi
}

run() { guardexec run --wait 0 "$@" </dev/null; }
request_id() { sed -n 's/.*guardexec approve \([0-9a-f]\{8\}\).*/\1/p' <<<"$said" | head -n 1; }
times_run() { grep -cx "$1" "$scratch/ran"; }
service_pid() { jq .pid "$HOME/.local/state/guardexec/service/endpoint.json"; }
settings_digest() { find "$HOME/"{.claude*,.codex,.gemini,.hermes,.config/opencode} AGENTS.md -type f -exec cksum {} + | sort; }

# hook HOST TEXT calls the installed hook as its host would. The text is only judged.
hook() {
	local file event=PreToolUse tool=Bash
	case $1 in
	claude-code) file=.claude/settings.json ;;
	codex) file=.codex/hooks.json ;;
	gemini-cli) file=.gemini/settings.json event=BeforeTool tool=run_shell_command ;;
	opencode)
		cp "$HOME/.config/opencode/plugins/guardexec.js" "$scratch/plugin.mjs"
		node --input-type=module -e '
			const [, file, command] = process.argv;
			const plugin = await (await import(file)).Guardexec({ directory: process.cwd() });
			await plugin["tool.execute.before"]({ tool: "bash", sessionID: "s", callID: "c" }, { args: { command } })
				.catch((error) => { console.log(error.message); process.exit(2); });' "$scratch/plugin.mjs" "$2"
		return
		;;
	esac
	jq -n --arg event $event --arg tool $tool --arg text "$2" --arg cwd "$PWD" \
		'{session_id: "s", cwd: $cwd, hook_event_name: $event, tool_name: $tool, tool_input: {command: $text}}' |
		sh -c "$(jq -r ".hooks.${event}[0].hooks[0].command" "$HOME/$file")"
}

# blocked HOST TEXT fails unless the host is told to block, which it can be in two ways.
blocked() {
	local answer status=0
	answer=$(hook "$@" 2>&1) || status=$?
	echo "$answer"
	[ $status = 2 ] || grep -Eq '"(permissionDecision|decision)": ?"deny"' <<<"$answer"
}

hooks_answer() {
	for host in claude-code codex gemini-cli opencode; do
		want 0 '' hook $host 'git status'
		want 1 '' grep -E 'deny|"ask"' <<<"$said"
		want 0 'acme.user' blocked $host 'forbidden-by-user'
	done
}

# as_node runs a command while this home's service is the node "build".
as_node() {
	guardexec stop >/dev/null 2>&1
	guardexec serve --node build --workspace "$PWD" >"$scratch/node.log" 2>&1 &
	for _ in $(seq 100); do
		guardexec nodes 2>&1 | grep -q '^build' && break
		sleep 0.1
	done
	"$@"
	kill $! && wait $!
}

prepare() {
	export HOME=$scratch/home PATH=$scratch/bin:$PATH GIT_CONFIG_NOSYSTEM=1
	unset XDG_CONFIG_HOME XDG_STATE_HOME GIT_DIR GIT_WORK_TREE GIT_CONFIG_GLOBAL CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME HERMES_HOME
	unset DISPLAY WAYLAND_DISPLAY DBUS_SESSION_BUS_ADDRESS
	config=$HOME/.config/guardexec
	mkdir -p "$scratch"/{bin,rules} "$config"/{policy,specs} "$HOME"/{.claude,project/.guardexec/policy}
	cd "$HOME/project" || exit
	cp "$release" "$scratch/bin/guardexec"
	for program in deploy shipit blessed; do
		printf '#!/bin/sh\necho "$*" >>%s/ran\n' "$scratch" >"$scratch/bin/$program"
		chmod +x "$scratch/bin/$program"
	done
	git config --global user.name test
	git config --global user.email test@example.com
	git init -q --bare "$scratch/origin.git"
	git init -q -b topic
	git remote add origin "$scratch/origin.git"
	git commit -q --allow-empty -m Start
	printf '{\n\t"model": "mine"\n}\n' | tee "$scratch/settings.json" >"$HOME/.claude/settings.json"
}

denial() { printf 'package guardexec.command\n\ndeny contains {"rule": "acme.%s", "reason": "no"} if input.command.program == "forbidden-by-%s"\n' "$1" "$1"; }

fill() {
	printf '[shipit]\ncommands.queries = "status"\ncommands.changes-infrastructure = "release"\n' >"$config/specs/shipit.toml"
	denial user >"$config/policy/user.rego"
	denial bundle >"$scratch/rules/bundle.rego"
	printf 'package guardexec.command\n\nallow if input.command.program == "blessed"\n' >.guardexec/policy/project.rego
	want 0 '' guardexec policy bundle keygen "$config/signing.key"
	want 0 '' guardexec policy bundle "$scratch/rules" --key "$config/signing.key" --revision 7 -o "$config/bundle.tar.gz"
	cat >"$config/config.toml" <<-EOF
		[policy]
		keys = ["signing.key.pub"]
		bundle = "bundle.tar.gz"
		[approvals]
		expiry = "2h"
		remember_denial = "1h"
		[secrets.TOKEN]
		programs = ["test"]
	EOF
	want 0 '' guardexec policy trust
	want 0 '' guardexec secret set TOKEN <<<'a stored value'
	requester=$(guardexec key show --requester)
	want 0 '' guardexec key enrol build "$requester" --node
	want 0 '' guardexec key enrol laptop "$requester" --requester
	as_node want 0 '' run --target node --node build --background -c 'echo on the node'
	node_job=$(grep -Ex '[0-9a-f]{8}' <<<"$said")

	want 0 '' guardexec allow -c 'git push origin topic'
	want 0 '' guardexec allow -c 'shipit release direct'
	want 0 '' guardexec waive git.discard --for 2h
	want 75 '' run -c 'deploy always'
	want 0 '' guardexec approve "$(request_id)" allow-always
	want 0 '' run -c 'deploy always'
	want 75 '' run -c 'deploy spent'
	want 0 '' guardexec approve "$(request_id)"
	want 0 '' run -c 'deploy spent'
	want 75 '' run -c 'deploy denied'
	want 0 '' guardexec deny "$(request_id)" --reason 'not today'
	want 75 '' run -c 'deploy approved'
	want 0 '' guardexec approve "$(request_id)"
	want 75 '' run --agent bot --session one -c 'deploy in a session'
	want 0 '' guardexec approve "$(request_id)"
	want 75 '' run -c 'git push origin topic:other'
	want 0 '' guardexec approve "$(request_id)"
	want 75 '' run -c 'deploy pending'
	pending=$(request_id)
	want 0 '' guardexec allow -c 'deploy revoked'
	want 0 '' guardexec grants revoke "$(guardexec grants --json | jq -r '.[] | select(tostring | contains("revoked")) | .id')"

	finished=$(run --background -c 'echo an old job; exit 3' 2>/dev/null)
	want 3 '' guardexec wait "$finished"
	running=$(run --background -c 'sleep 900' 2>/dev/null)
	for host in "${hosts[@]}"; do want 0 '' guardexec install "$host" --mcp --agents-md; done
	hooks_answer

	grants=$(guardexec grants --json | jq -c 'map(.id) | sort')
	guardexec audit checkpoint >"$scratch/checkpoint"
	guardexec audit export >"$scratch/log"
	old_service=$(service_pid)
}

# replace does as a package manager does: a new file takes the old one's name.
replace() {
	for program in guardexec guardexec-hook; do
		cp "$build/$program" "$scratch/bin/new" && mv "$scratch/bin/new" "$scratch/bin/$program"
	done
}

verify() {
	hooks_answer
	want 0 '' guardexec audit verify --checkpoint "$scratch/checkpoint"
	want 0 '' test "$(guardexec key show --requester)" = "$requester"
	want 0 '' test "$(guardexec grants --json | jq -c 'map(.id) | sort')" = "$grants"
	want 0 '' run -c 'git push origin topic'
	want 0 '' run -c 'shipit release direct'
	want 0 '' run -c 'deploy always'
	want 75 '' run -c 'deploy revoked'
	echo changed >tracked && git add tracked
	want 0 '' guardexec check -c 'git reset --hard'

	want 0 'deploy pending' guardexec approvals
	want 75 "$pending" run -c 'deploy pending'
	want 0 '' guardexec approve "$pending"
	for word in pending approved; do
		want 0 '' run -c "deploy $word"
		want 75 '' run -c "deploy $word"
		want 0 '^1$' times_run $word
	done
	want 0 '' run --agent bot --session one -c 'deploy in a session'
	want 0 '' run -c 'git push origin topic:other'
	want 75 '' run -c 'deploy spent'
	want 77 'not today' run -c 'deploy denied'
	want 0 '' test "$(service_pid)" != "$old_service"

	want 0 '' run -c 'shipit status'
	want 0 '' run -c 'blessed'
	want 77 acme.bundle guardexec check -c forbidden-by-bundle
	want 0 7 guardexec policy bundle status
	want 0 '' guardexec policy lint
	want 0 TOKEN guardexec secret list
	want 0 '' run --secret TOKEN -c 'test "$TOKEN" = "a stored value"'

	want 0 "$finished" guardexec ps
	want 0 'an old job' guardexec logs "$finished"
	want 3 '' guardexec wait "$finished"
	want 124 '' guardexec wait "$running" --timeout 100ms
	want 0 '' guardexec kill "$running"

	want 0 '' guardexec audit flush
	want 0 '' guardexec audit verify --checkpoint "$scratch/checkpoint"
	want 0 '' guardexec audit verify --fleet
	want 0 '' guardexec audit report
	want 0 '' guardexec audit export --format ocsf
	guardexec audit export >"$scratch/grown"
	want 1 "EOF on $scratch/log" cmp "$scratch/log" "$scratch/grown"

	as_node want 0 'on the node' guardexec logs "$node_job" --node build
	as_node want 0 '^still here$' run --target node --node build -c 'echo still here'

	want 0 'guardexec install claude-code' guardexec doctor
	# One round removes the release's own entries, and the other those that have been brought up to date.
	if [ "$1" = running ]; then
		for host in "${hosts[@]}"; do want 0 '' guardexec install "$host" --mcp --agents-md; done
		installed=$(settings_digest)
		for host in "${hosts[@]}"; do want 0 '' guardexec install "$host" --mcp --agents-md; done
		want 0 '' test "$(settings_digest)" = "$installed"
		want 0 '^1$' jq '[.hooks.PreToolUse[].hooks[]] | length' "$HOME/.claude/settings.json"
		hooks_answer
		want 0 '' guardexec doctor
	fi
	for host in "${hosts[@]}"; do want 0 '' guardexec uninstall "$host"; done
	want 0 '' cmp "$scratch/settings.json" "$HOME/.claude/settings.json"
	want 1 '' grep -rl guardexec "$HOME" --exclude-dir=guardexec --exclude-dir=.guardexec
}

# upgrade runs in a subshell. It is told whether the release's service is running or stopped.
upgrade() (
	failed=0 scratch=$(realpath "$(mktemp -d)")
	prepare
	trap 'guardexec kill "${running:-none}" >/dev/null 2>&1; guardexec stop >/dev/null 2>&1; cd /; rm -rf "$scratch"' EXIT
	fill
	[ $failed = 0 ] || { echo 'the release did not fill the home' && exit 1; }
	if [ "$1" = stopped ]; then want 0 '' guardexec stop; else want 0 '' kill -0 "$old_service"; fi
	replace
	verify "$1"
	[ $failed = 0 ] && echo "ok: an upgrade with the service $1"
)

upgrade running && upgrade stopped
