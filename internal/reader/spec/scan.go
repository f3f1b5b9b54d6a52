package spec

import (
	"cmp"
	"slices"
	"strings"
)

// Past these limits a call is reported as unknown, which keeps reading linear.
const (
	maxFlags       = 512
	maxSubcommands = 16
)

// flag is one use of an option.
type flag struct {
	name   string
	option *option // nil if the spec does not list it
	arg    Arg
	values []Arg
	outer  bool // it belongs to a parent whose options are local
	shaded bool // an unlisted flag before it may take it as a value

	// Of an unlisted flag:
	entry   *option // its entry in the program's help, if that is recorded
	next    *Arg    // the word after it, if that may be its value
	guessed bool    // only a rival reading gives it its value
}

// is reports whether the flag goes by a name.
func (f flag) is(name string) bool {
	return f.name == name || f.entry != nil && slices.Contains(f.entry.names, name)
}

// scan sorts the arguments into subcommands, flags and operands.
func (r *run) scan() {
	r.rest = r.call.Args
	if r.syntax.has(oldStyle) && len(r.rest) > 0 && r.rest[0].known() && !strings.HasPrefix(r.rest[0].Text, "-") {
		r.scanOldStyle(r.next())
	}
	if r.syntax.has(toolchain) && len(r.rest) > 0 && strings.HasPrefix(r.rest[0].Text, "+") && !r.rest[0].Many {
		r.next()
	}
	for len(r.rest) > 0 && !r.lost {
		arg := r.next()
		r.shade, r.unlisted = r.unlisted, nil
		switch {
		case r.optionsEnded || r.syntax.has(noFlags):
			r.scanWord(arg)
		case arg.Text == "--":
			r.optionsEnded, r.dashes = true, len(r.Operands)
		case r.isFlag(arg.Text):
			r.scanFlag(arg)
		default:
			r.suspect(arg)
			r.scanWord(arg)
		}
	}
}

func (r *run) next() Arg {
	arg := r.rest[0]
	r.rest = r.rest[1:]
	return arg
}

func (r *run) isFlag(text string) bool {
	return len(text) > 1 && (text[0] == '-' || text[0] == '+' && r.syntax.has(plusFlags))
}

// suspect notes an argument that may turn out to hold a flag.
func (r *run) suspect(arg Arg) {
	if arg.mayHideFlag() {
		r.suspects = append(r.suspects, arg)
	}
}

func (r *run) scanWord(arg Arg) {
	if len(r.Operands) == 0 && len(r.deeper) > 0 && r.descend(arg) {
		return
	}
	r.Operands = append(r.Operands, arg)
	if r.syntax.has(stopsEarly) || len(r.Operands)-1 == r.commandAt {
		r.optionsEnded = true
	}
}

// descend reports whether it has dealt with a word in the place of a subcommand.
func (r *run) descend(arg Arg) bool {
	if !arg.known() {
		r.unknown("argument", arg, "it decides the subcommand")
		r.lose(arg)
		return true
	}
	at, err := r.set.step(r.deeper, arg.Text, 0)
	switch {
	case len(r.Subcommand) == maxSubcommands:
		r.lose(arg)
	case err == nil && !at.empty():
		if r.shade != nil {
			r.unknown("flag", *r.shade, "it may take the next word as its value")
		}
		r.Subcommand, r.spillsBefore = append(r.Subcommand, at.name), len(r.spills)
		r.enter(at)
	case err == nil && r.meaning.Operands != "":
		return false
	case err == nil && arg.Text == "help" && r.shade == nil:
		r.Subcommand = append(r.Subcommand, arg.Text)
		r.enter(place{})
		r.meaning.Effects = string(ReadOnly)
	default:
		r.lose(arg)
	}
	return true
}

// lose gives up at a subcommand that no spec describes.
func (r *run) lose(arg Arg) {
	r.lost = true
	r.Operands = append([]Arg{arg}, r.rest...)
}

func (r *run) scanFlag(arg Arg) {
	name, value, attached := strings.Cut(arg.Text, "=")
	long := strings.HasPrefix(name, "--") || r.syntax.has(singleDash)
	o := r.findLong(name, long)
	if !long && (o == nil || len(name) == 2) || o == nil && r.hasAttachedValue(arg.Text) {
		r.scanBundle(arg)
		return
	}
	if !arg.known() && (arg.Many && !arg.NotFlag || strings.Contains(name, Hole)) {
		r.suspects = append(r.suspects, arg)
	}
	var values []Arg
	if attached {
		values = []Arg{arg.with(value)}
	}
	entry := r.findRecorded(name)
	if o == nil && entry == nil {
		if full := r.expansions(name); len(full) > 0 {
			o = append([]*option{nil}, full...)[r.choose(arg, 1+len(full))]
		}
	}
	if o != nil {
		r.record(o, arg, values)
		return
	}
	if negated, found := strings.CutPrefix(name, "--no-"); found && (entry == nil || len(entry.roles) == 0) {
		if o := r.findLong("--"+negated, true); o != nil {
			r.retract(o)
			r.keep(flag{name: name, option: &option{}, arg: arg})
			return
		}
	}
	r.recordUnlisted(name, arg, values)
}

// hasAttachedValue recognises -Ipath among single-dash long options.
func (r *run) hasAttachedValue(text string) bool {
	o := findOption(r.options, text[:2])
	return o != nil && len(o.roles) > 0 && text[1] >= 'A' && text[1] <= 'Z'
}

