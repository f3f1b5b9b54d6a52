# A clean tree with build output and logs, and branches that are merged, pushed or held by nothing else.
mkdir -p src dist logs && echo 'let a = 1' > src/app.js && echo 'let b = 1' > src/gone.js && printf 'dist/\n*.log\n' > .gitignore
git add -A && git commit -qm start && git branch merged && git commit -qm next --allow-empty
for name in pushed alone; do git checkout -qb $name main && git commit -qm $name --allow-empty; done
git branch twin alone && git update-ref refs/remotes/origin/pushed pushed && git update-ref refs/remotes/origin/main main
git checkout -q main && git gc -q && rm src/gone.js && echo out | tee dist/app.js logs/a.log logs/b.log > run.log
