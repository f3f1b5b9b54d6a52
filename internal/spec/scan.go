package spec

import (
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
	if o != nil {
		r.record(o, arg, values)
		return
	}
	if negated, found := strings.CutPrefix(name, "--no-"); found {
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
	if o == nil && long && r.syntax.has(abbreviates) && len(name) > 2 {
		o = findAbbreviated(r.options, name)
	}
	return o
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
		o := findOption(r.options, name)
		r.unlisted = nil
		switch {
		case o == nil:
			r.recordUnlisted(name, arg, nil)
		case rest != "" && (len(o.roles) > 0 || rest[0] == '='):
			r.suspect(Arg{Text: text, Many: arg.Many, NotFlag: arg.NotFlag, Index: arg.Index})
			r.record(o, arg, []Arg{arg.with(strings.TrimPrefix(rest, "="))})
			return
		default:
			r.record(o, arg, nil)
		}
	}
}

// scanOldStyle reads "tar czf out.tgz", where values follow in the letters' order.
func (r *run) scanOldStyle(arg Arg) {
	for i := range len(arg.Text) {
		name := "-" + arg.Text[i:i+1]
		if o := findOption(r.options, name); o != nil {
			r.record(o, arg, nil)
		} else {
			r.recordUnlisted(name, arg, nil)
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
		value := r.next()
		if value.Many {
			r.suspect(value)
			r.spills = append(r.spills, value)
		}
		values = append(values, value)
	}
	r.keep(flag{name: o.name(), option: o, arg: arg, values: values, shaded: r.shade != nil})
	r.optionsEnded = r.optionsEnded || o.final
}

func (r *run) recordUnlisted(name string, arg Arg, values []Arg) {
	r.keep(flag{name: name, arg: arg, values: values, shaded: r.shade != nil})
	if values == nil && !strings.HasPrefix(name, "--no-") {
		r.unlisted = &arg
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