func (r *run) findLong(name string, long bool) *option {
	o := findOption(r.options, name)
	if o == nil && r.syntax.has(singleDash) {
		if o = findOption(r.options, "-"+name); o == nil {
			o = findOption(r.options, name[1:])
		}
	}
	if o != nil || !long {
		return o
	}
	if r.syntax.has(abbreviates) && len(name) > 2 && findOption(r.recorded(), name) == nil {
		o = findAbbreviated(r.options, name)
	}
	if entry := r.findRecorded(name); o == nil && entry != nil {
		o = r.listedAs(entry)
	}
	return o
}

// findRecorded looks for an option in the program's recorded help.
func (r *run) findRecorded(name string) *option {
	o := findOption(r.recorded(), name)
	if o == nil && r.syntax.has(singleDash) {
		o = findOption(r.recorded(), name[1:])
	}
	if o == nil && r.syntax.has(abbreviates) && strings.HasPrefix(name, "--") {
		o = findAbbreviated(r.recorded(), name)
	}
	return o
}

// findShort returns the spec's entry for a letter, and else the recorded one.
func (r *run) findShort(name string) (listed, entry *option) {
	if listed = findOption(r.options, name); listed != nil {
		return listed, nil
	}
	if entry = findOption(r.recorded(), name); entry != nil && !entry.optional {
		listed = r.listedAs(entry)
	}
	return listed, entry
}

func (r *run) scanBundle(arg Arg) {
	text := arg.Text
	if strings.Trim(text[1:], "0123456789") == "" && findOption(r.options, text[:2]) == nil {
		r.keep(flag{name: text, option: &option{}, arg: arg})
		return
	}
	for i := 1; i < len(text); i++ {
		if text[i:i+1] == Hole {
			r.suspects = append(r.suspects, arg)
			return
		}
		name, rest := text[:1]+text[i:i+1], text[i+1:]
		o, entry := r.findShort(name)
		// An unlisted letter may take the rest of the bundle as its value.
		r.shade, r.unlisted = cmp.Or(r.unlisted, r.shade), nil
		switch {
		case o == nil && entry != nil && entry.needsValue() && rest != "":
			r.recordUnlisted(name, arg, []Arg{arg.with(attachedValue(rest))})
			return
		case o == nil && rest != "":
			r.keepUnlisted(flag{name: name, arg: arg, entry: entry})
		case o == nil:
			r.recordUnlisted(name, arg, nil)
		case rest != "" && (len(o.roles) > 0 || rest[0] == '='):
			r.suspect(Arg{Text: text, Many: arg.Many, NotFlag: arg.NotFlag, Index: arg.Index})
			r.record(o, arg, []Arg{arg.with(attachedValue(rest))})
			return
		default:
			r.record(o, arg, nil)
		}
	}
}

// attachedValue returns the value that follows a letter. In cut -d= it is the sign itself.
func attachedValue(rest string) string { return cmp.Or(strings.TrimPrefix(rest, "="), rest) }

// scanOldStyle reads "tar czf out.tgz", where values follow in the letters' order.
func (r *run) scanOldStyle(arg Arg) {
	for i := range len(arg.Text) {
		name := "-" + arg.Text[i:i+1]
		if o, entry := r.findShort(name); o != nil {
			r.record(o, arg, nil)
		} else if entry != nil {
			r.recordUnlisted(name, arg, nil)
		} else {
			r.keepUnlisted(flag{name: name, arg: arg})
		}
	}
}

// record takes the values that an option still lacks from the arguments.
func (r *run) record(o *option, arg Arg, values []Arg) {
	if len(o.roles) == 0 && len(values) == 1 {
		if !values[0].known() {
			r.unknown("argument", arg, "it decides whether the flag is on")
		}
		if slices.Contains([]string{"false", "f", "0", "no", "off"}, strings.ToLower(values[0].Text)) {
			r.retract(o)
			return
		}
	}
	for !o.optional && len(values) < len(o.roles) && len(r.rest) > 0 {
		values = append(values, r.nextValue())
	}
	r.keep(flag{name: o.name(), option: o, arg: arg, values: values, shaded: r.shade != nil})
	r.optionsEnded = r.optionsEnded || o.final
}

func (r *run) nextValue() Arg {
	value := r.next()
	if value.Many {
		r.suspect(value)
		r.spills = append(r.spills, value)
	}
	return value
}

// recordUnlisted gives a flag the next word if the program's help says so, and in a rival reading.
func (r *run) recordUnlisted(name string, arg Arg, values []Arg) {
	f := flag{name: name, arg: arg, values: values, entry: r.findRecorded(name)}
	switch {
	case values != nil || len(r.rest) == 0:
	case f.entry != nil:
		// What looks like a flag is read both ways, since versions of a program differ.
		if f.entry.needsValue() && (!r.isFlag(r.rest[0].Text) || r.choose(arg, 2) == 1) {
			f.values = []Arg{r.nextValue()}
		}
	case r.mayTakeNext() && r.choose(arg, 2) == 1:
		f.values, f.guessed = []Arg{r.nextValue()}, true
	default:
		f.next = &r.rest[0]
	}
	r.keepUnlisted(f)
}

func (r *run) keepUnlisted(f flag) {
	f.shaded = r.shade != nil
	r.keep(f)
	if f.values == nil && (f.entry == nil && !strings.HasPrefix(f.name, "--no-") || f.entry != nil && f.entry.needsValue()) {
		r.unlisted = &f.arg
	}
}

// retract undoes a switch, for --no-dry-run and --dry-run=false.
func (r *run) retract(o *option) {
	if len(o.roles) == 0 {
		r.retracted[o.name()] = len(r.flags)
	}
}

func (r *run) keep(f flag) {
	if len(r.flags) < maxFlags {
		r.flags = append(r.flags, f)
	} else {
		r.unknown("flag", f.arg, "the command has too many flags to follow")
	}
}
