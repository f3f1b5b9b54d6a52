package leak

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/glob"
)

// ignoreRule is a line of a file in the format of gitignore(5).
type ignoreRule struct {
	// dir is the directory that the rule is for, with a final slash.
	dir                     string
	pattern                 []string
	negated, anchored, dirs bool
}

func parseIgnoreRule(dir, line string) ignoreRule {
	rule := ignoreRule{dir: strings.TrimSuffix(dir, "/") + "/"}
	line, rule.negated = strings.CutPrefix(line, "!")
	line, rule.dirs = strings.CutSuffix(line, "/")
	rule.anchored = strings.Contains(line, "/")
	rule.pattern = strings.Split(strings.TrimPrefix(line, "/"), "/")
	return rule
}

func parseIgnoreRules(dir, text string) (rules []ignoreRule) {
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, " \r\n"); line != "" && line[0] != '#' {
			rules = append(rules, parseIgnoreRule(dir, line))
		}
	}
	return rules
}

func (r ignoreRule) matches(file string, isDir bool) bool {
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

// lastMatch returns the rule that decides about a path.
func lastMatch(rules []ignoreRule, file string, isDir bool) (ignoreRule, bool) {
	for _, rule := range slices.Backward(rules) {
		if rule.matches(file, isDir) {
			return rule, true
		}
	}
	return ignoreRule{}, false
}

func isIgnored(rules []ignoreRule, file string, isDir bool) bool {
	rule, found := lastMatch(rules, file, isDir)
	return found && !rule.negated
}
