package tokenmask

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// The judgements here are made on the text alone, since it may not parse or may
// be one argument of another command. Where they err, they leave more in view.

const (
	separators = ";|&(\n`"
	// lookBack bounds the search for the start of a command.
	lookBack = 1024
)

var (
	shells = []string{"sh", "bash", "zsh", "dash", "ksh", "eval", "source", "."}
	// starters run the word that follows their own options.
	starters = []string{
		"sudo", "doas", "env", "exec", "command", "builtin", "nohup", "nice", "time", "timeout", "xargs", "setsid",
		"stdbuf", "watch", "python", "python3", "node", "ruby", "perl",
		"if", "then", "else", "elif", "do", "while", "until", "!", "{",
	}
	// valuedFlags are the starters' options that take the next word.
	valuedFlags = []string{"-u", "-g", "-p", "-a", "-I", "-C", "-s", "-k"}
)

// commandBefore returns the text of the command that at lies in, parted into
// its whole words and the start of the word that at lies in.
func commandBefore(text string, at int) (words, word string) {
	before := strings.ReplaceAll(text[max(0, at-lookBack):at], "\\\n", " ")
	start := 0
	for _, separator := range []byte(separators) {
		if strings.IndexByte(before[start:], separator) >= 0 { // far quicker than a search from the end
			start = strings.LastIndexByte(before, separator) + 1
		}
	}
	end := start + strings.LastIndexAny(before[start:], " \t") + 1
	return before[start:end], before[end:]
}

// program returns the word that names what is run, or "" if it is yet to come.
func program(words string) string {
	previous := ""
	for word := range strings.FieldsSeq(words) {
		word = strings.Trim(word, `"'\`)
		switch name := path.Base(word); {
		case word == "", word[0] == '-', '0' <= word[0] && word[0] <= '9', strings.Contains(word, "="):
		case slices.Contains(valuedFlags, previous), slices.Contains(starters, name), slices.Contains(shells, name):
		default:
			return name
		}
		previous = word
	}
	return ""
}

// namesProgram reports whether the word that at lies in may be run.
func namesProgram(text string, at int) bool {
	words, word := commandBefore(text, at)
	return !strings.ContainsAny(word, "=:") && (program(words) == "" || strings.HasSuffix(strings.TrimSpace(words), " -exec"))
}

// runsData reports whether text runs something that it computes: it pipes into
// a shell, or has an expansion in the place of a program.
func runsData(text string) bool {
	for i := range len(text) {
		switch rest := text[i+1 : min(len(text), i+64)]; text[i] {
		case '$':
			// $HOME/bin/tool says what it runs.
			afterName := strings.TrimLeftFunc(rest, func(r rune) bool { return r == '{' || r == '}' || r < 0x80 && isNameByte(byte(r)) })
			if !strings.HasPrefix(afterName, "/") && namesProgram(text, i) {
				return true
			}
		case '|':
			words := strings.TrimSpace(rest[:strings.IndexAny(rest+";", separators)])
			if words != "" && program(words) == "" {
				return true
			}
		}
	}
	return false
}

// variables is a set of names. It has "!" if a name is computed, as in ${!name}.
type variables map[string]bool

func (v variables) has(name string) bool { return v[name] || v["!"] }

// expandedIn returns the variables that text expands.
func expandedIn(text string) variables {
	endsName := func(r rune) bool { return r != '_' && (r >= utf8.RuneSelf || !isAlphanumeric(byte(r))) }
	found := variables{"!": strings.Contains(text, "${!")}
	_, text, _ = strings.Cut(text, "$")
	for after := range strings.SplitSeq(text, "$") {
		name := strings.TrimPrefix(after, "{")
		if end := strings.IndexFunc(name, endsName); end >= 0 {
			name = name[:end]
		}
		found[name] = true
	}
	return found
}
