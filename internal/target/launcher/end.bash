# Ends a run on the other side: TERM, two seconds, then KILL. It uses only
# built-ins, since a container may have little else. $wanted is the entry that
# marks the run's environment.

# Sets $members to the processes that have the mark, that were members before,
# or whose parent or session leader is a member.
scan() {
	local dir pid stat entry grown=1
	local -a parent session
	for dir in /proc/[0-9]*; do
		pid=${dir#/proc/} stat=
		IFS= read -r -d '' stat <"$dir/stat"
		set -- ${stat##*) }
		[[ $# -gt 3 && $1 != Z ]] || continue
		parent[pid]=$2 session[pid]=$4
		[[ ${seen[pid]} ]] && continue
		seen[pid]=1
		while IFS= read -r -d '' entry; do
			[[ $entry == "$wanted" ]] && known[pid]=1 && break
		done <"$dir/environ"
	done
	while ((grown)); do
		grown=0 members=
		for pid in "${!parent[@]}"; do
			if [[ ${known[pid]} ]]; then
				members+=" $pid"
			elif [[ ${known[${parent[pid]}]} || ${known[${session[pid]}]} ]]; then
				known[pid]=1 grown=1
			fi
		done
	done
} 2>/dev/null

pause() { sleep 0.1 || sleep 1; } 2>/dev/null

scan
kill -TERM $members 2>/dev/null
kill -CONT $members 2>/dev/null
SECONDS=0
while scan; [[ $members ]] && ((SECONDS < 7)); do
	((SECONDS < 2)) || kill -KILL $members 2>/dev/null
	pause
done
[[ $members ]] || echo ended
exit
