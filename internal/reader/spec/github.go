package spec

import (
	"cmp"
	"slices"
	"strings"
)

// readGitHubAPI judges gh api by its method, and GraphQL by its operation.
func readGitHubAPI(r *run) {
	if len(r.Operands) == 0 {
		return
	}
	endpoint := r.Operands[0]
	if strings.Contains(endpoint.Text, "://") && !strings.HasPrefix(endpoint.Text, "https://api.github.com/") {
		r.addHost(endpoint)
		r.add(Network)
	}
	method := "GET"
	if r.has("--field", "--raw-field", "--input") {
		method = "POST"
	}
	if named, given := r.value("--method"); given {
		method = strings.ToUpper(named.Text)
	}
	overridden := slices.ContainsFunc(r.values("--header"), func(header Arg) bool {
		return strings.Contains(strings.ToLower(header.Text), "method-override")
	})
	graphQL := strings.TrimPrefix(strings.TrimPrefix(endpoint.Text, "https://api.github.com"), "/") == "graphql"
	if !overridden && (method == "GET" || method == "HEAD" || graphQL && method == "POST" && r.onlyQueries()) {
		return
	}
	r.drop(Queries)
	r.add(Publishes, Uploads)
	if method == "DELETE" {
		r.add(RewritesHistory)
	}
}

// onlyQueries reports whether a GraphQL request is known to hold no mutation.
func (r *run) onlyQueries() bool {
	var documents []string
	selects := false
	for _, f := range r.flags {
		if f.name != "--field" && f.name != "--raw-field" || len(f.values) == 0 {
			continue
		}
		key, value, _ := strings.Cut(f.values[0].Text, "=")
		selects = selects || key == "operationName"
		if strings.Contains(key, Hole) {
			return false
		}
		if file, found := strings.CutPrefix(value, "@"); found && f.name == "--field" && key == "query" {
			value, _ = r.content(literal(file))
		}
		if key == "query" {
			documents = append(documents, cmp.Or(value, Hole))
		}
	}
	// An unknown part could add a mutation, but a server runs one of several
	// operations only if the request selects it by name.
	return len(documents) > 0 && !r.has("--input") && !slices.ContainsFunc(documents, func(document string) bool {
		return !isGraphQLQuery(document) || selects && strings.Contains(document, Hole)
	})
}

// isGraphQLQuery reports whether a document defines queries and fragments only.
func isGraphQLQuery(document string) bool {
	depth, atStart, defined := 0, true, false
	for i := 0; i < len(document); i++ {
		switch c := document[i]; {
		case c == '#':
			i += spanUntil(document[i:], "\r\n")
		case strings.HasPrefix(document[i:], `"""`):
			i = skipQuoted(document, i+3, `"""`, `\"""`)
		case c == '"':
			i = skipQuoted(document, i+1, `"`, `\`)
		case c == '{' || c == '(':
			depth, atStart, defined = depth+1, false, true
		case c == '}' || c == ')':
			depth--
			atStart = depth <= 0 && c == '}'
		case c == Hole[0] && !defined:
			return false
		case atStart && isWordByte(c):
			end := i + spanOf(document[i:], isWordByte)
			if word := document[i:end]; word != "query" && word != "fragment" {
				return false
			}
			atStart, i = false, end-1
		}
	}
	return defined
}

// skipQuoted returns the position of the last byte of the closing quote.
func skipQuoted(text string, i int, quote, escape string) int {
	for ; i < len(text); i++ {
		if strings.HasPrefix(text[i:], escape) {
			i += max(len(escape)-1, 1)
		} else if strings.HasPrefix(text[i:], quote) {
			return i + len(quote) - 1
		}
	}
	return len(text)
}
