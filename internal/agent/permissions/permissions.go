// Package permissions turns an agent's own permission rules into [[rules]].
// What has no faithful counterpart is listed and left out, and never guessed at.
package permissions

import (
	"fmt"
	"path"
	"slices"

	"github.com/guardexec/guardexec/internal/config"
)

const (
	allow = "allow"
	ask   = "ask"
	deny  = "deny"

	maxFileSize = 4 << 20
	// maxRules is about what fits in a configuration file.
	maxRules = 20_000
)

// Place says where an agent's settings are.
type Place struct {
	// Dir is the agent's own directory, such as ~/.claude.
	Dir string
	// Workspace is the project at hand, or empty.
	Workspace string
}

// Import is what an agent's files come to.
type Import struct {
	// Files lists those that were read.
	Files   []string
	Rules   []config.Rule
	Skipped []Skipped

	// restricted holds the programs that a rule which was left out refuses in part.
	restricted []string
	// origins has an entry for each of Rules.
	origins []Skipped
	held    map[config.Rule]bool
}

// Skipped is a rule that was not carried over, or not wholly.
type Skipped struct {
	// Place is the file, with a line where that is known.
	Place, Rule, Why string
}

func (i *Import) skip(origin Skipped, why string) {
	origin.Why = why
	i.Skipped = append(i.Skipped, origin)
}

// add reports whether the rule is one that [[rules]] can hold.
func (i *Import) add(origin Skipped, rule config.Rule) bool {
	if len(i.Rules) > maxRules {
		return true // finish refuses them all
	}
	if _, _, err := rule.Words(); err != nil {
		i.skip(origin, err.Error())
		return false
	}
	if !i.held[rule] {
		i.held[rule] = true
		i.Rules, i.origins = append(i.Rules, rule), append(i.origins, origin)
	}
	return true
}

func newImport() *Import { return &Import{held: map[config.Rule]bool{}} }

func (i *Import) finish() (*Import, error) {
	if len(i.Rules) > maxRules {
		return nil, fmt.Errorf("the files come to more than the limit of %d rules", maxRules)
	}
	i.dropWidened()
	return i, nil
}

// dropWidened takes out the allows that would reach further without a refusal that was left out.
func (i *Import) dropWidened() {
	var kept []config.Rule
	for at, rule := range i.Rules {
		words, _, _ := rule.Words() // add has checked them
		program := path.Base(words[0])
		if rule.Verdict == allow && slices.ContainsFunc(i.restricted, func(pattern string) bool { return mayName(pattern, program) }) {
			i.skip(i.origins[at], fmt.Sprintf("a rule that restricts %s could not be carried over, so this one would allow more than it did", program))
		} else {
			kept = append(kept, rule)
		}
	}
	i.Rules = kept
}

func mayName(pattern, program string) bool {
	matches, err := path.Match(path.Base(pattern), program)
	return matches || err != nil
}
