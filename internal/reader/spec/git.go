package spec

import (
	"path"
	"slices"
	"strings"
)

// readGit adds what git's specs cannot say: settings, aliases, and operands
// whose meaning depends on the repository.
func readGit(r *run) {
	r.readGitSettings()
	if r.lost {
		r.expandGitAlias()
		return
	}
	switch r.subcommand() {
	case "checkout":
		r.readCheckout()
	case "switch":
		r.readForcedBranch("--force-create")
	case "branch":
		if r.has("-M", "-C") && len(r.Operands) > 0 && r.Operands[len(r.Operands)-1].Text != r.Context.GitBranch {
			r.discardIfBranch(r.Operands[len(r.Operands)-1])
		}
	case "worktree add":
		r.discardIfBranch(r.values("-B")...)
	case "fetch", "pull":
		r.readGitRemote()
		r.readFetchRefspecs()
	case "push", "ls-remote", "clone", "submodule add":
		r.readGitRemote()
	case "show", "diff", "log", "blame", "annotate", "cat-file", "whatchanged":
		r.readGitObjects(r.Operands)
	case "rev-parse":
		r.printTop()
	case "grep":
		r.readGitGrep()
	case "apply":
		r.readGitApply()
	}
	if r.does(ChangesRepo) || r.does(DiscardsWork) {
		r.noteGitChanges()
	}
}

// outerValues returns the values of an option before the subcommand.
func (r *run) outerValues(name string) []Arg {
	var values []Arg
	for _, f := range r.flags {
		if f.name == name && (f.outer || len(r.Subcommand) == 0) {
			values = append(values, f.values...)
		}
	}
	return values
}

// printTop lets the caller follow cd "$(git rev-parse --show-toplevel)".
func (r *run) printTop() {
	repo := r.repository()
	if len(r.flags) != 1 || !r.has("--show-toplevel") || len(r.Operands) > 0 || repo.top == "" || r.rawSetting("", "GIT_WORK_TREE") != "" {
		return
	}
	if config := r.gitConfig(repo); !config.partial && config.values["core.worktree"] == "" {
		r.Prints = Output{Text: repo.top + "\n", Exact: true}
	}
}

// noteGitChanges lists the repository if it is not the one in the directory.
func (r *run) noteGitChanges() {
	for _, dir := range slices.Concat(r.outerValues("--work-tree"), r.outerValues("--git-dir")) {
		r.touch(dir, Writes, false)
	}
}

// mayLeaveBranch reports whether another branch may be checked out after the command, or be its upstream.
func (r *run) mayLeaveBranch() bool {
	if r.call.Program != "git" {
		// Having merged, gh leaves a branch that it is to delete.
		return r.does(ChangesRepo) && (r.context == "git" || slices.Contains(r.Subcommand, "checkout")) ||
			r.call.Program == "gh" && r.subcommand() == "pr merge" && r.has("--delete-branch", "-d")
	}
	if len(r.Subcommand) == 0 || !r.does(ChangesRepo) && !r.does(DiscardsWork) {
		return false
	}
	mayHave := func(words string) bool {
		return slices.ContainsFunc(r.call.Args, func(arg Arg) bool { return !arg.known() || matchWord(words, arg.Text) > 0 })
	}
	switch r.Subcommand[0] {
	case "stash":
		return mayHave("branch")
	case "branch":
		return r.has("--move", "-M", "--set-upstream-to", "--unset-upstream") || mayHave("")
	case "rebase":
		// It ends where it began, unless a second operand names a branch, or an option resumes it or runs a command.
		return len(r.Operands) != 1 || r.has("--exec") || mayHave("--ro*")
	}
	return matchWord("checkout,switch,bisect,symbolic-ref", r.Subcommand[0]) > 0
}

// readCheckout tells a switch of branch from the overwriting of files.
func (r *run) readCheckout() {
	r.readForcedBranch("-B")
	operands := r.Operands
	if r.dashes >= 0 {
		if len(operands) > r.dashes {
			r.add(DiscardsWork)
		}
		return
	}
	if len(operands) == 0 || r.has("-b", "-B", "--orphan", "--detach", "--track") {
		return
	}
	switch target := operands[0]; {
	case len(operands) > 1:
		r.add(DiscardsWork)
	case target.Word && target.Text == Hole:
	case !target.known():
		r.unknown("argument", target, "it could be a path, whose changes git would discard")
	case r.isPathspec(target.Text):
		r.add(DiscardsWork)
	}
}

