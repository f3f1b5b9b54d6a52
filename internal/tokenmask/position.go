package tokenmask

import (
	"path"
	"slices"
	"strings"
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

// wordsBefore returns the whole words of the command that at lies in, before
// the word that it lies in, without their quotes.
func wordsBefore(text string, at int) []string {
	before := strings.ReplaceAll(text[max(0, at-lookBack):at], "\\\n", " ")
	before = before[strings.LastIndexAny(before, separators)+1:]
	words := strings.Fields(before[:strings.LastIndexAny(before, " \t")+1])
	for i, word := range words {
		words[i] = strings.Trim(word, `"'\`)
	}
	return words
}

// program returns the word that names what is run, or "" if it is yet to come.
func program(words []string) string {
	for i, word := range words {
		name := path.Base(word)
		switch {
		case i > 0 && slices.Contains(valuedFlags, words[i-1]):
		case slices.Contains(starters, name), slices.Contains(shells, name):
		case word == "", word[0] == '-', '0' <= word[0] && word[0] <= '9', strings.Contains(word, "="):
		default:
			return name
		}
	}
	return ""
}

// namesProgram reports whether the word that at lies in may be run.
func namesProgram(text string, at int) bool {
	start := max(0, at-lookBack)
	word := text[start+strings.LastIndexAny(text[start:at], separators+" \t")+1 : at]
	if strings.ContainsAny(word, "=:") {
		return false
	}
	words := wordsBefore(text, at)
	return program(words) == "" || words[len(words)-1] == "-exec"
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
			words := strings.Fields(rest[:strings.IndexAny(rest+";", separators)])
			if len(words) > 0 && program(words) == "" {
				return true
			}
		}
	}
	return false
}

func expands(text, variable string) bool {
	return strings.Contains(text, "$"+variable) || strings.Contains(text, "${"+variable) || strings.Contains(text, "${!")
}
