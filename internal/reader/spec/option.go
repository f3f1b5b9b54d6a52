package spec

import (
	"fmt"
	"slices"
	"strings"
)

// syntax is how a program reads its arguments.
type syntax uint16

const (
	abbreviates syntax = 1 << iota // a unique prefix of a long option will do; subcommands inherit this
	singleDash                     // `-name` and `--name` are the same option, and nothing is bundled; subcommands inherit this
	stopsEarly                     // options end at the first operand
	localFlags                     // the options stand before the subcommand only, as git's do
	strictFlags                    // every unlisted flag is reported as unknown
	looseFlags                     // an unknown value is taken not to be a flag, and a wrapper's unlisted flags to be switches
	oldStyle                       // the first argument may be a bundle without a dash, as tar's is
	plusFlags                      // `+x` is an option too
	toolchain                      // the first argument may be `+name`, as for cargo
	echoes                         // it prints the flags that it does not know, so an unlisted one cancels `prints`
	noFlags                        // every argument is an operand

	inheritedSyntax = abbreviates | singleDash
)

// syntaxNames are the words for the constants above, in their order.
var syntaxNames = []string{"abbrev", "single-dash", "stop", "local", "strict", "loose", "old-style", "plus", "toolchain", "echoes", "raw"}

func parseSyntax(text string) (syntax, error) {
	var parsed syntax
	for word := range strings.FieldsSeq(text) {
		bit := slices.Index(syntaxNames, word)
		if bit < 0 {
			return 0, unknownWord("syntax", word)
		}
		parsed |= 1 << bit
	}
	return parsed, nil
}

func (s syntax) has(bits syntax) bool { return s&bits != 0 }

// option is one entry of an options key.
//
// By default short options can be bundled, options may follow operands, and `--` ends them. They also end where a
// wrapped command or a script begins. A listed name such as `-name` is matched whole.
//
//	-r|-R|--recursive     A switch. The last name is the one in facts and rules. `--no-recursive` and `--recursive=false` undo it.
//	-m|--message=         Takes a value, attached or in the next argument
//	-o|--output=writes    The value has a role
//	--log=?writes         The value is optional, so it counts only when attached. The role may be left out.
//	--rawfile=text,reads  Takes two values
//	-c=code...            No option follows this one
type option struct {
	names    []string // the last is canonical
	roles    []string // one for each value
	optional bool     // the value counts only when it is attached
	final    bool     // no option follows this one
}

func (o *option) name() string { return o.names[len(o.names)-1] }

func (o *option) needsValue() bool { return len(o.roles) > 0 && !o.optional }

func parseOptions(text string) ([]*option, error) {
	var options []*option
	for entry := range strings.FieldsSeq(text) {
		names, roles, takesValue := strings.Cut(entry, "=")
		o := &option{names: strings.Split(names, "|")}
		for _, name := range o.names {
			if len(name) < 2 || name[0] != '-' && name[0] != '+' {
				return nil, keyError{entry, fmt.Errorf("option %q does not start with a dash", name)}
			}
		}
		if takesValue {
			roles, o.optional = strings.CutPrefix(roles, "?")
			roles, o.final = strings.CutSuffix(roles, "...")
			o.roles = strings.Split(roles, ",")
		}
		for _, role := range o.roles {
			if err := checkRoles(role); err != nil {
				return nil, err
			}
		}
		options = append(options, o)
	}
	return options, nil
}

// findOption prefers the option that was listed last.
func findOption(options []*option, name string) *option {
	for _, o := range slices.Backward(options) {
		if slices.Contains(o.names, name) {
			return o
		}
	}
	return nil
}

// findAbbreviated returns the only option that starts with prefix.
func findAbbreviated(options []*option, prefix string) *option {
	var found *option
	for _, o := range options {
		if !slices.ContainsFunc(o.names, func(name string) bool { return strings.HasPrefix(name, prefix) }) {
			continue
		}
		if found != nil && found.name() != o.name() {
			return nil
		}
		found = o
	}
	return found
}
