package spec

import (
	"slices"
	"strings"
)

// run is the state of reading one Call.
type run struct {
	Reading
	set   *Set
	call  Call
	depth int // of aliases and modules that led here

	// What the sections so far say.
	meaning   meaning
	syntax    syntax
	options   []*option
	rules     []rule // of the innermost subcommand
	inherited []scopedRule
	deeper    []candidate
	help      []string
	context   string
	helpers   []string
	table     *[]*option // the recorded options, once they have been looked for
	commandAt int        // the operand that starts another command's arguments, or -1

	// What the scan has found.
	rest         []Arg
	flags        []flag
	retracted    map[string]int // switches that are off, up to a position in flags
	optionsEnded bool
	dashes       int   // how many operands precede "--", or -1
	suspects     []Arg // unknown values that may be flags
	spills       []Arg // values of flags that may be several words
	spillsBefore int   // how many of them precede the last subcommand
	unlisted     *Arg  // the argument just read, if it is an unlisted flag
	shade        *Arg  // the same for the argument before that
	lost         bool  // the subcommand is not known

	// Where unlisted flags leave a choice, and the ways that this reading takes.
	forks   []fork
	choices []int

	// What roles have gathered.
	inner    Inner          // the setting of the commands that it starts
	settings map[string]Arg // values that name a context
	repo     *repository    // once it has been looked for
}

// scopedRule is a rule that a parent passes to its subcommands.
type scopedRule struct {
	rule
	outer bool
}

// Read returns what a call means.
func (s *Set) Read(call Call) Reading {
	r := s.read(call, 0)
	r.readProject()
	r.readReach()
	return r.Reading
}

func (s *Set) read(call Call, depth int) *run {
	r := s.readWith(call, depth, nil)
	if r.Known && depth < maxDepth {
		r.weighRivals()
	}
	return r
}

func (s *Set) readWith(call Call, depth int, choices []int) *run {
	if call.Machine == nil {
		call.Machine = blindMachine{}
	}
	r := &run{set: s, call: call, depth: depth, choices: choices, dashes: -1, retracted: map[string]int{}, settings: map[string]Arg{}}
	r.Flags = map[string][]Arg{}
	at, err := s.step(s.candidates(call.Program), call.Program, 0)
	if err != nil || at.empty() || r.takeDefaults(at) != nil {
		r.Operands = call.Args
		return r
	}
	r.enter(at)
	r.scan()
	r.settleFlags()
	r.interpret()
	r.Edit = Edit(r.meaning.Edit)
	return r
}

// takeDefaults applies the head of the file that first describes the program.
func (r *run) takeDefaults(at place) error {
	var first *section
	if len(at.sections) > 0 {
		first = at.sections[0]
	} else {
		first = at.deeper[0].section
	}
	defaults, err := first.file.load()
	if err != nil {
		return err
	}
	r.Family = defaults.Family
	r.syntax, err = parseSyntax(defaults.Syntax)
	return err
}

// enter moves to the program or to one of its subcommands.
func (r *run) enter(at place) {
	if r.syntax.has(localFlags) {
		r.options = nil
		for i := range r.flags {
			r.flags[i].outer = true
		}
		for i := range r.inherited {
			r.inherited[i].outer = true
		}
	}
	r.syntax &= inheritedSyntax
	r.table = nil
	r.help = slices.DeleteFunc(r.help, func(flag string) bool { return flag != "-h" && flag != "-help" })
	r.meaning, r.rules, r.deeper = meaning{Reader: r.meaning.Reader}, nil, at.deeper
	var always []scopedRule
	for _, sec := range at.sections {
		def := sec.def
		r.meaning.overlay(def.meaning)
		r.syntax |= def.syntax
		r.options = append(r.options, def.options...)
		r.rules = append(r.rules, def.When...)
		r.helpers = append(r.helpers, def.Helpers...)
		r.help = append(r.help, strings.Fields(def.Help)...)
		for _, rule := range def.Always {
			always = append(always, scopedRule{rule: rule})
		}
		if def.Family != "" {
			r.Family = def.Family
		}
		if def.Context != "" {
			r.context = def.Context
		}
	}
	r.inherited = append(always, r.inherited...)
	r.commandAt = slices.IndexFunc(strings.Fields(r.meaning.Operands), startsCommand)
}

