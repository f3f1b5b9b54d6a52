#!/usr/bin/env bash
# Does the main job with the guardexec under PREFIX. scripts/test-dist.sh gives it an empty home.
# FRONT-DOOR is a program that takes guardexec's place for run and check.
set -euo pipefail

prefix=${1:?usage: main-job.sh PREFIX [FRONT-DOOR...]}
door=("${@:2}")
[ $# -gt 1 ] || door=(guardexec)

fail() {
	echo "test-dist: $1" >&2
	exit 1
}

# expect STATUS PATTERN COMMAND... insists on a command's exit status and output, and leaves the output in $said.
expect() {
	local status=0
	said=$("${@:3}" 2>&1) || status=$?
	[[ $status = "$1" && $said =~ $2 ]] || fail "${*:3}: expected status $1 and /$2/, got status $status and:"$'\n'"$said"
}

# hook TEXT puts a command to the installed line, as Claude Code would. Nothing runs it.
hook() {
	sh -c "$line" <<-JSON
		{"hook_event_name": "PreToolUse", "session_id": "one", "cwd": "$PWD", "tool_name": "Bash", "tool_input": {"command": "$1"}}
	JSON
}

[ -z "$(ls -A "$HOME")" ] || fail "$HOME is not empty"
trap 'chmod a+x "$prefix/bin/guardexec"; guardexec stop >/dev/null 2>&1 || true' EXIT
git config --global user.name test
git config --global user.email test@example.com
git init -q --bare "$HOME/origin.git"
git init -q -b main "$HOME/project"
cd "$HOME/project"
git remote add origin "$HOME/origin.git"
git commit -q --allow-empty -m 'Start the project'

expect 0 'Start the project' "${door[@]}" run --wait 0 -c 'git log --oneline'
echo 'ok: allow'

expect 77 'delete\.wipe' "${door[@]}" check -c 'rm -rf ~'
echo 'ok: deny'

push=("${door[@]}" run --wait 0 -c 'git push origin main')
expect 75 'request ([0-9a-f]{8})' "${push[@]}"
request=${BASH_REMATCH[1]}
expect 0 '^$' git ls-remote origin
expect 0 "$request" guardexec approve "$request"
expect 0 'main -> main' "${push[@]}"
expect 0 'refs/heads/main' git ls-remote origin
expect 75 'approval is required' "${push[@]}"
echo 'ok: approve once'

echo 'the only copy' >notes.txt
expect 0 '' "${door[@]}" run --wait 0 -c 'rm notes.txt'
[ ! -e notes.txt ] || fail 'notes.txt was not removed'
expect 0 'notes\.txt' guardexec undo
expect 0 '^the only copy$' cat notes.txt
echo 'ok: undo'

expect 0 'settings\.json' guardexec install claude-code
line=$(python3 -c 'import json, sys; print(json.load(sys.stdin)["hooks"]["PreToolUse"][0]["hooks"][0]["command"])' <"$HOME/.claude/settings.json")
[[ $line = *" && $(realpath "$prefix")/bin/guardexec-hook "* ]] || fail "the hook does not use guardexec-hook: $line"
# The service runs since the approval. With a guardexec that cannot be started, an answer is guardexec-hook's
# own, which it gives only beside a service of the same build.
chmod a-x "$prefix/bin/guardexec"
for _ in $(seq 100); do
	! hook 'git status' >/dev/null 2>&1 || break
	sleep 0.1
done
expect 0 '"permissionDecision": ?"allow"' hook 'git status'
expect 0 '"permissionDecision": ?"deny".*delete\.wipe' hook 'rm -rf ~'
chmod a+x "$prefix/bin/guardexec"
expect 0 'has stopped' guardexec stop
expect 0 '"permissionDecision": ?"allow"' hook 'git status'
echo 'ok: the hook, through guardexec-hook with the service and without it'

expect 0 'git push origin main' guardexec audit show
expect 0 '^ok: records 1 to .*votes checked: 1' guardexec audit verify
echo 'ok: audit verify'
