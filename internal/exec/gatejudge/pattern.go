package gatejudge

import (
	"strings"

	"github.com/guardexec/guardexec/internal/text/glob"
)

// In parse.Command.Patterns, hole is an unknown part and anyWords any number
// of unknown words.
const (
	hole     = glob.AnyText
	anyWords = hole + hole
)

// matchWords reports whether the shell can have made args of patterns.
func matchWords(patterns, args []string) bool {
	// reached[n] is set if the patterns so far can have made the first n args.
	reached := make([]bool, len(args)+1)
	reached[0] = true
	for _, p := range patterns {
		repeats := p == anyWords || glob.HasWildcard(p)
		next := make([]bool, len(reached))
		for n := range next {
			follows := n > 0 && (reached[n-1] || repeats && next[n-1])
			next[n] = p == anyWords && reached[n] || follows && (p == anyWords || matchWord(p, args[n-1]))
		}
		reached = next
	}
	return reached[len(args)]
}

// matchPath takes a pattern as parse.Path has it, where ** is any depth.
func matchPath(p, path string) bool {
	return p == path || glob.HasWildcard(p) && glob.MatchPath(p, path)
}

// matchWord does not let a glob stand for an option, as a file named -rf would.
func matchWord(p, word string) bool {
	if word == p || !strings.ContainsAny(p, hole+`\*?[`) {
		return word == p
	}
	mayBeOption := strings.HasPrefix(p, "-") || strings.HasPrefix(p, `\-`) || strings.HasPrefix(p, hole)
	return (mayBeOption || !strings.HasPrefix(word, "-")) && glob.MatchWord(p, word)
}
