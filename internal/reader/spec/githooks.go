package spec

import (
	"cmp"
	"slices"
	"strings"
)

// checkingHooks holds, for each subcommand, the hooks that can refuse it.
var checkingHooks = map[string][]string{
	"commit": {"pre-commit", "commit-msg"},
	"merge":  {"pre-merge-commit", "commit-msg"},
	"pull":   {"pre-merge-commit", "commit-msg"},
	"push":   {"pre-push"},
	"rebase": {"pre-rebase"},
	"am":     {"applypatch-msg", "pre-applypatch"},
}

// hookSwitches are the settings that turn off the usual managers of hooks.
const hookSwitches = "HUSKY=0,HUSKY_SKIP_HOOKS=*,LEFTHOOK=0,LEFTHOOK=false,LEFTHOOK_EXCLUDE=*,SKIP=*,PREK_SKIP=*," +
	"OVERCOMMIT_DISABLE=1,SKIP_SIMPLE_GIT_HOOKS=1,SKIP_SIMPLE_GIT_HOOKS=true"

// readSkippedHooks notes a git command that goes around a hook which the repository has.
func (r *run) readSkippedHooks() {
	hooks := checkingHooks[r.subcommand()]
	if r.call.Program != "git" || hooks == nil || r.does(DryRun) || r.does(ReadOnly) || !r.turnsHooksOff() {
		return
	}
	repo := r.repository()
	if repo.common == "" {
		return
	}
	dir := repo.common + "/hooks"
	if chosen := r.gitConfig(repo).values["core.hookspath"]; chosen != "" {
		dir = resolve(cmp.Or(repo.top, repo.dir), r.fixedPath(chosen).Text)
	}
	if slices.ContainsFunc(hooks, func(hook string) bool { return r.exists(dir + "/" + hook) }) {
		r.add(SkipsHooks)
	}
}

func (r *run) turnsHooksOff() bool {
	// Git takes any abbreviation that is not also one of --no-verbose.
	skips := func(f flag) bool { return len(f.name) >= len("--no-veri") && strings.HasPrefix("--no-verify", f.name) }
	moves := func(setting Arg) bool { return strings.HasPrefix(strings.ToLower(setting.Text), "core.hookspath") }
	switches := func(setting string) bool { return matchWord(hookSwitches, setting) > 0 }
	return slices.ContainsFunc(r.flags, skips) || slices.ContainsFunc(r.gitSettings(), moves) || slices.ContainsFunc(r.assigned(), switches)
}
