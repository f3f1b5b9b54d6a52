package leak

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// sedAddress is a line's number, -1 for the last, or a pattern. The zero value is none.
type sedAddress struct {
	line    int
	pattern *regexp.Regexp
}

// sedCommand is one of p, d, q and s.
type sedCommand struct {
	from, to    sedAddress
	negated     bool
	verb        byte
	pattern     *regexp.Regexp
	replacement string
	flags       string
}

func (c Call) sed() func(Text) Text {
	script, given := c.programText("-e --expression")
	if !given || !c.hasOnly("-e --expression -n --quiet --silent -E -r --regexp-extended") {
		return nil
	}
	parser := sedParser{rest: script, extended: c.has("-E -r --regexp-extended")}
	commands := parser.commands()
	if parser.failed {
		return nil
	}
	return func(t Text) Text {
		if !slices.ContainsFunc(commands, func(s sedCommand) bool { return !s.canFollow(t) }) {
			picked := runSed(commands, t, c.has("-n --quiet --silent"))
			// As with head, a range in a longer text may end earlier.
			picked.shuffled = picked.shuffled || t.shifted && slices.ContainsFunc(commands, func(s sedCommand) bool { return s.to.line > 0 })
			return picked
		}
		if slices.ContainsFunc(commands, func(s sedCommand) bool { return s.verb == 's' }) {
			return t.Scrambled()
		}
		return t.rearranged()
	}
}

// canFollow reports whether enough is known of a text to tell which lines the command picks.
func (s sedCommand) canFollow(t Text) bool {
	switch {
	case s.from == sedAddress{} && s.verb != 'q':
		return !t.opaque
	case s.from.pattern != nil && s.to == sedAddress{} && s.verb != 'q':
		return !t.opaque && !t.sample
	}
	isHead := s.verb == 'p' && s.from.line == 1 && s.to.line > 0 && !s.negated
	return t.ordered() && (!t.shifted || isHead)
}

type sedParser struct {
	rest             string
	extended, failed bool
}

func (p *sedParser) commands() (commands []sedCommand) {
	for p.skip("; \t\n"); p.rest != "" && !p.failed; p.skip("; \t\n") {
		s := sedCommand{from: p.address()}
		if p.take(",") {
			s.to = p.address()
			p.failed = p.failed || s.to == sedAddress{}
		}
		p.skip(" ")
		s.negated = p.take("!")
		if p.rest == "" || !strings.Contains("pdqs", p.rest[:1]) {
			p.failed = true
			break
		}
		if s.verb, p.rest = p.rest[0], p.rest[1:]; s.verb == 's' {
			p.substitution(&s)
		}
		p.skip(" ")
		p.failed = p.failed || p.rest != "" && p.rest[0] != ';' && p.rest[0] != '\n'
		commands = append(commands, s)
	}
	return commands
}

func (p *sedParser) skip(set string) string {
	before := p.rest
	p.rest = strings.TrimLeft(p.rest, set)
	return before[:len(before)-len(p.rest)]
}

func (p *sedParser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *sedParser) delimited(delimiter byte) string {
	text, rest, found := cutDelimited(p.rest, delimiter)
	p.rest, p.failed = rest, p.failed || !found
	return text
}

func (p *sedParser) compile(pattern, flags string) *regexp.Regexp {
	re := compile("(?s"+flags+")"+fromPOSIX(pattern, p.extended), true)
	p.failed = p.failed || re == nil || pattern == ""
	return re
}

func (p *sedParser) address() sedAddress {
	switch {
	case p.take("$"):
		return sedAddress{line: -1}
	case p.take("/"):
		return sedAddress{pattern: p.compile(p.delimited('/'), "")}
	}
	digits := p.skip("0123456789")
	line, _ := strconv.Atoi(digits)
	p.failed = p.failed || digits != "" && line == 0
	return sedAddress{line: line}
}

func (p *sedParser) substitution(s *sedCommand) {
	if p.rest == "" {
		p.failed = true
		return
	}
	delimiter := p.rest[0]
	p.rest = p.rest[1:]
	pattern := p.delimited(delimiter)
	s.replacement, s.flags = p.delimited(delimiter), p.skip("gpiI")
	if strings.ContainsAny(s.flags, "iI") {
		s.pattern = p.compile(pattern, "i")
	} else {
		s.pattern = p.compile(pattern, "")
	}
}

// maxGrowth bounds what substitutions may add to a text.
const maxGrowth = 1 << 18

func runSed(commands []sedCommand, t Text, quiet bool) Text {
	lines, inRange, room := t.lines(), make([]bool, len(commands)), len(t.text)*2+maxGrowth
	var out []piece
	for n, quit := 1, false; n <= len(lines) && !quit; n++ {
		line, deleted := lines[n-1], false
		matches := func(a sedAddress) bool {
			return a.line == n || a.line < 0 && n == len(lines) || a.pattern != nil && a.pattern.MatchString(line.text)
		}
		for i := 0; i < len(commands) && !deleted && !quit; i++ {
			s := commands[i]
			picked := inRange[i] || s.from == sedAddress{} || matches(s.from)
			if picked && (s.to != sedAddress{}) {
				inRange[i] = (s.to.line <= 0 || n < s.to.line) && (!inRange[i] || !matches(s.to))
			}
			if picked == s.negated {
				continue
			}
			prints := s.verb == 'p'
			if deleted, quit = s.verb == 'd', s.verb == 'q'; s.verb == 's' && s.pattern.MatchString(line.text) {
				line, prints = s.substitute(line, &room), strings.Contains(s.flags, "p")
			}
			if prints {
				out, room = append(out, line), room-len(line.text)
			}
			if room < 0 {
				return t.Scrambled()
			}
		}
		if !quiet && !deleted {
			out = append(out, line)
		}
	}
	return t.withLines(out)
}

func (s sedCommand) substitute(line piece, room *int) piece {
	count, at := 1, 0
	if strings.Contains(s.flags, "g") {
		count = -1
	}
	var parts []piece
	for _, match := range s.pattern.FindAllStringSubmatchIndex(line.text, count) {
		parts, at = append(parts, line.slice(at, match[0])), match[1]
		for i := 0; i < len(s.replacement) && *room >= 0; i++ {
			group, part := -1, plain(s.replacement[i:i+1])
			if part.text == "&" {
				group = 0
			} else if part.text == `\` && i+1 < len(s.replacement) {
				i++
				group, part = strings.IndexByte("0123456789", s.replacement[i]), plain(s.replacement[i:i+1])
			}
			if group >= 0 && 2*group < len(match) {
				part = line.slice(max(0, match[2*group]), max(0, match[2*group+1]))
			}
			parts, *room = append(parts, part), *room-len(part.text)-1
		}
	}
	return join(append(parts, line.slice(at, len(line.text))), "")
}
