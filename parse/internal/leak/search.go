package leak

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var (
	greps = strings.Fields("grep egrep fgrep ggrep zgrep zegrep zfgrep pcregrep pcre2grep")
	// perlSearches take Perl's patterns, and search directories unasked.
	perlSearches = strings.Fields("rg rga ag ack")
)

// GitGrep is the Program of git's own search.
const GitGrep = "git grep"

// searchFlags are those whose effect on the lines that are printed is imitated, or is none.
const searchFlags = `-e --regexp -E --extended-regexp -F --fixed-strings -G --basic-regexp -P --perl-regexp --pcre2 -i --ignore-case
	-S --smart-case -s --no-messages --case-sensitive -w --word-regexp -x --line-regexp -v --invert-match -o --only-matching
	-A --after-context -B --before-context -C --context -m --max-count -n --line-number -N --no-line-number -H --with-filename
	-h --no-filename -r -R --recursive --dereference-recursive -d --directories -I -a --text --binary-files --include --exclude
	--exclude-dir --color --colour --line-buffered -g --glob --iglob -t --type -T --type-not --type-add --hidden -. -u --unrestricted
	--no-ignore --no-ignore-vcs --no-heading --heading --max-depth --max-filesize --sort --sortr -j --threads -L --follow
	--no-index --untracked --cached --no-exclude-standard --exclude-standard --no-pager --full-name --ignore --ignore-dir
	-M --max-columns --no-config --stats ` + layoutFlags

// layoutFlags change which lines and fields a later filter finds, in ways that are not imitated.
const layoutFlags = "--heading -m --max-count --column --vimgrep --trim -b --byte-offset -Z --null"

// IsSearch reports whether the program is grep or one of its kind.
func (c Call) IsSearch() bool {
	return c.isGrep() || c.Program == GitGrep || slices.Contains(perlSearches, c.Program)
}

func (c Call) isGrep() bool { return slices.Contains(greps, c.Program) }

func (c Call) isRipgrep() bool { return c.Program == "rg" || c.Program == "rga" }

func (c Call) searchIsSilent() bool {
	const silent = "-l --files-with-matches --files-without-match -c --count --count-matches -q --quiet --silent --name-only --files"
	// In ripgrep a later choice of output overrides an earlier one.
	return (c.has(silent) || c.has("-L") && !c.isRipgrep()) && !c.has("--json") && (c.Program != "ag" || !c.has("-q --silent"))
}

// search imitates grep. The pattern is compiled only once there is a text for it.
func (c Call) search() Filter {
	matcher := sync.OnceValue(c.matcher)
	return func(name string, t Text) Text {
		re := matcher()
		switch {
		case re == nil && c.altersLines(), (t.opaque || t.sample) && c.altersLines():
			return t.Scrambled()
		case re == nil || t.opaque || t.shuffled && c.context() != [2]int{}:
			return t.rearranged()
		case t.sample && (c.has("-v --invert-match") || !c.namesFields(t)):
			if len(c.prefix(name, 0)) > 0 {
				return t.rearranged()
			}
			return t
		}
		found := t.withLines(c.matchingLines(re, name, t.lines())).Shifted()
		found.opaque = c.has(layoutFlags) || c.context() != [2]int{}
		found.shuffled = found.shuffled || c.has("-S --smart-case -w --word-regexp") || c.Program == "ag"
		if c.isColoured() || c.has("-M --max-columns") {
			return found.Scrambled()
		}
		return found
	}
}

func (c Call) isColoured() bool {
	return slices.ContainsFunc(c.values("--color --colour"), func(when string) bool { return when != "never" && when != "auto" })
}

func (c Call) altersLines() bool {
	return c.has("-o --only-matching --replace -p --pretty") || c.isColoured() || !c.hasOnly(searchFlags)
}

// namesFields reports whether each alternative of the pattern is for a line that
// a sample has, and so not for a variable that it lacks.
func (c Call) namesFields(sample Text) bool {
	pattern, _ := c.programText("-e --regexp")
	for word := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return r == '|' || r == '\n' }) {
		word = strings.Trim(word, `\()":^ `)
		if len(word) < 2 || !strings.Contains(strings.ToLower(sample.text), strings.ToLower(word)) || strings.IndexAny(sample.text, "[{") != 0 {
			return false
		}
	}
	return true
}

