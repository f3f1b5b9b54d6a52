package spec

import (
	"slices"
	"strings"
)

func readAwk(r *run) {
	script, operands := r.programText("--source", "--file", r.Operands)
	inPlace := slices.ContainsFunc(r.values("--include"), func(library Arg) bool { return strings.HasPrefix(library.Text, "inplace") })
	for _, operand := range operands {
		if name, _, found := strings.Cut(operand.Text, "="); found && name != "" && spanOf(name, isWordByte) == len(name) {
			continue
		}
		r.touch(operand, Reads, false)
		if inPlace {
			r.touch(operand, Writes, false)
		}
	}
	code := r.code()
	if file, given := r.value("--file"); !given || r.has("--source") {
		code.Inline = &script
	} else if file.Text != "-" {
		code.File = &file
	}
	if !script.known() {
		if code.Inline != nil {
			r.unknown("code", script, "an awk program can write files and run commands")
		}
		return
	}
	actions := parseAwk(script.Text)
	r.perform(script, actions)
	code.Understood = !r.does(RunsCode)
}

// awkToken is a name, number or operator, or a constant string.
type awkToken struct {
	text     string
	isString bool
}

func (t awkToken) is(texts ...string) bool { return !t.isString && slices.Contains(texts, t.text) }

// parseAwk finds the ways in which a program reaches beyond its input and output.
func parseAwk(program string) scriptActions {
	tokens, certain := lexAwk(program)
	if !certain {
		// Awks differ on where a regular expression ends, so any of it may be code.
		return scriptActions{opaque: slices.ContainsFunc([]string{"system", "getline", "ENVIRON", "ARGV", "SYMTAB", "|", ">", "@"},
			func(sign string) bool { return strings.Contains(program, sign) })}
	}
	p := awkParser{tokens: tokens, printDepth: -1}
	for i := range tokens {
		p.visit(i)
	}
	// Gawk opens sockets by these names.
	p.opaque = p.opaque || slices.ContainsFunc(slices.Concat(p.reads, p.writes), func(name string) bool {
		return strings.HasPrefix(name, "/inet") || name == Hole
	})
	return p.scriptActions
}

type awkParser struct {
	scriptActions
	tokens     []awkToken
	depth      int
	printDepth int // that of the print statement being read, or -1
	inGetline  bool
}

func (p *awkParser) at(i int) awkToken {
	if i < 0 || i >= len(p.tokens) {
		return awkToken{text: ";"}
	}
	return p.tokens[i]
}

func (p *awkParser) visit(i int) {
	switch t := p.tokens[i]; {
	case t.is("(", "["):
		p.depth++
	case t.is(")", "]"):
		p.depth--
		p.inGetline = p.inGetline && t.is("]") || p.inGetline && p.at(i+1).is("<")
	case t.is(";", "}", "{"):
		p.printDepth, p.inGetline = -1, false
	case t.is("print", "printf"):
		p.printDepth = p.depth
	case t.is("getline"):
		p.inGetline = true
	case t.is(">", ">>") && p.depth == p.printDepth:
		p.writes = append(p.writes, p.constant(i+1))
	case t.is("<") && p.inGetline:
		p.reads = append(p.reads, p.constant(i+1))
	case t.is("system"):
		p.run(p.constant(i + 2))
	case t.is("|") && p.at(i+1).is("getline"):
		if p.at(i-1).isString && p.at(i-2).is(";", "{", "}", "(") {
			p.run(p.at(i - 1).text)
		} else {
			p.opaque = true
		}
	case t.is("|"):
		p.run(p.constant(i + 1))
	case t.is("ENVIRON"):
		p.variables = append(p.variables, p.constant(i+2))
		p.opaque = p.opaque || p.at(i+4).is("=") // it reaches the commands that awk starts
	case t.is("ARGV"):
		// The program can add files to read, except by a plain look at one entry.
		p.opaque = p.opaque || !p.at(i-1).is("==", "!=", "print")
	case t.is("@", "|&", "SYMTAB", "extension"):
		p.opaque = true
	}
}

// constant returns the string at a position if it is a whole expression, or a Hole.
func (p *awkParser) constant(i int) string {
	if p.at(i).isString && p.at(i+1).is(";", "}", ")", "]") {
		return p.at(i).text
	}
	return Hole
}

func (p *awkParser) run(command string) {
	if strings.Contains(command, Hole) {
		p.opaque = true
	} else {
		p.commands = append(p.commands, command)
	}
}
