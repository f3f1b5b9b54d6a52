package kind

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
)

var (
	address     = pattern(`^(?:(?:https?|ssh|git)://)?(?:[^@/]+@)?([\w.-]+(?::\d+)?)[:/]([\w.~/-]+?)(?:\.git)?/?$`)
	branchName  = pattern(`^\w[\w./+#@-]*$`)
	versionName = pattern(`(^|[/@-])v?\d+\.\d+\.\d+|^v\d`)
	ownBranch   = pattern(`\$\(git (branch --show-current|rev-parse --abbrev-ref HEAD|symbolic-ref --short HEAD)\)`)
)

// RepositoryAt gives one name to the https and ssh addresses of a repository.
func RepositoryAt(url string) string {
	if parts := address().FindStringSubmatch(url); parts != nil && !strings.Contains(url, "..") && url[0] != '.' {
		return strings.ToLower(parts[1] + "/" + parts[2])
	}
	return url
}

func (c *command) push() error {
	if c.subcommand() != "push" || c.does(spec.RewritesHistory) {
		return errDestructive
	}
	if !every(c.flagNames(), among("push-flags")) || c.has("-c") {
		return errors.New("one of its options may change what is pushed, or where")
	}
	repository, name := RepositoryAt(c.Context.GitRemoteURL), c.Context.GitRemote
	if c.place != "" && len(c.Operands) > 0 && c.Dir.Known {
		repository, name = c.Operands[0]+" in "+c.Dir.Path, ""
	}
	reconfigured := c.others(func(other *command) bool { return other.Program == "git" && other.does(spec.ChangesSettings) })
	if repository == "" || c.unsure(repository) || len(reconfigured) > 0 {
		return errors.New("where it pushes to is not known")
	}
	shown := repository
	if name != "" {
		shown = fmt.Sprintf("%s (%s)", name, repository)
	}
	refspecs := c.Operands[min(1, len(c.Operands)):]
	if c.has("--tags", "--follow-tags") {
		c.pushesTags(repository, shown)
	}
	if len(refspecs) == 0 && !c.has("--tags") {
		refspecs = []string{""}
	}
	for _, refspec := range refspecs {
		branch, isTag := c.pushed(refspec)
		switch {
		case isTag:
			c.pushesTags(repository, shown)
		case !branchName().MatchString(branch) || strings.HasPrefix(branch, "refs/"):
			return errors.New("the branch that it pushes to is not known")
		default:
			c.pushesTo(branch, repository, shown)
		}
	}
	c.explained = !slices.ContainsFunc(c.Args, func(arg string) bool { return c.unsure(ownBranch().ReplaceAllString(arg, "")) })
	return nil
}

func (c *command) pushesTags(repository, shown string) {
	c.add("push-tags", "push tags to "+shown+", without force", repository)
}

func (c *command) pushesTo(branch, repository, shown string) {
	if is("shared-branches", branch) {
		c.add("push", fmt.Sprintf("push to %s of %s, without force", branch, shown), repository, branch)
	} else {
		c.add("push", "push to branches of "+shown+" other than main and its like, without force", repository)
	}
}

// pushed returns the branch that a refspec updates, or "" if that is not known.
func (c *command) pushed(refspec string) (branch string, isTag bool) {
	if refspec == "" {
		return c.Context.GitBranch, false
	}
	source, target, mapped := strings.Cut(refspec, ":")
	if !mapped {
		target = source
	}
	if oneOf(target, "HEAD", "@") && !mapped || target != "" && ownBranch().FindString(target) == target {
		return c.currentBranch(c.unsure(target)), false
	}
	if name, full := strings.CutPrefix(strings.TrimPrefix(target, "refs/"), "heads/"); full {
		return name, false
	}
	tagged := c.others(func(other *command) bool { return other.name() == "git tag" && slices.Contains(other.Operands, source) })
	// The facts name no branch for a name that the repository has as a tag.
	known := len(c.Operands) == 2 && c.Context.GitBranch == "" && c.place == ""
	return target, !c.unsure(target) && (known || len(tagged) > 0 || strings.Contains(target, "tags/") || versionName().FindStringIndex(target) != nil && !strings.Contains(target, "/"))
}

// currentBranch is the one that is checked out when the command runs, or when the request asked git for it.
func (c *command) currentBranch(asked bool) string {
	if asked {
		askers := c.others(func(other *command) bool {
			return other.Program == "git" && ownBranch().MatchString("$("+other.Text+")")
		})
		if len(askers) == 0 || !every(askers, func(other *command) bool { return other.Context.GitBranch == askers[0].Context.GitBranch }) {
			return ""
		}
		return askers[0].Context.GitBranch
	}
	moves := c.others(func(other *command) bool {
		return other.index < c.index && other.Program == "git" && !other.does(spec.ReadOnly) &&
			oneOf(other.subcommand(), "checkout", "switch", "branch", "rebase", "symbolic-ref", "stash branch")
	})
	if len(moves) == 0 && len(c.Operands) == 2 {
		return c.Context.GitBranch
	} else if len(moves) == 0 {
		return ""
	}
	// A new branch counts only if the push cannot follow a failure to make it.
	last, text := moves[len(moves)-1], c.input.Request.Command
	made := last.values("-b", "--create")
	if len(made) != 1 || last.Dir.Path != c.Dir.Path || last.Script != "" || last.Span.End > c.Span.Start || c.Span.Start > len(text) {
		return ""
	}
	for _, link := range append(c.others(func(other *command) bool {
		return other.index > last.index && other.index < c.index && other.Program == "git"
	}), c) {
		if before := strings.TrimRight(text[:min(link.Span.Start, len(text))], " \t\n\\"); link.Script == "" && !strings.HasSuffix(before, "&&") {
			return ""
		}
	}
	if !strings.HasPrefix(strings.TrimSpace(text[last.Span.End:]), "&&") {
		return ""
	}
	return made[0]
}