func (r *run) settleFlags() {
	kept := r.flags[:0]
	for i, f := range r.flags {
		if i >= r.retracted[f.name] {
			kept = append(kept, f)
		}
	}
	r.flags = kept
	for _, f := range r.flags {
		if r.Flags[f.name] = append(r.Flags[f.name], f.values...); r.Flags[f.name] == nil {
			r.Flags[f.name] = []Arg{}
		}
	}
}

func (r *run) interpret() {
	if r.asksForHelp() {
		r.Known, r.Effects = true, []Effect{ReadOnly}
		return
	}
	if r.lost {
		r.meaning, r.rules = meaning{Reader: r.meaning.Reader}, nil
	}
	r.setEffects(r.meaning.Effects)
	for _, rule := range r.rules {
		r.apply(scopedRule{rule: rule})
	}
	r.Known = len(r.Effects) > 0
	for _, rule := range r.inherited {
		r.apply(rule)
	}
	r.assignRoles()
	r.describeOutput()
	r.reportDoubts()
	if r.context != "" {
		contextReader(r.context)(r)
	}
	if r.meaning.Reader != "" {
		reader(r.meaning.Reader)(r)
	}
	r.readBuildArguments()
	r.readUnlistedValues()
	r.finish()
}

func (r *run) apply(rule scopedRule) {
	switch outcome, open := r.holds(rule.condition, rule.outer); {
	case outcome == maybe && rule.matters():
		r.unknown("argument", open, "its value decides what the command does")
	case outcome == yes && !r.excusesTooMuch(rule.rule):
		r.meaning.overlay(rule.meaning)
		if rule.Effects != "" {
			r.setEffects(r.meaning.Effects)
			r.distrustDryRun(rule.condition)
		}
		for name := range strings.FieldsSeq(rule.Add) {
			r.add(Effect(name))
		}
	}
}

// asksForHelp accepts a request for help only where it stands alone, since
// programs differ on what they do with the other arguments.
func (r *run) asksForHelp() bool {
	if len(r.call.Args) != len(r.Subcommand)+1 {
		return false
	}
	last := r.call.Args[len(r.Subcommand)].Text
	return last == "--help" || last == "--version" && len(r.Subcommand) == 0 || slices.Contains(r.help, last)
}

func (r *run) describeOutput() {
	if r.syntax.has(echoes) && (len(r.suspects) > 0 || r.dashes >= 0 || slices.ContainsFunc(r.flags, func(f flag) bool { return f.option == nil })) {
		return
	}
	switch r.meaning.Prints {
	case "word":
		r.Prints.Word = true
	case "names":
		r.Prints.NotFlag = true
	case "filters":
		r.Prints.Filters = len(r.Paths) == 0
	case "below":
		for _, use := range r.Paths {
			if !r.fromFlag(use.Arg) {
				r.Prints.Below = append(r.Prints.Below, use.Arg)
			}
		}
	}
}

// finish makes the parts of the Reading agree with each other.
func (r *run) finish() {
	changes := false
	for i, use := range r.Paths {
		if use.Role != Writes && use.Role != Deletes {
			continue
		}
		if r.does(DryRun) && !r.fromFlag(use.Arg) {
			r.Paths[i] = PathUse{Arg: use.Arg, Role: Lists}
		} else {
			changes = true
		}
	}
	if changes && r.does(ReadOnly) {
		r.drop(ReadOnly)
		r.add(Edits)
	}
}

// fromFlag reports whether a path is the value of a flag, such as a log file,
// which even a dry run writes.
func (r *run) fromFlag(path Arg) bool {
	return slices.ContainsFunc(r.flags, func(f flag) bool { return slices.Contains(f.values, path) })
}

// blindMachine stands in for a caller that knows nothing of the machine.
type blindMachine struct{}

func (blindMachine) Getenv(string) (string, bool)     { return "", false }
func (blindMachine) Abs(string) (string, bool)        { return "", false }
func (blindMachine) Stat(string) (bool, bool)         { return false, false }
func (blindMachine) ReadFile(string) ([]byte, bool)   { return nil, false }
func (blindMachine) Versions(string) ([]string, bool) { return nil, false }
func (blindMachine) Stdin() (string, bool)            { return "", false }
