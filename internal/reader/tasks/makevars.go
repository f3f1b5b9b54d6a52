package tasks

import (
	"strings"
)

type variable struct {
	value string
	// expanded is set when the value is final, as after :=.
	expanded bool
	// fixed is set when the command line or override gave it.
	fixed bool
}

type assignment struct {
	name, operator, value       string
	exports, overrides, defines bool
}

// builtinVariables are those of make's own that name programs.
var builtinVariables = map[string]string{
	"RM": "rm -f", "CC": "cc", "CXX": "g++", "CPP": "cc -E", "AR": "ar", "AS": "as", "LD": "ld", "SHELL": "/bin/sh",
}

func parseAssignment(line string) (a assignment, ok bool) {
	for !a.defines {
		word, rest := cutWord(line)
		if rest == "" || strings.IndexAny(rest, "=:+?!") == 0 {
			break
		}
		if word != "export" && word != "override" && word != "private" && word != "define" {
			break
		}
		a.exports, a.overrides, a.defines = a.exports || word == "export", a.overrides || word == "override", word == "define"
		line = rest
	}
	equals := indexOutside(line, "=")
	if equals < 0 {
		a.name, a.operator = line, "="
		return a, a.defines
	}
	name := strings.TrimRight(line[:equals], ":+?!")
	a.name, a.operator, a.value = strings.TrimSpace(name), line[len(name):equals+1], strings.TrimLeft(line[equals+1:], " \t")
	return a, a.name != "" && indexOutside(a.name, ":") < 0
}

// assign carries out an assignment, which a conditional may leave in doubt.
func (m *makefile) assign(a assignment, happens truth) {
	name := m.expand(a.name)
	if !known(name) {
		m.partial = true
	}
	if a.exports {
		m.exported = append(m.exported, name)
	}
	old, defined := m.defined(name)
	if old.fixed && !a.overrides || a.operator == "?=" && defined {
		return
	}
	v := variable{value: a.value, fixed: a.overrides}
	switch a.operator {
	case "=", "?=":
	case "!=":
		v.value, v.expanded = m.shell(m.expand(a.value)), true
	case "+=":
		if v.expanded = old.expanded; old.expanded {
			v.value = m.expand(a.value)
		}
		v.value = strings.TrimLeft(old.value+" "+v.value, " ")
		happens = yes // the longer value holds all that the shorter does
	default:
		v.value, v.expanded = m.expand(a.value), true
	}
	if happens == maybe {
		m.Complete = false
		if defined && old.value != v.value {
			v.value = Hole
		}
	}
	if !m.spend(len(v.value)/16) || len(v.value) > maxText {
		v.value = m.cut()
	}
	m.variables[name] = v
}

func (m *makefile) defined(name string) (variable, bool) {
	if v, found := m.variables[name]; found {
		return v, true
	}
	if value, found := m.Getenv(name); found && name != "SHELL" {
		return variable{value: value}, true
	}
	value, found := builtinVariables[name]
	return variable{value: value}, found
}

func (m *makefile) lookup(name string) variable {
	v, defined := m.defined(name)
	if !defined && (m.partial || !known(name) || strings.HasPrefix(name, "MAKE_") || strings.Contains(name, ".")) {
		v.value = Hole
	}
	return v
}

// with calls do while some variables have other values.
func (m *makefile) with(values map[string]string, do func()) {
	defer m.restorer(values)()
	for name, value := range values {
		m.variables[name] = variable{value: value, expanded: true}
	}
	do()
}

// restorer returns a function that gives the named variables their present values again.
func (m *makefile) restorer(names map[string]string) func() {
	saved := map[string]variable{}
	for name := range names {
		if v, found := m.variables[name]; found {
			saved[name] = v
		}
	}
	return func() {
		for name := range names {
			if v, found := saved[name]; found {
				m.variables[name] = v
			} else {
				delete(m.variables, name)
			}
		}
	}
}

// expand replaces the references in text.
func (m *makefile) expand(text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	defer func() { m.depth-- }()
	if m.depth++; m.depth > maxDepth || !m.spend(len(text)) {
		return m.cut()
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "$")
		if out.WriteString(before); !found || after == "" {
			return out.String()
		}
		var value string
		switch end := closing(after); {
		case after[0] == '$':
			value, text = "$", after[1:]
		case end > 0:
			value, text = m.reference(after[1:end]), after[end+1:]
		case end < 0:
			value, text = m.unknown(), ""
		default:
			value, text = m.valueOf(after[:1]), after[1:]
		}
		if out.WriteString(value); out.Len() > maxText || !m.spend(len(value)) {
			return m.cut()
		}
	}
}

func (m *makefile) valueOf(name string) string {
	v := m.lookup(name)
	if v.expanded {
		return v.value
	}
	return m.expand(v.value)
}

// reference returns the value of what stands inside $( ).
func (m *makefile) reference(text string) string {
	if i := indexOutside(text, " \t"); i > 0 && !strings.ContainsAny(text[:i], ":$") {
		return m.function(text[:i], strings.TrimLeft(text[i:], " \t"))
	}
	text = m.expand(text)
	name, change, _ := strings.Cut(text, ":")
	from, to, substitutes := strings.Cut(change, "=")
	if !substitutes {
		return m.valueOf(text)
	}
	if !strings.Contains(from, "%") {
		from, to = "%"+from, "%"+to
	}
	return m.wordFunction("patsubst", []string{from, to, m.valueOf(name)})
}

// closing returns the index of the bracket that matches the first byte of
// text: 0 if that is no bracket, and -1 if it stays open.
func closing(text string) int {
	kind := strings.IndexByte("({", text[0])
	if kind < 0 {
		return 0
	}
	open := 0
	for i := range len(text) {
		switch text[i] {
		case text[0]:
			open++
		case ")}"[kind]:
			if open--; open == 0 {
				return i
			}
		}
	}
	return -1
}

// indexOutside finds the first of some bytes that is in no reference.
func indexOutside(text, bytes string) int {
	for i := 0; i < len(text); i++ {
		if text[i] == '$' && i+1 < len(text) {
			end := closing(text[i+1:])
			if end < 0 {
				break
			}
			i += end + 1
		} else if strings.IndexByte(bytes, text[i]) >= 0 {
			return i
		}
	}
	return -1
}

// splitArguments cuts text into at most n arguments.
func splitArguments(text string, n int) (args []string) {
	for len(args) < n-1 {
		comma := indexOutside(text, ",")
		if comma < 0 {
			break
		}
		args, text = append(args, text[:comma]), text[comma+1:]
	}
	return append(args, text)
}
