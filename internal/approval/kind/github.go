package kind

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/internal/text/tokenshape"
	"github.com/guardexec/guardexec/parse"
)

const gitHub = "github.com"

var (
	repositoryName = pattern(`^[\w.-]+(:\d+)?/[\w-]+/[\w.-]+$`)
	itemAddress    = pattern(`^https://([^/]+/[^/]+/[^/]+)/(pull|issues)/\d+[\w/#-]*$`)
	ownRepository  = pattern(`\$\(gh repo view --json nameWithOwner (-q|--jq) ['"]?\.nameWithOwner['"]?\)|\{owner\}/\{repo\}|:owner/:repo`)
	pathID         = pattern(`/(\d+|\$\(.*?\)|\$\{?\w+\}?|…)(/|$)`)

	errRepository = errors.New("the repository that it changes is not known")
	errGitHub     = errors.New("this change on GitHub is answered one command at a time")
)

// named completes OWNER/NAME, HOST/OWNER/NAME or an address.
func (c *command) named(repository string) string {
	if strings.Count(repository, "/") == 1 && !strings.Contains(repository, ":") {
		repository = cmp.Or(append(c.values("--hostname"), gitHub)...) + "/" + repository
	}
	return RepositoryAt(repository)
}

// repository is the one that gh acts on, unless an address or a path names another.
func (c *command) repository() string {
	repository := c.Context.GitRemoteURL
	if c.isReconfigured() {
		repository = ""
	}
	if given := c.values("--repo"); len(given) > 0 && ownRepository().FindString(given[len(given)-1]) != given[len(given)-1] {
		repository = given[len(given)-1]
	}
	return c.named(repository)
}

func (c *command) gitHub() error {
	if c.does(spec.RewritesHistory) || c.has("--admin", "--delete-last", "--force") {
		return errDestructive
	}
	if err := c.sendsOnlyWork(); err != nil {
		return err
	}
	if slices.ContainsFunc(c.Args, holdsToken) || holdsToken(c.input.Request.Command) {
		return errSecret
	}
	if c.subcommand() == "api" {
		return c.gitHubAPI()
	}
	repository := c.repository()
	for _, operand := range c.Operands {
		if parts := itemAddress().FindStringSubmatch(operand); parts != nil {
			if repository = strings.ToLower(parts[1]); len(c.Operands) > 1 {
				return errRepository
			}
		} else if strings.Contains(operand, "://") && !strings.ContainsAny(operand, " \n") || strings.Contains(operand, "#") && strings.Contains(operand, "/") && !strings.ContainsAny(operand, " \n") {
			return errRepository
		}
	}
	if !repositoryName().MatchString(repository) || len(c.Subcommand) != 2 {
		return errRepository
	}
	noun, verb := c.Subcommand[0], c.Subcommand[1]
	switch item := oneOf(noun, "pr", "issue"); {
	case item && verb == "review" && c.hasLetter("--approve", 'a'):
		c.onGitHub("approve", repository)
	case item && oneOf(verb, "create", "comment", "edit", "review", "ready"):
		c.onGitHub("discuss", repository)
	case item && oneOf(verb, "close", "reopen", "merge"):
		c.onGitHub(strings.Replace(verb, "reopen", "close", 1), repository)
		if c.hasLetter("--delete-branch", 'd') || c.has("--draft") { // the spec reads -d as --draft
			c.add("github", fmt.Sprintf("delete the branch of a pull request of %s with `%s`", shortName(repository), c.name()), "delete-branch", verb, repository)
		}
	case is("github-chores", noun+"/"+verb):
		c.add("github", fmt.Sprintf("run `%s` on %s", c.name(), shortName(repository)), c.subcommand(), repository)
	case c.subcommand() == "workflow run" && len(c.Operands) > 0 && len(c.Unknowns) == 0:
		c.add("github", fmt.Sprintf("run `gh %s` on %s", strings.Join(c.Args, " "), shortName(repository)), append([]string{repository}, c.Args...)...)
	default:
		return errGitHub
	}
	return nil
}

func holdsToken(text string) bool { return len(tokenshape.Find(text)) > 0 }

