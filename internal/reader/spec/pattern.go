package spec

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/glob"
)

const (
	anyWords = "**"
	maxLikes = 8
)

// candidate is a section whose header matches the words so far.
type candidate struct {
	section *section
	rest    string // the words of the header that are still to be matched
	rank    uint32 // how literally it matched, the latest word counting most
	roaming bool   // it has passed anyWords
	vague   bool   // it would have taken any word in place of the latest
}

// place is a point in the tree of subcommands.
type place struct {
	name     string      // the canonical form of the last word
	sections []*section  // those that end here, least specific first
	deeper   []candidate // those that need more words
}

func (p place) empty() bool { return len(p.sections) == 0 && len(p.deeper) == 0 }

// tidyPattern lets a list of alternatives run over several lines.
func tidyPattern(pattern string) string {
	return strings.ReplaceAll(strings.Join(strings.Fields(pattern), " "), ", ", ",")
}

// find returns the place of a command such as "docker compose".
func (s *Set) find(command string, likes int) (at place, err error) {
	if likes > maxLikes {
		return place{}, errors.New("like leads in a circle")
	}
	for i, word := range strings.Fields(command) {
		if i == 0 {
			at.deeper = s.candidates(word)
		}
		if at, err = s.step(at.deeper, word, likes); err != nil {
			break
		}
	}
	return at, err
}

// step follows one word down the tree, and decodes the sections that end there.
func (s *Set) step(from []candidate, word string, likes int) (place, error) {
	at := place{name: canonicalWord(from, word)}
	var ended []candidate
	for _, c := range from {
		if strings.HasPrefix(c.rest, anyWords+" ") {
			c.roaming, c.vague = true, true
			at.deeper = append(at.deeper, c)
			c.rest = c.rest[len(anyWords)+1:]
		}
		pattern, rest, _ := strings.Cut(c.rest, " ")
		score := matchWord(pattern, word)
		if at.name != word {
			score = max(score, matchWord(pattern, at.name))
		}
		if score == 0 {
			continue
		}
		c.rest, c.rank, c.vague = rest, score<<24|c.rank>>8, pattern == "*"
		if rest == "" {
			ended = append(ended, c)
		} else {
			at.deeper = append(at.deeper, c)
		}
	}
	// The first verb ends the search: what follows it is an operand.
	if slices.ContainsFunc(ended, func(c candidate) bool { return c.roaming }) {
		at.deeper = slices.DeleteFunc(at.deeper, func(c candidate) bool { return strings.HasPrefix(c.rest, anyWords) })
	}
	slices.SortStableFunc(ended, func(a, b candidate) int { return cmp.Compare(a.rank, b.rank) })
	for _, c := range ended {
		if err := s.arrive(&at, c, likes); err != nil {
			return place{}, err
		}
		// So does a verb that is named: in "remove list", list is what is removed.
		if def, _ := c.section.load(); !c.vague && def.Effects != "" {
			at.deeper = slices.DeleteFunc(at.deeper, func(c candidate) bool { return c.vague })
		}
	}
	return at, nil
}

func (s *Set) arrive(at *place, c candidate, likes int) error {
	def, err := c.section.load()
	if err != nil {
		return err
	}
	if def.Like != "" {
		model, err := s.find(def.Like, likes+1)
		if err != nil {
			return err
		}
		at.sections = append(at.sections, model.sections...)
		for i := range model.deeper {
			model.deeper[i].rank = 0
		}
		at.deeper = append(model.deeper, at.deeper...)
	}
	at.sections = append(at.sections, c.section)
	children := make([]candidate, len(def.children))
	for i, child := range def.children {
		children[i] = candidate{section: child, rest: child.header, rank: c.rank}
	}
	at.deeper = append(at.deeper, children...)
	return nil
}

// canonicalWord returns the first name of the alias group that holds word.
func canonicalWord(from []candidate, word string) string {
	for _, c := range from {
		pattern, _, _ := strings.Cut(c.rest, " ")
		if !strings.Contains(pattern, "|") || !strings.Contains(pattern, word) {
			continue
		}
		for group := range strings.SplitSeq(pattern, ",") {
			if first, aliases, _ := strings.Cut(group, "|"); aliases != "" && matchWord(aliases, word) > 0 {
				return first
			}
		}
	}
	return word
}

// matchWord returns how literally a pattern matches a word, or 0 if it does not.
func matchWord(pattern, word string) (score uint32) {
	const exact = 255
	if pattern == word && word != "" {
		return exact
	}
	if !hasWildcard(pattern) && !strings.Contains(pattern, word) {
		return 0
	}
	for pattern != "" {
		name := pattern
		if end := strings.IndexAny(pattern, ",|"); end >= 0 {
			name, pattern = pattern[:end], pattern[end+1:]
		} else {
			pattern = ""
		}
		if name == word {
			return exact
		}
		if hasWildcard(name) && matchGlob(name, word) {
			score = max(score, uint32(min(len(name), exact-1)))
		}
	}
	return score
}

func hasWildcard(pattern string) bool {
	return strings.IndexByte(pattern, '*') >= 0 || strings.IndexByte(pattern, '#') >= 0
}

// matchGlob matches text against a pattern in which * is any text, and a final
// # is a version number or nothing.
func matchGlob(pattern, text string) bool {
	if stem, versioned := strings.CutSuffix(pattern, "#"); versioned {
		version, found := strings.CutPrefix(text, stem)
		return found && strings.Trim(version, "0123456789.-") == ""
	}
	if !strings.Contains(pattern, "*") {
		return pattern == text
	}
	if strings.ContainsAny(pattern, `?[\`) {
		pattern = strings.ReplaceAll(glob.Quote(pattern), `\*`, "*")
	}
	return glob.Match(pattern, text)
}

// mayMatchGlob reports whether text, which has Holes, can match the pattern.
func mayMatchGlob(pattern, text string) bool {
	head, tail := text[:strings.Index(text, Hole)], text[strings.LastIndex(text, Hole)+1:]
	first, last := strings.Index(pattern, "*"), strings.LastIndex(pattern, "*")
	if first < 0 {
		return strings.HasPrefix(pattern, head) && strings.HasSuffix(pattern[len(head):], tail)
	}
	start, end := pattern[:first], pattern[last+1:]
	return (strings.HasPrefix(head, start) || strings.HasPrefix(start, head)) &&
		(strings.HasSuffix(tail, end) || strings.HasSuffix(end, tail))
}
