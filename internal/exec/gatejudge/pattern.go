package gatejudge

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/pattern"
)

// In parse.Command.Patterns, hole is an unknown part and anyWords any number
// of unknown words.
const (
	hole     = "\x00"
	anyWords = hole + hole
)

// matchWords reports whether the shell can have made args of patterns.
func matchWords(patterns, args []string) bool {
	// reached[n] is set if the patterns so far can have made the first n args.
	reached := make([]bool, len(args)+1)
	reached[0] = true
	for _, p := range patterns {
		matches := matcher(p)
		repeats := p == anyWords || pattern.HasMeta(p, 0)
		next := make([]bool, len(reached))
		for n := range next {
			follows := n > 0 && (reached[n-1] || repeats && next[n-1])
			next[n] = p == anyWords && reached[n] || follows && matches(args[n-1])
		}
		reached = next
	}
	return reached[len(args)]
}

// matchPath takes a pattern as parse.Path has it, where ** is any depth.
func matchPath(p, path string) bool {
	if p == path || !pattern.HasMeta(p, 0) {
		return p == path
	}
	expression, err := pattern.Regexp(p, pattern.Filenames|pattern.EntireString|pattern.GlobLeadingDot)
	if err != nil {
		return false
	}
	matches, _ := regexp.MatchString(expression, path)
	return matches
}

// matcher does not let a glob stand for an option, as a file named -rf would.
func matcher(p string) func(word string) bool {
	if !strings.ContainsAny(p, hole+`\*?[`) {
		return func(word string) bool { return word == p }
	}
	parts := strings.Split(p, hole)
	for i, part := range parts {
		var err error
		if parts[i], err = pattern.Regexp(part, pattern.Filenames|pattern.NoGlobStar|pattern.GlobLeadingDot); err != nil {
			parts[i] = regexp.QuoteMeta(part)
		}
	}
	expression, err := regexp.Compile(`^(?s:` + strings.Join(parts, ".*") + `)$`)
	mayBeOption := strings.HasPrefix(p, "-") || strings.HasPrefix(p, `\-`) || strings.HasPrefix(p, hole)
	return func(word string) bool {
		return word == p || err == nil && expression.MatchString(word) && (mayBeOption || !strings.HasPrefix(word, "-"))
	}
}
