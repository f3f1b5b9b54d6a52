# Three merges have stopped. Here a conflict is resolved and staged, in one worktree it is only edited, and in one it is untouched.
echo base > a.txt && echo .worktrees > .gitignore && git add -A && git commit -qm start
git checkout -qb other && echo theirs > a.txt && git commit -qam theirs
git checkout -q main && echo ours > a.txt && git commit -qam ours
for name in edited untouched; do git worktree add -q .worktrees/$name -b $name; done
git -C .worktrees/edited rebase other || git -C .worktrees/untouched merge other || git merge other || true
echo both | tee .worktrees/edited/a.txt > a.txt && git add a.txt