// matcher returns nil if the lines that are printed cannot be told.
func (c Call) matcher() *regexp.Regexp {
	text, given := c.programText("-e --regexp")
	inverted := c.has("-v --invert-match")
	unsure := c.has("-S --smart-case -w --word-regexp") || c.Program == "ag"
	if !given || !c.withoutCounts().hasOnly(searchFlags) || inverted && unsure {
		return nil
	}
	isPerl := c.has("-P --perl-regexp") || slices.Contains(perlSearches, c.Program) || strings.HasPrefix(c.Program, "pcre")
	var alternatives []string
	for pattern := range strings.SplitSeq(text, "\n") {
		switch {
		case c.has("-F --fixed-strings") || strings.HasSuffix(c.Program, "fgrep"):
			pattern = regexp.QuoteMeta(pattern)
		case isPerl && !inverted:
			// What is looked ahead at, or dropped by \K, counts as printed.
			pattern = strings.NewReplacer(`(?=`, `(?:`, `\K`, "", `\<`, `\b`, `\>`, `\b`).Replace(pattern)
		case !isPerl:
			pattern = fromPOSIX(pattern, c.has("-E --extended-regexp") || strings.HasSuffix(c.Program, "egrep"))
		}
		alternatives = append(alternatives, "(?:"+pattern+")")
	}
	pattern := strings.Join(alternatives, "|")
	if c.has("-x --line-regexp") {
		pattern = "^(?:" + pattern + ")$"
	} else if c.has("-w --word-regexp") {
		pattern = `(?:^|\W)(?:` + pattern + `)(?:\W|$)`
	}
	if c.has("-i --ignore-case -S --smart-case") || c.Program == "ag" {
		pattern = "(?i)" + pattern
	}
	return compile(pattern, !isPerl)
}

// withoutCounts turns grep -3 into grep -C 3.
func (c Call) withoutCounts() Call {
	flags := map[string][]string{}
	for flag, values := range c.Flags {
		if _, err := strconv.Atoi(flag[1:]); err == nil {
			flag, values = "-C", []string{flag[1:]}
		}
		flags[flag] = append(flags[flag], values...)
	}
	c.Flags = flags
	return c
}

// context returns how many lines are shown before and after a match.
func (c Call) context() (lines [2]int) {
	const many = 1 << 20
	c = c.withoutCounts()
	for i, flags := range []string{"-B --before-context -C --context", "-A --after-context -C --context"} {
		if c.has(flags) && len(c.values(flags)) == 0 {
			lines[i] = many
		}
		for _, text := range c.values(flags) {
			n, err := strconv.Atoi(text)
			if err != nil {
				n = many
			}
			lines[i] = max(lines[i], min(n, many))
		}
	}
	return lines
}

func (c Call) matchingLines(re *regexp.Regexp, name string, lines []piece) []piece {
	inverted, around, parts := c.has("-v --invert-match"), c.context(), c.has("-o --only-matching")
	var found []piece
	next := 0
	for i, line := range lines {
		if re.MatchString(line.text) == inverted {
			continue
		}
		for next = max(next, i-around[0]); next < min(len(lines), i+around[1]+1); next++ {
			shown := []piece{lines[next]}
			if parts && !inverted && around == [2]int{} {
				shown = nil
				for _, at := range re.FindAllStringIndex(line.text, -1) {
					shown = append(shown, line.slice(at[0], at[1]))
				}
			}
			for _, part := range shown {
				found = append(found, join(append(c.prefix(name, next+1), part), ":"))
			}
		}
	}
	return found
}

// prefix returns the fields that are printed before a line.
func (c Call) prefix(name string, number int) (fields []piece) {
	unnamed := c.has("-h --no-filename") || c.isRipgrep() && c.has("-I")
	if !unnamed && (c.Files > 1 || c.Recursive || c.has("-H --with-filename")) {
		fields = append(fields, plain(name))
	}
	if c.has("-n --line-number") || c.Program == "ag" || c.Program == "ack" {
		fields = append(fields, plain(strconv.Itoa(number)))
	}
	return fields
}
