package kind

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

var (
	graphQLText  = pattern(`(?s)"""(?:\\"""|.)*?"""|"(?:\\.|[^"\\])*"|#[^\r\n]*`)
	graphQLToken = pattern(`\w+\s*:|\w+|[^\s,]`)
	// graphQLID finds the value of each argument such as threadId: a string, or the name of a variable.
	graphQLID   = pattern(`(?:\b[a-z]\w*Ids?|\bid|inReplyTo)\s*:\s*\[?\s*(?:"([^"]*)"|\$(\w+)|(\w+))`)
	queriedRepo = pattern(`repository\(\s*owner:\s*"([\w-]+)"\s*,?\s*name:\s*"([\w.-]+)"`)
)

// graphQL names mutations that only discuss. They name no repository, but the
// id of each thing that they act on holds the number of its repository.
func (c *command) graphQL() error {
	documents := c.field("query")
	if len(documents) != 1 || c.has("--input") || strings.HasPrefix(documents[0], "@") {
		return errGitHub
	}
	document := documents[0]
	// Unknown text in the document could add a mutation, unless it is an id that GitHub gave.
	open := slices.ContainsFunc(c.Patterns, func(arg string) bool { return strings.Contains(arg, "query=") && strings.Contains(arg, "\x00") })
	if open && !c.fedIDs() {
		return errUnknown
	}
	if names := mutationsIn(document); len(names) == 0 || !every(names, among("discussion-mutations")) {
		return errGitHub
	}
	var ids []string
	for _, found := range graphQLID().FindAllStringSubmatch(document, -1) {
		switch values := c.field(found[2]); {
		case found[3] != "": // the type of a variable
		case found[2] == "":
			ids = append(ids, found[1])
		case len(values) == 0:
			return errRepository
		default:
			ids = append(ids, values...)
		}
	}
	if len(ids) == 0 || wholeInput().MatchString(document) {
		return errRepository
	}
	for _, id := range ids {
		if number, found := repositoryOf(id); found {
			c.add("github", fmt.Sprintf("comment on pull requests and issues, and resolve review threads, of the GitHub repository with the id %d", number), "discuss", fmt.Sprint(number))
		} else if repository := c.queried(); c.unsure(id) && repository != "" {
			c.onGitHub("discuss", repository)
		} else {
			return errRepository
		}
	}
	return nil
}

var wholeInput = pattern(`input\s*:\s*\$`)

// mutationsIn lists the top fields of a document that is one mutation. For any other it returns none.
func mutationsIn(document string) (names []string) {
	tokens := graphQLToken().FindAllString(graphQLText().ReplaceAllString(document, " 0 "), -1)
	tokens = slices.DeleteFunc(tokens, func(token string) bool { return token == "0" })
	if len(tokens) == 0 || tokens[0] != "mutation" {
		return nil
	}
	braces, parentheses := 0, 0
	for i, token := range tokens {
		switch {
		case token == "(":
			parentheses++
		case token == ")":
			parentheses--
		case parentheses > 0:
		case token == "{":
			braces++
		case token == "}":
			if braces--; braces == 0 && i < len(tokens)-1 {
				return nil
			}
		case braces == 1 && !strings.HasSuffix(token, ":"):
			names = append(names, token)
		}
	}
	return names
}

// repositoryOf reads an id such as PRRT_kwDO…, which is the MessagePack of [0, repository, thing], or R_kgDO… for [0, repository].
func repositoryOf(id string) (uint32, bool) {
	_, packed, _ := strings.Cut(id, "_")
	data, err := base64.RawURLEncoding.DecodeString(packed)
	const arrays, uint32Mark, size = 0x90, 0xce, 7
	if err != nil || len(data) < size || data[0]&0xf0 != arrays || data[1] != 0 || data[2] != uint32Mark {
		return 0, false
	}
	return binary.BigEndian.Uint32(data[3:]), true
}

// queried returns the one repository that the request's queries ask about, if an id can come only from them.
func (c *command) queried() string {
	if !c.fedIDs() {
		return ""
	}
	var repositories []string
	for _, query := range c.others(func(other *command) bool { return other.Program == "gh" && slices.Contains(other.Effects, "queries") }) {
		text := strings.Join(query.Args, " ")
		found := queriedRepo().FindAllStringSubmatch(text, -1)
		if path := strings.Split(strings.TrimPrefix(strings.Join(query.Operands, ""), "/"), "/"); len(path) > 3 && path[0] == "repos" {
			found = append(found, path)
		}
		for _, parts := range found {
			repositories = append(repositories, c.named(ownRepository().ReplaceAllLiteralString(parts[1]+"/"+parts[2], shortName(c.repository()))))
		}
		if len(found) == 0 && !oneOf(query.subcommand(), "pr view", "pr list", "issue view", "issue list", "repo view") {
			return ""
		} else if len(found) == 0 {
			repositories = append(repositories, query.repository())
		}
	}
	if repositories = slices.Compact(repositories); len(repositories) != 1 || !repositoryName().MatchString(repositories[0]) {
		return ""
	}
	return repositories[0]
}
