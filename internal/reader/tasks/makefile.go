package tasks

import (
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/lazy"
)

// A makefile is what make knows once it has read its files.
type makefile struct {
	*planner
	variables map[string]variable
	exported  []string
	exportAll bool
	rules     map[string][]*rule
	patterns  []*rule
	// specific holds the assignments that belong to a target.
	specific  map[string][]assignment
	firstGoal string
	// partial is set once text was skipped that could define anything.
	partial bool
	// file is the one that the text at hand comes from.
	file  string
	depth int
	// remade says of each target met so far whether its recipe would run.
	remade map[string]bool
}

type rule struct {
	target        string
	prerequisites []string
	stem          string
	recipe        *recipe
	// uses counts the targets that a pattern rule was applied to.
	uses int
}

type recipe struct {
	file  string
	lines []string
}

// truth is the outcome of a test on text that may be unknown.
type truth int

const (
	no truth = iota
	maybe
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// A conditional is an open ifeq or its like.
type conditional struct {
	// taken is about the present branch, and done about those up to it.
	taken, done truth
}

// A makeReader goes through the lines of one text.
type makeReader struct {
	*makefile
	lines []string
	open  []conditional
	// recipe is the one that further lines would belong to.
	recipe *recipe
}

func (m *makefile) include(file string) {
	text, found := m.text(file)
	if !found {
		m.partial, m.Complete = true, false
		return
	}
	m.use(file)
	m.assign(assignment{name: "MAKEFILE_LIST", operator: "+=", value: file}, yes)
	outer := m.file
	m.file = file
	m.parse(text)
	m.file = outer
}

func (m *makefile) parse(text string) {
	if m.depth++; m.depth > maxDepth {
		m.partial = true
		m.cut()
	} else {
		r := &makeReader{makefile: m, lines: strings.Split(text, "\n")}
		for len(r.lines) > 0 && m.spend(len(r.open)) {
			r.readLine(r.next())
		}
	}
	m.depth--
}

// next returns a line together with its continuations.
func (r *makeReader) next() string {
	n := 1
	for n < len(r.lines) && (len(r.lines[n-1])-len(strings.TrimRight(r.lines[n-1], `\`)))%2 == 1 {
		n++
	}
	line := strings.Join(r.lines[:n], "\n")
	r.lines = r.lines[n:]
	return line
}

// active says whether make obeys the present line.
func (r *makeReader) active() truth {
	active := yes
	for _, c := range r.open {
		active = min(active, c.taken)
	}
	return active
}

var (
	continuation = lazy.Regexp(`[ \t]*\\\n[ \t]*`)
	// makeFileName keeps an included .env, and its secrets, from being read.
	makeFileName = lazy.Regexp(`(?i)makefile[^/]*$|\.(mk|mak|make|inc|include|rules|defs)$`)
)

func (r *makeReader) readLine(raw string) {
	prefix := "\t"
	if chosen := r.variables[".RECIPEPREFIX"].value; chosen != "" {
		prefix = chosen[:1]
	}
	if text, indented := strings.CutPrefix(raw, prefix); indented && r.recipe != nil {
		if r.active() != no {
			r.recipe.lines = append(r.recipe.lines, strings.ReplaceAll(text, "\n"+prefix, "\n"))
		}
		return
	}
	if strings.Contains(raw, "\n") {
		raw = continuation().ReplaceAllString(raw, " ")
	}
	line := strings.TrimLeft(withoutComment(raw), " \t")
	word, rest := cutWord(line)
	if word == "" || r.readConditional(word, rest) {
		return
	}
	a, isAssignment := parseAssignment(line)
	if a.defines {
		a.value = r.definition()
	}
	if r.active() == no {
		return
	}
	r.recipe = nil
	switch {
	case isAssignment:
		r.assign(a, r.active())
	case word == "include", word == "-include", word == "sinclude":
		r.readIncludes(rest)
	case word == "export":
		r.exported, r.exportAll = append(r.exported, strings.Fields(r.expand(rest))...), r.exportAll || rest == ""
	case word == "undefine":
		r.assign(assignment{name: rest, operator: "="}, r.active())
	case word == "unexport", word == "vpath":
	default:
		r.readRule(line, raw)
	}
}

func (r *makeReader) readIncludes(names string) {
	for name := range strings.FieldsSeq(r.expand(names)) {
		if !known(name) || !makeFileName().MatchString(name) {
			r.partial, r.Complete = true, false
			continue
		}
		for _, file := range r.glob(resolve(r.dir, name)) {
			r.include(file)
		}
	}
}

// definition returns the lines up to the endef that matches.
func (r *makeReader) definition() string {
	var lines []string
	for open := 1; len(r.lines) > 0; {
		line := r.next()
		if word, _ := cutWord(line); word == "define" {
			open++
		} else if word == "endef" {
			if open--; open == 0 {
				break
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func (r *makeReader) readConditional(word, rest string) bool {
	switch last := len(r.open) - 1; {
	case word == "ifeq", word == "ifneq", word == "ifdef", word == "ifndef":
		taken := no
		if r.active() != no {
			taken = r.test(word, rest)
		}
		r.open = append(r.open, conditional{taken, taken})
	case word == "else" && last >= 0:
		c := &r.open[last]
		if c.taken = yes - c.done; rest != "" && c.taken != no {
			c.taken = min(c.taken, r.test(cutWord(rest)))
		}
		c.done = max(c.done, c.taken)
	case word == "endif" && last >= 0:
		r.open = r.open[:last]
	default:
		return false
	}
	return true
}

var quotedPair = lazy.Regexp(`^["'](.*?)["']\s+["'](.*)["']$`)

func (r *makeReader) test(word, rest string) truth {
	var sides []string
	if word == "ifdef" || word == "ifndef" {
		name := r.expand(rest)
		value := r.lookup(name).value
		if !known(name) || value == Hole {
			return maybe
		}
		return truthOf((value != "") == (word == "ifdef"))
	} else if pair := quotedPair().FindStringSubmatch(rest); pair != nil {
		sides = pair[1:]
	} else if len(rest) > 2 {
		sides = splitArguments(rest[1:len(rest)-1], 2)
	}
	if len(sides) != 2 {
		return maybe
	}
	left, right := r.expand(strings.TrimSpace(sides[0])), r.expand(strings.TrimSpace(sides[1]))
	if !known(left + right) {
		return maybe
	}
	return truthOf((left == right) == (word == "ifeq"))
}

// readRule reads "targets: prerequisites; recipe". Raw still has its comment,
// which in a recipe is the shell's.
func (r *makeReader) readRule(line, raw string) {
	colon := indexOutside(line, ":")
	if colon < 0 {
		// It may be there for its effect, as $(eval) is, or expand to a rule.
		if line = strings.TrimSpace(r.expand(line)); strings.Contains(line, ":") {
			r.parse(line)
		} else if line != "" {
			r.partial, r.Complete = true, false
		}
		return
	}
	targets := strings.Fields(r.expand(strings.TrimSuffix(line[:colon], "&")))
	rest, body := strings.TrimPrefix(line[colon+1:], ":"), &recipe{file: r.file}
	semicolon := indexOutside(rest, ";")
	if a, isAssignment := parseAssignment(strings.TrimSpace(rest)); isAssignment && (semicolon < 0 || indexOutside(rest, "=") < semicolon) {
		for _, target := range targets {
			r.specific[target] = append(r.specific[target], a)
		}
		return
	}
	if semicolon >= 0 {
		rest, body.lines = rest[:semicolon], []string{raw[indexOutside(raw, ";")+1:]}
	}
	rest = strings.ReplaceAll(r.expand(rest), "|", " ")
	pattern, after, isStatic := strings.Cut(rest, ":")
	if r.recipe = body; isStatic {
		rest = after
	}
	for _, target := range targets {
		if !r.spend(len(rest)) {
			return
		}
		made := &rule{target: path.Clean(target), prerequisites: strings.Fields(rest), recipe: body}
		if stem, matches := matchStem(strings.TrimSpace(pattern), target); isStatic && matches {
			made = made.withStem(made.target, stem)
		}
		r.addRule(made)
	}
}

func (m *makefile) addRule(made *rule) {
	if strings.Contains(made.target, "%") {
		m.patterns = append(m.patterns, made)
		return
	}
	m.Complete = m.Complete && known(made.target)
	m.rules[made.target] = append(m.rules[made.target], made)
	if m.firstGoal == "" && (made.target[0] != '.' || strings.Contains(made.target, "/")) {
		m.firstGoal = made.target
	}
}

func (r *rule) withStem(target, stem string) *rule {
	filled := &rule{target: target, stem: stem, recipe: r.recipe, prerequisites: slices.Clone(r.prerequisites)}
	for i, name := range filled.prerequisites {
		filled.prerequisites[i] = strings.Replace(name, "%", stem, 1)
	}
	return filled
}

// matchStem returns what the % of a pattern stands for in a word.
func matchStem(pattern, word string) (string, bool) {
	before, after, isPattern := strings.Cut(pattern, "%")
	if !isPattern {
		return "", pattern == word
	}
	rest, starts := strings.CutPrefix(word, before)
	stem, ends := strings.CutSuffix(rest, after)
	return stem, starts && ends
}

func withoutComment(line string) string {
	for from := 0; ; {
		i := indexOutside(line[from:], "#")
		if i < 0 {
			return strings.ReplaceAll(line, `\#`, "#")
		}
		if from += i + 1; from == 1 || line[from-2] != '\\' {
			return strings.ReplaceAll(line[:from-1], `\#`, "#")
		}
	}
}

// cutWord splits a line after its first word, which a bracket also ends.
func cutWord(line string) (word, rest string) {
	line = strings.TrimSpace(line)
	if i := strings.IndexAny(line, " \t("); i > 0 {
		return line[:i], strings.TrimSpace(line[i:])
	}
	return line, ""
}
