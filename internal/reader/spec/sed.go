package spec

import "strings"

func readSed(r *run) {
	operands := r.Operands
	inPlace := r.has("--in-place")
	// BSD sed takes the suffix of -i from the next argument. As a script, an
	// empty one does nothing and ".bak" is an error.
	if inPlace && len(r.values("--in-place")) == 0 && len(operands) > 1 &&
		(operands[0].Text == "" || strings.HasPrefix(operands[0].Text, ".") && !r.has("--expression", "--file")) {
		operands = operands[1:]
	}
	script, files := r.programText("--expression", "--file", operands)
	for _, file := range files {
		r.touch(file, Reads, false)
		if inPlace {
			r.touchInPlace(file)
		}
	}
	if r.has("--sandbox") {
		return
	}
	actions, parsed := parseSed(script.Text)
	r.perform(script, actions)
	if backup, _ := r.value("--in-place"); inPlace && r.has("--silent") && parsed && !actions.prints && backup.Text == "" {
		r.meaning.Edit = string(EditEmpty)
	}
	if !script.known() {
		r.unknown("code", script, "a sed script can write files and run commands")
	} else if !parsed {
		r.unknown("code", script, "it is not a sed script that can be followed")
	}
}

// touchInPlace also lists the backup, if its suffix can move it elsewhere.
func (r *run) touchInPlace(file Arg) {
	r.touch(file, Writes, false)
	if suffix, _ := r.value("--in-place"); strings.ContainsAny(suffix.Text, "*/"+Hole) {
		r.unknown("argument", suffix, "it can put the backup anywhere")
	}
}

// sedParser follows GNU sed, whose commands include those of the others.
type sedParser struct {
	scriptActions
	rest string
}

// parseSed reports false if the script is not valid.
func parseSed(script string) (scriptActions, bool) {
	p := &sedParser{rest: script}
	for p.skip(" \t\r\n\v\f;"); p.rest != ""; p.skip(" \t\r\n\v\f;") {
		if !p.addresses() || !p.command() {
			return p.scriptActions, false
		}
	}
	return p.scriptActions, true
}

func (p *sedParser) skip(bytes string) { p.rest = strings.TrimLeft(p.rest, bytes) }

func (p *sedParser) take(length int) string {
	taken := p.rest[:length]
	p.rest = p.rest[length:]
	return taken
}

func (p *sedParser) line() string {
	p.skip(" \t")
	return p.take(spanUntil(p.rest, "\n"))
}

func (p *sedParser) addresses() bool {
	for {
		p.skip("0123456789$,~+! \t")
		if !strings.HasPrefix(p.rest, "/") && !strings.HasPrefix(p.rest, `\`) {
			return true
		}
		if p.rest = strings.TrimPrefix(p.rest, `\`); p.rest == "" || !p.delimited(p.take(1)[0], true) {
			return false
		}
		p.skip("IM")
	}
}

func (p *sedParser) command() bool {
	if p.rest == "" {
		return false
	}
	name := p.take(1)
	p.prints = p.prints || strings.Contains("pPl=FaicrRe", name)
	switch name {
	case "{", "}", "=", "d", "D", "F", "g", "G", "h", "H", "n", "N", "p", "P", "x", "z":
	case "l", "L", "q", "Q":
		p.skip(" \t0123456789")
	case "#":
		p.line()
	case ":", "b", "t", "T", "v":
		return p.label()
	case "a", "i", "c":
		p.text()
	case "r", "R":
		p.reads = append(p.reads, p.line())
	case "w", "W":
		p.writes = append(p.writes, p.line())
	case "e":
		command := strings.TrimSpace(p.text())
		if p.opaque = p.opaque || command == "" || strings.Contains(command, `\`); command != "" {
			p.commands = append(p.commands, command)
		}
	case "s", "y":
		return p.substitution(name == "s")
	default:
		return false
	}
	return true
}

// label refuses one that versions of sed would end in different places.
func (p *sedParser) label() bool {
	p.skip(" \t")
	label := p.take(spanUntil(p.rest, "; \t\r\n\v\f"))
	return !strings.ContainsAny(strings.TrimRight(label, "}"), "}#")
}

// text reads up to a line end that no backslash precedes.
func (p *sedParser) text() string {
	end := 0
	for ; end < len(p.rest) && p.rest[end] != '\n'; end++ {
		if p.rest[end] == '\\' {
			end++
		}
	}
	return p.take(min(end, len(p.rest)))
}

func (p *sedParser) substitution(isRegexp bool) bool {
	if p.rest == "" {
		return false
	}
	delimiter := p.take(1)[0]
	if !p.delimited(delimiter, isRegexp) || !p.delimited(delimiter, false) {
		return false
	}
	for isRegexp {
		flags := p.take(len(p.rest) - len(strings.TrimLeft(p.rest, "gpiImM0123456789 \t")))
		p.prints = p.prints || strings.Contains(flags, "p")
		switch {
		case strings.HasPrefix(p.rest, "e"):
			p.take(1)
			p.opaque = true
		case strings.HasPrefix(p.rest, "w"):
			p.take(1)
			p.writes = append(p.writes, p.line())
			return true
		default:
			return p.rest == "" || strings.IndexByte(";}#\r\n", p.rest[0]) >= 0
		}
	}
	return true
}

// delimited reads past the next delimiter that is not escaped or in brackets.
func (p *sedParser) delimited(delimiter byte, isRegexp bool) bool {
	for i := 0; i < len(p.rest); i++ {
		switch c := p.rest[i]; {
		case c == delimiter:
			p.take(i + 1)
			return delimiter != '\\' && delimiter != '\n' && delimiter < 0x80
		case c == '\\':
			i++
		case c == '[' && isRegexp:
			length := spanOfBracket(p.rest[i:])
			if length == 0 {
				return false
			}
			i += length - 1
		}
	}
	return false
}
