// Package gitignore matches paths against rules in the format of gitignore(5).
package gitignore

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/glob"
)

// Rule is a line of a file in the format of gitignore(5).
type Rule struct {
	// dir is the directory that the rule is for, with a final slash.
	dir            string
	pattern        []string
	anchored, dirs bool
	// Negated is set for a rule that starts with "!".
	Negated bool
}

// ParseRule reads one rule for the files below dir.
func ParseRule(dir, line string) Rule {
	rule := Rule{dir: strings.TrimSuffix(dir, "/") + "/"}
	line, rule.Negated = strings.CutPrefix(line, "!")
	line, rule.dirs = strings.CutSuffix(line, "/")
	rule.anchored = strings.Contains(line, "/")
	rule.pattern = strings.Split(strings.TrimPrefix(line, "/"), "/")
	return rule
}

// Parse reads a file of rules for the files below dir.
func Parse(dir, text string) (rules []Rule) {
	for _, line := range Lines(text) {
		rules = append(rules, ParseRule(dir, line))
	}
	return rules
}

// Lines returns the lines of a file that are rules. The text must be as it was
// saved: git does not decode UTF-16, so such a file ignores nothing.
func Lines(text string) (lines []string) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if line = strings.TrimRight(line, " \r\n"); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

func (r Rule) matches(file string, isDir bool) bool {
	below, inside := strings.CutPrefix(file, r.dir)
	switch {
	case r.dirs && !isDir:
		return false
	case !r.anchored:
		return glob.Match(r.pattern[0], file[strings.LastIndexByte(file, '/')+1:])
	}
	return inside && matchSegments(r.pattern, strings.Split(below, "/"))
}

// matchSegments goes back only to the latest **, which keeps it quadratic.
func matchSegments(pattern, names []string) bool {
	p, n, star, resume := 0, 0, -1, 0
	for n < len(names) {
		switch {
		case p < len(pattern) && pattern[p] == "**":
			if p == len(pattern)-1 {
				return true
			}
			star, resume = p, n
			p++
		case p < len(pattern) && glob.Match(pattern[p], names[n]):
			p, n = p+1, n+1
		case star >= 0:
			resume++
			p, n = star+1, resume
		default:
			return false
		}
	}
	return p == len(pattern)
}

// LastMatch returns the rule that decides about a path.
func LastMatch(rules []Rule, file string, isDir bool) (Rule, bool) {
	for _, rule := range slices.Backward(rules) {
		if rule.matches(file, isDir) {
			return rule, true
		}
	}
	return Rule{}, false
}

// Ignored reports whether the rules ignore a path itself, whatever they say of its directory.
func Ignored(rules []Rule, file string, isDir bool) bool {
	rule, found := LastMatch(rules, file, isDir)
	return found && !rule.Negated
}
