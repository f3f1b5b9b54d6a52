package ruleset

import (
	"errors"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/guardexec/guardexec/internal/text/nearest"
)

// personal lists the built-in rules about secrets and about the guard itself.
var personal = []string{
	"secret.use", "read.credentials", "output.secret", "git.stage-secret", "write.mask", "env.dump", "flow.exfiltration", "guard.overwrite",
}

// CanBeReviewed reports whether a policy can open the built-in rule with this id to an automatic reviewer.
func CanBeReviewed(id string) bool {
	return Waivable(id) && !slices.Contains(personal, id)
}

func reviewableID(term *ast.Term) (string, error) {
	if id, ok := asString(term); ok {
		return id, nil
	}
	return "", errors.New("reviewable holds rule ids, which are strings")
}

// checkReviewable refuses an id that could never open anything.
func (l *Layer) checkReviewable(entry Entry, rule *ast.Rule, problems *Problems) {
	for _, term := range valuesOf(rule.Head.Key, rule.Body) {
		id, err := reviewableID(term)
		if err != nil {
			problems.Add(term.Location, "%v", err)
			continue
		}
		entries := builtinEntries(id)
		if len(entries) > 0 && !CanBeReviewed(id) {
			problems.Add(term.Location, "the rule %q is always for a person to answer", id)
			continue
		}
		for _, own := range Rules(l.Files) {
			if own.ID == id {
				entries = append(entries, own.Entry)
			}
		}
		if len(entries) == 0 {
			problems.Add(term.Location, "%q is neither a built-in rule nor one of this layer (the nearest built-in is %q)", id, nearest.Name(id, BuiltinIDs()))
		} else if !slices.Contains(entries, entry) {
			problems.Add(term.Location, "reviewable for %q belongs in package %s", id, strings.TrimPrefix(string(entries[0]), "data."))
		}
	}
}
