package spec

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// repository holds absolute paths, which are empty if it cannot be found.
type repository struct {
	top    string // the working tree
	dir    string // holds HEAD
	common string // holds the settings and references that worktrees share
}

func (r *run) repository() repository {
	if r.repo == nil {
		repo := r.findRepository()
		if repo.dir != "" {
			repo.common = repo.dir
			if common := strings.TrimSpace(r.readFile(repo.dir + "/commondir")); common != "" {
				repo.common = resolve(repo.dir, common)
			}
		}
		r.repo = &repo
	}
	return *r.repo
}

func (r *run) findRepository() repository {
	named := r.rawSetting("", "GIT_DIR")
	for _, dir := range r.outerValues("--git-dir") {
		named = dir.Text
	}
	start := r.inDir(cmp.Or(named, "."))
	dir, known := r.call.Machine.Abs(start)
	const longestPath = 4096 // no system opens a longer one, and the walk up is quadratic
	if !known || strings.Contains(start, Hole) || len(dir) > longestPath {
		return repository{}
	}
	if named != "" {
		return repository{dir: dir}
	}
	for {
		dotGit := path.Join(dir, ".git")
		if exists, isDir := r.call.Machine.Stat(dotGit); isDir {
			return repository{top: dir, dir: dotGit}
		} else if exists {
			target, found := strings.CutPrefix(strings.TrimSpace(r.readFile(dotGit)), "gitdir: ")
			if !found {
				return repository{}
			}
			return repository{top: dir, dir: resolve(dir, target)}
		}
		if path.Dir(dir) == dir {
			return repository{}
		}
		dir = path.Dir(dir)
	}
}

func resolve(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

func (r *run) hasRef(repo repository, name string) bool {
	if repo.common == "" || strings.Contains(name, "..") {
		return false
	}
	if exists, isDir := r.call.Machine.Stat(repo.common + "/refs/" + name); exists {
		return !isDir
	}
	return strings.Contains(r.readFile(repo.common+"/packed-refs"), " refs/"+name+"\n")
}

// readGitContext finds the branch and the remote. For a push, the branch is
// the one that it updates.
func readGitContext(r *run) {
	repo := r.repository()
	if r.isInNewCheckout(repo) {
		r.Unsettled = true
		return
	}
	var branch string
	if repo.dir != "" {
		if name, found := strings.CutPrefix(r.contextFile(repo.dir+"/HEAD"), "ref: refs/heads/"); found || name == Hole {
			branch = name
		}
	}
	config := map[string]string{}
	if repo.common != "" {
		for _, entry := range parseGitConfig(r.settled(r.contextFile(repo.common + "/config"))) {
			config[entry.key] = entry.value
		}
	}
	remote := config["branch."+branch+".remote"]
	if remote == "" && config["remote.origin.url"] != "" {
		remote = "origin"
	}
	pushes := r.call.Program == "git" && r.subcommand() == "push"
	if pushes {
		remote = cmp.Or(config["branch."+branch+".pushremote"], config["remote.pushdefault"], remote)
		if named, given := r.value("--repo"); given {
			remote = named.Text
		}
	}
	if r.call.Program == "git" && matchWord(gitPushes+",fetch,pull,ls-remote", r.subcommand()) > 0 && len(r.Operands) > 0 {
		remote = r.Operands[0].Text
	}
	url := config["remote."+remote+".url"]
	if pushes {
		url = cmp.Or(config["remote."+remote+".pushurl"], url)
		branch = r.pushedBranch(branch, remote, repo)
	}
	if r.call.Program == "gh" {
		if name, address := baseRepository(config); name != "" {
			remote, url = name, address
		}
	}
	if named := r.rawSetting("", "GH_REPO"); named != "" && r.call.Program == "gh" {
		remote, url = "", named
	}
	if url == "" && strings.ContainsAny(remote, ":/") {
		remote, url = "", remote
	}
	r.Context.GitBranch, r.Context.GitRemote = r.settled(branch), knownOrEmpty(remote)
	r.Context.GitRemoteURL = withoutCredentials(knownOrEmpty(url))
}

// isInNewCheckout reports whether the directory may lie in a clone or worktree
// that the request makes. The repository around that says nothing of it.
func (r *run) isInNewCheckout(repo repository) bool {
	dir, known := r.call.Machine.Abs(r.inDir("."))
	if !known || repo.top == dir || repo.top == "" && repo.dir != "" {
		return false
	}
	if !r.exists(".") {
		return true
	}
	for ; dir != repo.top && dir != "/"; dir = path.Dir(dir) {
		if r.contextFile(dir+"/.git/HEAD") == Hole {
			return true
		}
	}
	return false
}

// baseRepository returns the remote that gh acts on: the one that gh repo set-default
// has marked, or else the first in gh's own order.
func baseRepository(config map[string]string) (remote, url string) {
	preferred := []string{"upstream", "github", "origin"}
	names := slices.Clone(preferred)
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if name, marked := strings.CutSuffix(key, ".gh-resolved"); marked {
			names = append(names, strings.TrimPrefix(name, "remote."))
		}
	}
	for _, name := range names {
		if resolved := config["remote."+name+".gh-resolved"]; resolved == "base" {
			return name, config["remote."+name+".url"]
		} else if resolved != "" {
			return name, resolved
		}
	}
	for _, name := range preferred {
		if url := config["remote."+name+".url"]; url != "" {
			return name, url
		}
	}
	return "", ""
}

// pushedBranch returns "" unless the push updates exactly one known branch.
func (r *run) pushedBranch(current, remote string, repo repository) string {
	if r.has("--all", "--mirror") || len(r.Operands) > 2 || len(r.gitSettings()) > 0 && len(r.Operands) < 2 {
		return ""
	}
	if len(r.Operands) == 2 {
		refspec := strings.TrimPrefix(r.Operands[1].Text, "+")
		target := strings.TrimPrefix(refspec[strings.LastIndex(refspec, ":")+1:], "refs/")
		if target == "HEAD" || target == "@" {
			return current
		}
		if strings.Contains(target, "*") || strings.HasPrefix(target, "tags/") || r.hasRef(repo, "tags/"+target) && !r.hasRef(repo, "heads/"+target) && !strings.Contains(refspec, ":") {
			return ""
		}
		return strings.TrimPrefix(target, "heads/")
	}
	config := r.gitConfig(repo).values
	switch mode := config["push.default"]; {
	case r.has("--tags"), mode == "matching", config["remote."+remote+".push"] != "":
		return ""
	case current != Hole && (mode == "upstream" || mode == "tracking"):
		return strings.TrimPrefix(config["branch."+current+".merge"], "refs/heads/")
	}
	return current
}

// withoutCredentials keeps a token in a remote's URL out of facts and logs.
func withoutCredentials(url string) string {
	scheme, rest, found := strings.Cut(url, "://")
	authority, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndex(authority, "@"); found && at >= 0 && (scheme != "ssh" || strings.Contains(authority[:at], ":")) {
		return scheme + "://" + rest[at+1:]
	}
	return url
}
