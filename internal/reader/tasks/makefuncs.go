package tasks

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// arity holds the functions of make that take more than one argument.
var arity = map[string]int{
	"subst": 3, "patsubst": 3, "if": 3, "foreach": 3, "addprefix": 2, "addsuffix": 2, "filter": 2, "filter-out": 2,
	"findstring": 2, "call": 10, "or": 10, "and": 10,
}

func (m *makefile) function(name, text string) string {
	args := splitArguments(text, max(1, arity[name]))
	if name == "if" || name == "or" || name == "and" {
		return m.choose(name, args)
	}
	if name == "foreach" && len(args) == 3 {
		var results []string
		for word := range strings.FieldsSeq(m.expand(args[1])) {
			m.with(map[string]string{strings.TrimSpace(args[0]): word}, func() { results = append(results, m.expand(args[2])) })
			if !m.spend(len(results[len(results)-1])) {
				return Hole
			}
		}
		return strings.Join(results, " ")
	}
	for i, arg := range args {
		args[i] = m.expand(arg)
	}
	switch name {
	case "shell":
		return m.shell(args[0])
	case "call":
		return m.callVariable(args)
	case "eval":
		m.parse(args[0])
		return ""
	case "info", "warning", "error":
		return ""
	}
	if len(args) < arity[name] {
		return m.unknown()
	}
	return m.wordFunction(name, args)
}

// shell lists a command that make runs for its output.
func (m *makefile) shell(text string) string {
	if strings.TrimSpace(text) == "pwd" {
		return m.dir
	}
	m.add(Step{Text: text, File: m.file, Dir: m.dir})
	return Hole
}

// choose carries out if, or and and. Where the test is unknown, the result
// is that of the branch that does something.
func (m *makefile) choose(name string, args []string) string {
	if name == "if" {
		args = append(args, "", "")
		test := strings.TrimSpace(m.expand(args[0]))
		if test == "" {
			return m.expand(args[2])
		}
		result := m.expand(args[1])
		if strings.Trim(test, Hole+" ") == "" {
			m.Complete = false
			if other := m.expand(args[2]); result == "" {
				return other
			} else if other != "" && other != result {
				return Hole
			}
		}
		return result
	}
	var value string
	for _, arg := range args {
		if value = strings.TrimSpace(m.expand(arg)); (value != "") == (name == "or") {
			break
		}
	}
	return value
}

func (m *makefile) callVariable(args []string) (result string) {
	values := map[string]string{}
	for i := range arity["call"] {
		if values[strconv.Itoa(i)] = ""; i < len(args) {
			values[strconv.Itoa(i)] = args[i]
		}
	}
	m.with(values, func() { result = m.valueOf(strings.TrimSpace(args[0])) })
	return result
}

// wordFunction carries out the functions that only compute text.
func (m *makefile) wordFunction(name string, args []string) string {
	last := args[len(args)-1]
	words := strings.Fields(last)
	// This bounds the result, which can be far longer than the arguments.
	if pieces := len(words); len(args) > 1 {
		if name == "subst" {
			pieces = strings.Count(last, args[0])
		}
		if !m.spend(pieces * len(args[len(args)-2])) {
			return Hole
		}
	}
	switch {
	case name == "subst" && known(args[0]) && args[0] != "":
		return strings.ReplaceAll(last, args[0], args[1])
	case name == "findstring" && known(args[0]+last):
		if strings.Contains(last, args[0]) {
			return args[0]
		}
		return ""
	case name == "firstword":
		return strings.Join(words[:min(1, len(words))], "")
	case name == "lastword":
		return strings.Join(words[max(0, len(words)-1):], "")
	}
	for i, word := range words {
		words[i] = m.mapWord(name, args, word)
	}
	if name == "sort" {
		slices.Sort(words)
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func (m *makefile) mapWord(name string, args []string, word string) string {
	switch name {
	case "strip", "sort":
		return word
	case "addprefix":
		return args[0] + word
	case "addsuffix":
		return word + args[0]
	}
	if !known(word) || len(args) > 1 && !known(args[0]) {
		return m.unknown()
	}
	switch dir, base := path.Split(word); name {
	case "patsubst":
		if stem, matches := matchStem(strings.TrimSpace(args[0]), word); matches {
			return strings.Replace(strings.TrimSpace(args[1]), "%", stem, 1)
		}
		return word
	case "filter", "filter-out":
		matches := slices.ContainsFunc(strings.Fields(args[0]), func(pattern string) bool {
			_, matches := matchStem(pattern, word)
			return matches
		})
		if matches == (name == "filter") {
			return word
		}
		return ""
	case "dir":
		if dir == "" {
			return "./"
		}
		return dir
	case "notdir":
		return base
	case "basename":
		return strings.TrimSuffix(word, path.Ext(word))
	case "abspath", "realpath":
		return resolve(m.dir, word)
	case "wildcard":
		return m.wildcard(word)
	}
	return m.unknown()
}

func (m *makefile) wildcard(pattern string) string {
	// Earlier commands may have made files that are not there yet.
	m.Complete = false
	files := slices.DeleteFunc(m.glob(resolve(m.dir, pattern)), func(file string) bool { return !m.exists(file) })
	if !path.IsAbs(pattern) {
		for i, file := range files {
			files[i] = strings.TrimPrefix(file, m.dir+"/")
		}
	}
	return strings.Join(files, " ")
}