// hasLetter finds a flag by either of its names, where the spec lists neither.
func (c *command) hasLetter(long string, letter rune) bool {
	return slices.ContainsFunc(c.flagNames(), func(flag string) bool {
		return flag == long || !strings.HasPrefix(flag, "--") && strings.ContainsRune(flag, letter)
	})
}

func shortName(repository string) string { return strings.TrimPrefix(repository, gitHub+"/") }

func (c *command) onGitHub(deed, repository string) {
	says := map[string]string{
		"discuss": "open, edit and comment on pull requests and issues of ",
		"approve": "approve pull requests of ",
		"close":   "close and reopen pull requests and issues of ",
		"merge":   "merge pull requests of ",
	}
	c.add("github", says[deed]+shortName(repository), deed, repository)
}

// fedIDs reports whether the command's unknown values can only be picked out of GitHub's answers.
func (c *command) fedIDs() bool {
	return slices.ContainsFunc(c.Inputs, func(origin parse.Origin) bool { return origin.Program == "gh" }) &&
		every(c.Inputs, func(origin parse.Origin) bool { return is("id-origins", origin.Program) && len(origin.Reads) == 0 })
}

// field returns the values that gh api sends under a name.
func (c *command) field(name string) (values []string) {
	for _, field := range c.values("--field", "--raw-field") {
		if value, found := strings.CutPrefix(field, name+"="); found {
			values = append(values, value)
		}
	}
	return values
}

// gitHubAPI gives a call the kind of the subcommand that does the same.
func (c *command) gitHubAPI() error {
	methods := c.values("--method")
	method := strings.ToUpper(cmp.Or(append(methods, "POST")...))
	keysKnown := every(c.values("--field", "--raw-field"), func(field string) bool {
		key, _, _ := strings.Cut(field, "=")
		return !c.unsure(key)
	})
	headersPlain := every(c.values("--header"), func(header string) bool {
		name, _, _ := strings.Cut(strings.ToLower(header), ":")
		return oneOf(name, "accept", "content-type", "x-github-api-version", "graphql-features")
	})
	if len(c.Operands) != 1 || len(methods) > 1 || !oneOf(method, "POST", "PATCH", "PUT") || !keysKnown || !headersPlain || c.does(spec.Network) {
		return errGitHub
	}
	c.explained = c.fedIDs()
	endpoint := strings.TrimPrefix(strings.TrimPrefix(c.Operands[0], "https://api.github.com"), "/")
	if endpoint == "graphql" {
		return c.graphQL()
	}
	endpoint = ownRepository().ReplaceAllLiteralString(endpoint, shortName(c.repository()))
	parts := strings.SplitN(endpoint, "/", 4)
	if len(parts) < 4 || parts[0] != "repos" || c.unsure(endpoint) && !c.fedIDs() {
		return errRepository
	}
	repository := c.named(parts[1] + "/" + parts[2])
	if !repositoryName().MatchString(repository) {
		return errRepository
	}
	// Fields in a file cannot be seen, so they count as the most that they could be.
	sets := func(name string) bool { return c.has("--input") || len(c.field(name)) > 0 }
	switch path := strings.TrimPrefix(pathID().ReplaceAllString("/"+parts[3], "/n$2"), "/"); {
	case path == "pulls/n/merge":
		c.onGitHub("merge", repository)
	case path == "git/refs" && !c.has("--input") && len(c.field("ref")) == 1:
		branch, isBranch := strings.CutPrefix(c.field("ref")[0], "refs/heads/")
		if !isBranch || !branchName().MatchString(branch) {
			return errGitHub
		}
		c.pushesTo(branch, repository, repository)
	case !is("discussion-paths", path) || method == "PUT":
		return errGitHub
	case strings.Contains(path, "reviews") && sets("event") && (c.has("--input") || !every(c.field("event"), func(event string) bool { return oneOf(event, "COMMENT", "REQUEST_CHANGES") })):
		c.onGitHub("approve", repository)
	case oneOf(path, "issues/n", "pulls/n") && sets("state"):
		c.onGitHub("close", repository)
		c.onGitHub("discuss", repository)
	default:
		c.onGitHub("discuss", repository)
	}
	return nil
}
