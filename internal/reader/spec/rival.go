package spec

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// An option that is neither listed nor recorded leaves a choice: it may be a
// switch, take the next word, or be short for an option that matters. The first
// reading takes it for a switch. Each other choice gives a rival reading, and
// the command is also held to whatever a rival does.

// maxRivals bounds the work for one call.
const maxRivals = 64

// fork is a point at which the arguments can be read in several ways.
type fork struct {
	arg  Arg
	ways int
}

// choose returns which of the ways this reading takes.
func (r *run) choose(arg Arg, ways int) int {
	r.forks = append(r.forks, fork{arg, ways})
	if len(r.forks) <= len(r.choices) {
		return r.choices[len(r.forks)-1]
	}
	return 0
}

// weighRivals tries every combination of choices, those with the fewest first.
func (r *run) weighRivals() {
	tried := 0
	for queue := []*run{r}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for at := len(from.choices); at < len(from.forks); at++ {
			for way := 1; way < from.forks[at].ways; way++ {
				arg := from.forks[at].arg
				if tried++; tried > maxRivals {
					r.unknown("flag", arg, "the command has too many unlisted flags to follow")
					return
				}
				choices := make([]int, at+1)
				copy(choices, from.choices)
				choices[at] = way
				rival := r.set.readWith(r.call, r.depth, choices)
				r.concede(rival, arg)
				queue = append(queue, rival)
			}
		}
	}
}

// concede adds what a rival does beyond this reading.
func (r *run) concede(rival *run, cause Arg) {
	if !rival.Known {
		return
	}
	for _, use := range rival.Paths {
		covers := func(own PathUse) bool {
			return own.Arg.Text == use.Arg.Text && own.Role == use.Role && (own.Recursive || !use.Recursive)
		}
		if use.Role != Lists && !slices.ContainsFunc(r.Paths, covers) {
			r.Paths = append(r.Paths, use)
		}
	}
	differs := len(rival.Inner) > 0 && len(r.Inner) == 0 || rival.hasInlineCode() && !r.hasInlineCode() ||
		len(rival.Unknowns) > 0 && len(rival.Subcommand) > len(r.Subcommand)
	for _, effect := range rival.Effects {
		if !everyday(effect) && !r.does(effect) {
			r.add(effect)
			differs = true
		}
	}
	if differs {
		r.unknown("flag", cause, "the spec of "+r.call.Program+" does not list it, and it may change what the command does")
	} else if len(r.Unknowns) == 0 && r.commandAt >= 0 {
		r.concedeCommands(rival)
	}
	// A script that is not there may be the flag's value, and the next word the script.
	if r.Code != nil && r.Code.File != nil && rival.Code != nil && rival.Code.File != nil && !r.exists(r.Code.File.Text) {
		r.pointAt(*rival.Code.File)
	}
	r.finish()
}

// concedeCommands covers a wrapper whose flag may have a value such as "true",
// which this reading takes for the program to run.
func (r *run) concedeCommands(rival *run) {
	for _, inner := range rival.Inner {
		same := func(own Inner) bool { return slices.Equal(own.Argv, inner.Argv) }
		if len(inner.Argv) > 0 && r.set.describes(inner.Argv[0].Text) && !slices.ContainsFunc(r.Inner, same) {
			r.Inner = append(r.Inner, inner)
		}
	}
}

func (r *run) hasInlineCode() bool { return r.Code != nil && r.Code.Inline != nil }

// everyday reports whether an effect is harmless apart from the paths and commands that are listed with it.
func everyday(effect Effect) bool {
	return slices.Contains([]Effect{ReadOnly, Queries, DryRun, Wraps, ShellState, Edits, Builds, InstallsDeclared, ChangesRepo, FullScreen}, effect)
}

// mayTakeNext reports whether the command would mean something else if an
// unlisted flag took the next argument as its value.
func (r *run) mayTakeNext() bool {
	switch next := r.rest[0].Text; {
	case next == "--":
		return slices.ContainsFunc(r.rest[1:], func(arg Arg) bool { return r.isFlag(arg.Text) }) && r.commandAt < 0
	case r.isFlag(next):
		// The word after a swallowed flag is no longer its value.
		o := cmp.Or(findOption(r.options, next), r.findRecorded(next))
		if o == nil || !o.needsValue() || len(r.rest) == 1 {
			return false
		}
		return r.isFlag(r.rest[1].Text) || r.meaning.Effects == string(Edits) && r.meaning.countsOperands()
	}
	return len(r.Operands) == 0 && len(r.deeper) > 0 || r.syntax.has(stopsEarly) || r.meaning.countsOperands() ||
		slices.ContainsFunc(r.allRules(), func(rule rule) bool {
			return rule.countsOperands() || slices.ContainsFunc(slices.Concat(rule.condition...), func(t test) bool { return t.position() > 0 })
		})
}

// countsOperands reports whether the position of an operand can decide its role.
func (m meaning) countsOperands() bool {
	return m.Reader != "" || strings.Contains(m.Operands, " ") || startsCommand(m.Operands) ||
		m.Operands != "" && (!strings.HasSuffix(m.Operands, "...") || m.Default != "" && !strings.HasPrefix(m.Operands, "lists"))
}

func (r *run) allRules() []rule {
	rules := slices.Clone(r.rules)
	for _, scoped := range r.inherited {
		if !scoped.outer {
			rules = append(rules, scoped.rule)
		}
	}
	return rules
}

// expansions returns the options that matter, and for which a name may be short
// or another spelling. Many parsers accept --out for --output, and --outFile for --out-file.
func (r *run) expansions(name string) (found []*option) {
	short := plainName(name)
	if len(short) < 2 && !strings.HasPrefix(name, "--") || short == "" {
		return nil
	}
	named := map[string]bool{}
	for _, rule := range r.allRules() {
		for _, t := range slices.Concat(rule.condition...) {
			named[t.subject] = t.aboutFlag()
		}
	}
	if named[name] {
		return nil
	}
	extends := func(full string) bool { return len(full) > 2 && strings.HasPrefix(plainName(full), short) }
	for _, o := range r.options {
		matters := named[o.name()] || r.meaning.Reader != "" || strings.Join(o.roles, "") != ""
		if delete(named, o.name()); matters && slices.ContainsFunc(o.names, extends) {
			found = append(found, o)
		}
	}
	for _, full := range slices.Sorted(maps.Keys(named)) {
		if named[full] && extends(full) {
			found = append(found, &option{names: []string{full}, roles: []string{""}, optional: true})
		}
	}
	return found
}

// plainName drops what option parsers differ on. MySQL's programs ignore the prefix "loose".
func plainName(name string) string {
	return strings.Map(func(c rune) rune {
		if c == '-' || c == '_' {
			return -1
		}
		return unicode.ToLower(c)
	}, strings.TrimPrefix(name, "--loose-"))
}
