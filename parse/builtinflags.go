package parse

import (
	"strings"

	"github.com/guardexec/guardexec/parse/internal/value"
)

// flagValues maps each option of a built-in to its value, if it takes one.
type flagValues map[byte]value.Value

func (f flagValues) has(letter byte) bool {
	_, given := f[letter]
	return given
}

// readOptions reads a built-in's options, of which those in valued take a value.
func (c *command) readOptions(args []value.Value, valued string) (flagValues, []value.Value) {
	flags := flagValues{}
	for len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' {
		arg := args[0]
		if args = args[1:]; arg.Is("--") {
			break
		}
		for i := 1; i < len(arg.Text); i++ {
			letter := arg.Text[i]
			flags[letter] = value.Value{}
			c.checkOption(letter)
			if strings.IndexByte(valued, letter) < 0 {
				continue
			}
			if flags[letter] = arg.From(i + 1); i+1 == len(arg.Text) && len(args) > 0 {
				flags[letter], args = args[0], args[1:]
			}
			break
		}
	}
	c.Flags, c.Operands = map[string][]string{}, c.Args[max(len(c.Args)-len(args), 0):]
	for letter, v := range flags {
		if c.Flags["-"+string(rune(letter))] = []string{}; strings.IndexByte(valued, letter) >= 0 {
			c.Flags["-"+string(rune(letter))] = []string{v.String()}
		}
	}
	delete(c.Flags, "-"+value.Mark)
	return flags, args
}

// checkOption reports an option that bash refuses, since the built-in then
// does not do what it seems to.
func (c *command) checkOption(letter byte) {
	var valid string
	switch c.Program {
	case "cd":
		valid = "LPe"
	case "command":
		valid = "pvV"
	case "declare", "typeset", "local":
		valid = "aAcfFgiIlnprtux"
	case "exec":
		valid = "acl"
	case "export":
		valid = "fnp"
	case "mapfile", "readarray":
		valid = "dnOstuCc"
	case "printf":
		valid = "v"
	case "read":
		valid = "adeinNprstu"
	case "readonly":
		valid = "aAfp"
	case "shopt":
		valid = "opqsu"
	case "trap":
		valid = "lp"
	case "unset":
		valid = "fnv"
	case "wait":
		valid = "fnp"
	}
	if strings.IndexByte(valid, letter) < 0 {
		c.notFollowed(c.at, c.Program+" is given an option that is unknown or that it lacks; correct it, or put -- before the operands")
	}
}
