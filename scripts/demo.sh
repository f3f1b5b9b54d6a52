#!/usr/bin/env bash
# Shows allow, deny, approve and verify on real processes, in a throw-away home.
set -euo pipefail

bin_dir=$(cd "$(dirname "${1:?usage: demo.sh BINARY}")" && pwd)
scratch=$(mktemp -d)
export HOME=$scratch/home PATH=$bin_dir:$PATH GIT_CONFIG_NOSYSTEM=1
unset XDG_CONFIG_HOME XDG_STATE_HOME GIT_DIR GIT_WORK_TREE GIT_CONFIG_GLOBAL
trap 'guardexec stop >/dev/null 2>&1 || true; cd /; rm -rf "$scratch"' EXIT

heading() { printf '\n== %s\n' "$1"; }

# show STATUS LINE prints a command line, runs it, and insists on its exit status.
show() {
	local status=0
	printf '$ %s\n' "$2"
	eval "$2" || status=$?
	if [ "$status" != "$1" ]; then
		echo "demo: exit status $status, expected $1" >&2
		exit 1
	fi
}

mkdir -p "$HOME/project"
cd "$HOME/project"
git config --global user.name demo
git config --global user.email demo@example.com
git config --global push.default current
git init -q --bare "$scratch/origin.git"
git init -q -b main
git remote add origin "$scratch/origin.git"
git commit -q --allow-empty -m 'Start the project'
git commit -q --allow-empty -m 'Add a feature'

heading 'Everyday work just runs'
show 0 "guardexec run -c 'git log --oneline | head -3'"

heading 'A catastrophe is denied (check never runs anything)'
show 77 "guardexec check -c 'cd /; rm -rf *'"

heading 'A push waits for a person'
show 0 "guardexec run -c 'git push' &"
waiting=$!
id=
for _ in $(seq 300); do
	id=$(guardexec approvals --json | sed -n 's/^[^}]*"id": *"\([0-9a-f]\{8\}\)".*/\1/p' | head -n 1)
	[ -z "$id" ] || break
	sleep 0.1
done

heading 'The person answers from another terminal, and the push runs once'
show 0 "guardexec approve ${id:?no request arrived}"
wait "$waiting"
git -C "$scratch/origin.git" rev-parse -q --verify main >/dev/null

heading 'Every step is in a hash-chained log'
show 0 'guardexec audit show'
show 0 'guardexec audit verify'
