package spec

import "strings"

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isWordByte(c byte) bool {
	return isDigit(c) || c == '_' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

// spanOf returns the length of the prefix whose bytes all belong.
func spanOf(text string, belongs func(byte) bool) int {
	for i := range len(text) {
		if !belongs(text[i]) {
			return i
		}
	}
	return len(text)
}

// spanUntil returns the length of the prefix that holds none of the stops.
func spanUntil(text, stops string) int {
	if i := strings.IndexAny(text, stops); i >= 0 {
		return i
	}
	return len(text)
}

// spanOfBracket returns the length of the POSIX bracket expression at the start
// of text, or 0 if it is not closed on its line.
func spanOfBracket(text string) int {
	const longest = 512 // keeps a run of unclosed brackets from taking quadratic time
	text = text[:min(len(text), longest)]
	i := 1
	if strings.HasPrefix(text[i:], "^") {
		i++
	}
	for first := i; i < len(text) && text[i] != '\n'; i++ {
		if text[i] == ']' && i > first {
			return i + 1
		}
		if text[i] == '[' && i+1 < len(text) && strings.IndexByte(":.=", text[i+1]) >= 0 {
			end := strings.Index(text[i+2:], text[i+1:i+2]+"]")
			if end < 0 {
				return 0
			}
			i += end + 3
		}
	}
	return 0
}

// scriptActions is what a sed or awk script does besides printing.
type scriptActions struct {
	reads, writes []string
	commands      []string // shell text
	variables     []string // of the environment
	prints        bool     // it prints by a command of its own
	opaque        bool     // it runs text that it computes, or could not be read
}

// programText returns a script that is given by flags, or else by the first
// operand, and the operands that remain. Its Text is a Hole if it is not known.
func (r *run) programText(inlineFlag, fileFlag string, operands []Arg) (Arg, []Arg) {
	var parts []Arg
	for _, f := range r.flags {
		if len(f.values) == 0 || f.name != inlineFlag && f.name != fileFlag {
			continue
		}
		part := f.values[0]
		if f.name == fileFlag {
			text, known := r.content(part)
			if !known {
				text = Hole
			}
			part = Arg{Text: text, Index: part.Index}
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 && len(operands) > 0 {
		parts, operands = []Arg{operands[0]}, operands[1:]
	}
	if len(parts) == 0 {
		return literal(""), nil
	}
	for i, part := range parts {
		if part.Word {
			parts[i].Text = strings.ReplaceAll(part.Text, Hole, "0")
		}
	}
	return joinArgs(parts, "\n"), operands
}

// perform lists what a script does.
func (r *run) perform(script Arg, actions scriptActions) {
	part := func(text string) Arg { return Arg{Text: text, Index: script.Index} }
	for _, name := range actions.reads {
		r.touch(part(name), Reads, false)
	}
	for _, name := range actions.writes {
		r.touch(part(name), Writes, false)
	}
	for _, command := range actions.commands {
		r.add(Wraps)
		r.startShell(part(command))
	}
	for _, name := range actions.variables {
		r.expand(part(name))
	}
	if actions.opaque {
		r.add(RunsCode)
	}
}