// isPathspec errs towards a path, since a file may appear before git runs.
func (r *run) isPathspec(text string) bool {
	if strings.ContainsAny(text, "*?[\\ ") || strings.IndexAny(text, "./:") == 0 || strings.HasSuffix(text, "/") || strings.Contains(text, "/.") {
		return true
	}
	repo := r.repository()
	if r.hasRef(repo, "heads/"+text) || r.hasRef(repo, "tags/"+text) || r.hasRef(repo, "remotes/"+text) {
		return false
	}
	if r.exists(text) {
		return true
	}
	extension := strings.TrimPrefix(path.Ext(text), ".")
	return extension != "" && extension != "x" && strings.Trim(strings.ToLower(extension), "abcdefghijklmnopqrstuvwxyz") == "" &&
		!r.hasRef(repo, "remotes/origin/"+text)
}

// readForcedBranch reads checkout -B and switch -C. With a start point they
// reset the branch, which may exist by the time that git runs.
func (r *run) readForcedBranch(flag string) {
	if r.has(flag) && len(r.Operands) > 0 {
		r.add(DiscardsWork)
	}
	r.discardIfBranch(r.values(flag)...)
}

// discardIfBranch is for flags that reset a branch if it exists.
func (r *run) discardIfBranch(names ...Arg) {
	for _, name := range names {
		if !name.known() || r.hasRef(r.repository(), "heads/"+name.Text) {
			r.add(DiscardsWork)
		}
	}
}

// readFetchRefspecs finds a local branch that a forced refspec resets.
func (r *run) readFetchRefspecs() {
	for _, refspec := range r.Operands[min(1, len(r.Operands)):] {
		_, local, _ := strings.Cut(refspec.Text, ":")
		forced := r.has("--force") || strings.HasPrefix(refspec.Text, "+")
		if forced && local != "" && !strings.HasPrefix(local, "refs/remotes/") {
			r.add(DiscardsWork)
		}
	}
}

// readGitRemote tells a configured remote from an address in the command.
func (r *run) readGitRemote() {
	if len(r.Operands) == 0 {
		return
	}
	remote := r.Operands[0]
	colon, slash := strings.Index(remote.Text, ":"), strings.Index(remote.Text, "/")
	switch {
	case strings.Contains(remote.Text, "::") && !strings.Contains(remote.Text, "["):
		r.add(RunsCode, Network)
	case colon > 0 && (slash < 0 || colon < slash) && !strings.HasPrefix(remote.Text, "file:"):
		r.addHost(remote)
		r.add(Network)
	case strings.HasPrefix(remote.Text, Hole) && !remote.Word:
		r.unknown("argument", remote, "it could be the address of any host")
	}
	if r.subcommand() == "clone" {
		if r.does(Network) {
			r.add(Downloads)
		}
		if len(r.Operands) == 1 {
			name := remote.Text[strings.LastIndexAny(strings.TrimRight(remote.Text, "/"), "/:")+1:]
			r.touch(remote.with(strings.TrimSuffix(strings.TrimRight(name, "/"), ".git")), Writes, false)
		}
		for _, setting := range r.values("--config") {
			r.readGitSetting(setting)
		}
	}
}

// readGitObjects lists the files whose content git shows, as in HEAD:.env.
func (r *run) readGitObjects(operands []Arg) {
	if r.has("--stat", "--name-only", "--name-status", "--numstat", "--quiet") && !r.has("--patch") ||
		r.subcommand() == "log" && !r.has("--patch", "-L") {
		return
	}
	for _, lines := range r.values("-L") {
		if colon := strings.LastIndex(lines.Text, ":"); colon >= 0 && r.subcommand() == "log" {
			r.touch(lines.with(lines.Text[colon+1:]), Reads, false)
		}
	}
	for i, operand := range operands {
		_, file, inRevision := strings.Cut(operand.Text, ":")
		if inRevision {
			operand = operand.with(file)
		}
		afterDashes := r.dashes >= 0 && i+len(r.Operands)-len(operands) >= r.dashes
		isPath := inRevision || afterDashes || strings.IndexAny(operand.Text, "./") == 0 || r.exists(operand.Text)
		if isPath && operand.known() || r.has("--no-index") {
			r.touch(operand, Reads, false)
		}
	}
}

func (r *run) readGitGrep() {
	operands := r.Operands
	if !r.has("-e", "-f") && len(operands) > 0 {
		operands = operands[1:]
	}
	r.readGitObjects(operands)
	if r.has("--open-files-in-pager") && len(r.Inner) == 0 {
		r.add(FullScreen)
	}
}

func (r *run) readGitApply() {
	if !r.does(ChangesRepo) {
		return
	}
	patches := r.Operands
	if len(patches) == 0 {
		patches = []Arg{literal("-")}
	}
	dir, _ := r.value("--directory")
	r.touch(dir, Writes, false)
	for _, patch := range patches {
		r.touchPatched(patch, dir.Text, r.stripCount("-p", 1))
	}
}
