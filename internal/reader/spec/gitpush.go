package spec

import (
	"cmp"
	"slices"
	"strings"
)

// gitPushes are the subcommands that update another repository's references.
const gitPushes = "push,send-pack,http-push"

// readPushedRefs lists what a push updates, from its refspecs, its flags or the repository's settings.
func (r *run) readPushedRefs() {
	repo := r.repository()
	var current string
	if name, found := strings.CutPrefix(r.readFile(repo.dir+"/HEAD"), "ref: refs/heads/"); found && repo.dir != "" {
		current = strings.TrimSpace(name)
	}
	current = cmp.Or(current, Hole)
	config := r.gitConfig(repo).values
	mirrors := r.has("--mirror") || config["remote."+r.Context.GitRemote+".mirror"] == "true"
	for _, refspec := range r.refspecs(repo, current, config, mirrors) {
		refspec, forced := strings.CutPrefix(refspec, "+")
		from, to, mapped := strings.Cut(refspec, ":")
		if !mapped {
			to = from
		}
		if r.has("--delete") {
			from = ""
		}
		if refspec == ":" {
			from, to = "refs/heads/*", "refs/heads/*"
		}
		to = r.fullRef(repo, current, from, to)
		r.Refs = append(r.Refs, Ref{
			From: strings.ReplaceAll(from, Hole, "*"), To: strings.ReplaceAll(to, Hole, "*"), Known: !strings.Contains(to, Hole),
			Force: forced || mirrors || r.has("--force", "--force-with-lease"), Deletes: from == "" || mirrors || r.has("--prune"),
		})
	}
}

func (r *run) refspecs(repo repository, current string, config map[string]string, mirrors bool) (refspecs []string) {
	named := r.Operands[min(1, len(r.Operands)):]
	for i := 0; i < len(named); i++ {
		if named[i].Text == "tag" && i+1 < len(named) {
			i++
			refspecs = append(refspecs, "refs/tags/"+named[i].Text)
		} else {
			refspecs = append(refspecs, named[i].Text)
		}
	}
	if r.has("--all") {
		refspecs = append(refspecs, "refs/heads/*")
	}
	if mirrors {
		refspecs = append(refspecs, "refs/*")
	}
	if r.has("--tags") {
		refspecs = append(refspecs, "refs/tags/*")
	}
	if len(r.suspects) > 0 || r.has("--stdin") || slices.ContainsFunc(r.Operands, func(arg Arg) bool { return arg.Many }) {
		return append(refspecs, Hole)
	}
	if len(refspecs) == 0 {
		switch mode := config["push.default"]; {
		case r.subcommand() != "push": // the plumbing takes every branch that both sides have
			refspecs = []string{"refs/heads/*"}
		case repo.dir == "" || len(r.gitSettings()) > 0 || config["remote."+r.Context.GitRemote+".push"] != "":
			refspecs = []string{Hole}
		case mode == "matching":
			refspecs = []string{"refs/heads/*"}
		case mode == "upstream" || mode == "tracking":
			refspecs = []string{"HEAD:" + cmp.Or(config["branch."+current+".merge"], Hole)}
		default:
			refspecs = []string{"HEAD"}
		}
	}
	if r.has("--follow-tags") || config["push.followtags"] == "true" {
		refspecs = append(refspecs, "refs/tags/*")
	}
	return refspecs
}

// fullRef guesses as git does: a short name is of the kind of what is pushed to it.
func (r *run) fullRef(repo repository, current, from, to string) string {
	switch {
	case to == "HEAD" || to == "@":
		return "refs/heads/" + current
	case strings.HasPrefix(to, "refs/"):
		return to
	case strings.HasPrefix(to, Hole):
		return "refs/" + Hole
	case strings.HasPrefix(to, "heads/") || strings.HasPrefix(to, "tags/"):
		return "refs/" + to
	case r.hasRef(repo, "tags/"+cmp.Or(from, to)) && !r.hasRef(repo, "heads/"+cmp.Or(from, to)) && !r.hasRef(repo, "heads/"+to):
		return "refs/tags/" + to
	}
	return "refs/heads/" + to
}
